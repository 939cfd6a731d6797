"""The real chapters: as a reader changes them, and on data and models that the sample lacks."""

import json
import re
import subprocess
import sys

import nbformat
import pandas as pd
import pytest
import yaml

import relprobe
from relprobe import paths
from relprobe.runs import chapters

MARKUP = "<img src=x onerror=alert(1)>$x$ *b*"
OWN = """
from relprobe.attacks.problem import Score, best_first
from relprobe.training.strategies import Perturbation

def nothing(loss, x, batch, y, settings):
    return Perturbation(0 * x, 0)

def first_swap(problem):
    sentence = problem.start.sentence
    answers = yield Score([sentence.swap(*swap) for swap in problem.swaps(sentence)])
    return best_first(answers)[0].sentence

def short(slot, new):
    return len(new) < 7

def doubled(sentence, random):
    return sentence.insert(sentence.context[0], "and")

def length(model, example, label):
    return map(len, example.words)
"""


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def papermill(chapter, *arguments, cwd):
    """The command as a user types it, started in the background."""
    source = paths.root() / chapters.find(chapter)[0]
    command = [sys.executable, "-m", "papermill", source, f"out-{chapter}.ipynb", *arguments]
    return subprocess.Popen(list(map(str, command)), cwd=cwd, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("chapter", chapters.listed(), ids=lambda path: path.stem)
def test_a_chapter_hides_only_its_install_cell_and_chart_styling(chapter):
    cells = [c for c in nbformat.read(paths.root() / chapter, 4).cells if c.cell_type == "code"]
    for cell in cells[1:]:
        if {"hide-input", "remove-input", "remove-cell"} & set(cell.metadata.get("tags", [])):
            assert "alt." in cell.source and "run." not in cell.source, cell.source
    assert "parameters" in cells[1].metadata.tags and cells[-1].source == "run.finish()"


def test_plain_text_with_markup_in_words_and_labels(execute, quick, corpus, sample, tmp_path):
    lines = [
        {"token": [*e.words, MARKUP], "relation": f"={e.label}{MARKUP}"} for e in sample.train[::2]
    ]
    corpus.write_text("".join(json.dumps(row) + "\n" for row in lines))
    learnt = {"training.epochs": 12, "attack.sentences": 30, "attack.similarity": 0}
    pages = execute(
        "1", "2", "attack", "4", "5", "6", "behaviour", changes=quick | learnt, planted=True
    )
    assert all("onerror" in page for page in (pages[0], *pages[2:5], pages[6]))
    assert not any("<img" in page for page in pages)
    assert "Sample data" not in pages[0] and not any("Li et al" in page for page in pages)
    tables = "".join(path.read_text() for path in (tmp_path / "run" / "tables").iterdir())
    assert "'=" in tables and not re.search(r'(^|,)"?=', tables, re.MULTILINE)
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert {"mine_accuracy", "ig_completeness_median", "planted_spurious_recall"} <= summary.keys()


@pytest.mark.parametrize("training_data", [False, True])
def test_a_function_that_no_attack_breaks(execute, quick, corpus, tmp_path, training_data):
    (tmp_path / "own.py").write_text("def predict(texts): return [{'born_in': 1}] * len(texts)")
    data = {"source" if training_data else "test": str(corpus)}
    own = {"data": data, "model": f"{tmp_path}/own.py:predict"}
    changes = quick | own | ({} if training_data else {"attack.strictness": []})
    pages = execute("1", "2", "attack", "4", "5", "6", "behaviour", changes=changes)
    assert "Training is skipped" in pages[1]
    assert "no gradients: guided" in pages[2] and "break 0 of" in pages[2]
    assert "occlusion" in pages[3] and "No attack succeeded" in pages[3]
    assert ("unseen words are skipped" in pages[4]) != training_data
    assert pages[4].count(">undecided</td>") == 2 * 7
    assert "no second seed" in pages[6]
    assert "Repair is skipped" in pages[5]
    assert not any(re.search(r"\bnan\b", page) for page in pages)


def test_attacks_only_spares_every_model_but_the_lead(execute, quick, model, tmp_path):
    relprobe.save(model, tmp_path / "model")
    listed = [{"source": str(tmp_path / "model"), "name": n, "attacks_only": True} for n in "ab"]
    execute("behaviour", "5", changes=quick | {"model": listed})
    studied = {
        table: set(pd.read_csv(tmp_path / "run" / "tables" / f"{table}.csv").model)
        for table in ("behaviour", "cues", "adversarial_statistics")
    }
    assert studied == {"behaviour": {"a"}, "cues": {"a"}, "adversarial_statistics": {"a", "b"}}


def test_code_named_in_the_settings_is_used_and_tabulated(execute, quick, tmp_path):
    (own := tmp_path / "own.py").write_text(OWN)
    changes = {"training.regime": f"{own}:nothing", "training.epochs": 8}
    changes |= {"attack.recipes": [f"{own}:first_swap"], "attack.constraints": [f"{own}:short"]}
    changes |= {"attack.rules": "paper", "attack.tests": [f"{own}:doubled"]}
    execute("3", "4", changes=quick | changes | {"salience.method": f"{own}:length"})
    run = tmp_path / "run"
    [rate] = pd.read_csv(run / "tables/attacks.csv").itertuples()
    assert (rate.model, rate.attack) == ("entity head, nothing", "first_swap")
    attempts = rows(run / "adversarial.jsonl")
    new = [
        a for row in attempts for a, b in zip(row["token"], row["original"], strict=True) if a != b
    ]
    assert new and max(map(len, new)) < 7
    assert {row["rules"] for row in attempts} == {"paper"}
    assert {row["attack"] for row in rows(run / "behaviour.jsonl")} == {"doubled"}
    assert pd.read_csv(run / "tables/behaviour.csv")["second seed"].between(0, 1).all()
    assert "length" in set(pd.read_csv(run / "tables/faithfulness.csv").method)
    assert "nearness" in set(pd.read_csv(run / "tables/own_method.csv").method)
    assert "steepest" in set(pd.read_csv(run / "tables/own_attacks.csv").attack)


def test_every_repair_and_seed_gives_its_own_model(execute, quick, tmp_path, cache):
    methods = ["fgm", "pgd", "fat", "random", "salience", "mined", "combined", "longer"]
    plan = {"repair.seeds_of": {"fgm": 2}, "training.epochs": 2, "attack.similarity": 0}
    execute("6", changes=quick | plan, methods=methods)
    table = pd.read_csv(tmp_path / "run/tables/repair_choice.csv")
    assert list(table.method) == ["natural", *methods]
    assert {"natural", "fat", "fgm"} <= set(
        pd.read_csv(tmp_path / "run/tables/repair_attacks.csv").method
    )
    heads = [path.read_bytes() for path in cache.glob("stages/train/*/model-0/head.safetensors")]
    assert len(set(heads)) == len(methods) + 2
    assert len(list((tmp_path / "run/models").glob("repair-*"))) == 1


def test_chapters_with_differing_parameters_in_turn(execute, quick, tmp_path, contents):
    run = tmp_path / "run"
    execute("2", changes=quick)
    trained = contents(run)
    execute("attack", changes=quick | {"training.epochs": 6}, budget=7)
    attacked = contents(run)
    execute("5", changes=quick)
    last = contents(run)
    for earlier in trained, attacked:
        kept = earlier.keys() - {"run.json", "summary.json", "settings.yml"}
        assert {name: last[name] for name in kept} == {name: earlier[name] for name in kept}
        assert (
            json.loads(earlier["summary.json"]).items() <= json.loads(last["summary.json"]).items()
        )
    assert max(row["queries"] for row in rows(run / "adversarial.jsonl")) <= 7
    budgets = [
        yaml.safe_load(p.read_text())["attack"]["budget"] for p in sorted(run.glob("settings/*"))
    ]
    assert budgets == [1000, 7, 1000]
    models = sorted(path.name for path in (run / "models").iterdir())
    assert models == ["entity-head-natural", "entity-head-natural-2"]
    assert all(relprobe.load(run / "models" / name).labels for name in models)


def test_plain_papermill_runs_chapters_at_once_in_one_folder(quick, tmp_path):
    file = {"data": "mine.jsonl", "training": quick["training"]}
    file["attack"] = {key[7:]: value for key, value in quick.items() if key.startswith("attack.")}
    file["attack"]["substitutes"] = "wordnet"
    (tmp_path / "mine.yml").write_text(yaml.safe_dump(file))
    knobs = "-p", "budget", 6, "-p", "sentences", 5, "-p", "changes", "{attack.candidates: 2}"
    started = [
        papermill("attack", "-f", "mine.yml", *knobs, "-p", "out", "run", cwd=tmp_path),
        papermill("1", "-p", "limit", 40, "-p", "out", "run", cwd=tmp_path),
        papermill("4", "-p", "compard", 5, "-p", "out", "run", cwd=tmp_path),
    ]
    *_, misspelt = errors = [process.communicate()[1] for process in started]
    assert [process.returncode for process in started] == [0, 0, 1], errors
    assert "no parameter 'compard'. The nearest is 'compared'" in misspelt
    run = tmp_path / "run"
    data, attack = (yaml.safe_load(p.read_text()) for p in sorted(run.glob("settings/*")))
    assert (data["data"][0]["source"], data["data"][0]["limit"]) == ("sample", 40)
    assert attack["data"][0]["source"] == str(tmp_path.resolve() / "mine.jsonl")
    assert [attack["attack"][key] for key in ("budget", "sentences", "candidates")] == [6, 5, 2]
    assert attack["pipeline"]["source"] is None  # the file is not laid over the sample profile
    assert set(pd.read_csv(run / "tables/splits.csv").sentences) == {40}
    attempts = rows(run / "adversarial.jsonl")
    assert 0 < len(attempts) <= 15 and max(row["queries"] for row in attempts) <= 6
    assert {row["rules"] for row in attempts} == {"meaning", "paper"}
    assert {"sample_majority_share", "mine_guided_success"} <= json.loads(
        (run / "summary.json").read_text()
    ).keys()
    assert not list(run.glob(".draft-*/*/*"))
