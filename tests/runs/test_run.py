import csv
import json
import shutil
from functools import partial

import pandas as pd
import pytest

import relprobe
from relprobe.analysis.intervals import Interval
from relprobe.data import sentence_key
from relprobe.runs import stages, subjects
from relprobe.runs.run import Run


@pytest.fixture
def work(monkeypatch):
    """The names of the expensive steps that really ran."""
    done = []

    def counted(name, real, *args):
        done.append(name)
        return real(*args)

    for module, name in (subjects, "train"), (stages, "engine_for"), (stages, "explain"):
        monkeypatch.setattr(module, name, partial(counted, name, getattr(module, name)))
    return done


def study(changes, out):
    run = Run("sample", changes, out)
    [subject] = run.subjects
    attempts = run.attempts(subject, "textfooler")
    return attempts, run.salience(subject, run.targets(subject)[:2])


def test_a_rerun_recomputes_only_what_a_change_touches(quick, tmp_path, work):
    first = study(quick, tmp_path / "run")
    assert work == ["train", "engine_for", "explain"]
    work.clear()
    assert study(quick | {"attack.strictness": [], "salience.compared": 1}, tmp_path / "b") == first
    assert work == []
    study(quick | {"attack.budget": 5}, tmp_path / "run")
    assert work == ["engine_for"]


def test_editing_the_data_in_place_retrains(quick, corpus, tmp_path, work):
    assert Run("sample", quick, tmp_path / "run").subjects
    corpus.write_text(corpus.read_text().replace('"the"', '"one"'))
    assert Run("sample", quick, tmp_path / "run").subjects
    assert work == ["train", "train"]


def test_only_right_and_unseen_sentences_are_attacked(quick, corpus, sample, tmp_path):
    test = tmp_path / "test.jsonl"
    rows = sample.train[:90:3] + sample.test[::4]
    test.write_text("".join(json.dumps(example.to_record()) + "\n" for example in rows))
    changes = quick | {"data": {"source": str(corpus), "test": str(test)}, "attack.sentences": 99}
    run = Run("sample", changes, tmp_path / "run")
    [subject] = run.subjects
    targets = run.targets(subject)
    assert targets and subject.model.classify(targets) == [e.label for e in targets]
    assert not set(map(sentence_key, targets)) & set(map(sentence_key, sample.train))


def test_a_sweep_names_its_models_by_what_differs(quick, tmp_path):
    changes = quick | {"training.epochs": 1, "training.seed": [0, 1], "training.head": ["cls"]}
    found = Run("sample", changes, tmp_path / "run").subjects
    assert [s.name for s in found] == [f"cls head, natural, seed {seed}" for seed in (0, 1)]
    assert found[0].handle.fingerprint != found[1].handle.fingerprint


def test_a_saved_model_can_be_brought_to_another_run(quick, tmp_path):
    run = Run("sample", quick, tmp_path / "run")
    [subject] = run.subjects
    saved = shutil.move(tmp_path / "run" / run.save.model(subject), tmp_path / "kept")
    other = Run("sample", quick | {"model": str(saved)}, tmp_path / "other")
    assert other.attempts(other.subjects[0], "guided") == run.attempts(subject, "guided")


def test_attempts_are_valid_input_and_successes_hold_when_read_back(quick, tmp_path):
    run = Run("sample", quick, tmp_path / "run")
    [subject] = run.subjects
    run.save.attempts((subject, attempt) for attempt in run.attempts(subject, "textfooler"))
    path = tmp_path / "run" / "adversarial.jsonl"
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    promised = {"token", "h", "t", "relation", "original", "model", "attack", "outcome"}
    assert all(promised | {"prediction", "queries"} <= row.keys() for row in rows)
    assert subject.model.classify(relprobe.read(path)) == [row["prediction"] for row in rows]
    assert [r["outcome"] == "success" for r in rows] == [
        r["prediction"] != r["relation"] for r in rows
    ]


def test_a_function_whose_answers_change_is_attacked_afresh(quick, tmp_path):
    (tmp_path / "own.py").write_text(
        "import pathlib\n"
        "def predict(texts):\n"
        "    label = pathlib.Path(__file__).with_name('label.txt').read_text()\n"
        "    return [{label: 1.0} for _ in texts]\n"
    )
    for label in "born_in", "lives_in":
        (tmp_path / "label.txt").write_text(label)
        run = Run("sample", quick | {"model": f"{tmp_path}/own.py:predict"}, tmp_path / "run")
        assert set(run.predictions(run.subjects[0])) == {label}
        assert run.recipes(run.subjects[0]) == ["textfooler"]


@pytest.mark.parametrize(
    "outputs, labels, expected",
    [
        (["NEGATIVE", "POSITIVE"], ["0", "1"], ["0", "1"]),
        (["POSITIVE", "NEGATIVE"], ["negative", "positive"], ["positive", "negative"]),
        (["1", "0"], ["0", "1"], ["1", "0"]),
        (["LABEL_0", "LABEL_1"], ["bad", "good"], ["LABEL_0", "LABEL_1"]),
    ],
)
def test_outputs_are_matched_to_labels_only_where_that_is_certain(outputs, labels, expected):
    assert subjects._renamed(outputs, labels) == expected


def test_a_formula_stays_text_in_a_csv(tmp_path):
    cells = {
        "label": ["=1+1", "@x", "a\r=b"],
        "change": [-0.5] * 3,
        "rate": [Interval(2, 1, 3)] * 3,
    }
    Run("sample", {}, tmp_path / "run").save.table("t", pd.DataFrame(cells))
    with (tmp_path / "run" / "tables" / "t.csv").open(newline="") as file:
        head, *rows = csv.reader(file)
    assert head == ["label", "change", "rate", "rate low", "rate high"]
    assert rows == [[text, "-0.5", "2", "1", "3"] for text in ("'=1+1", "'@x", "a\r=b")]


def test_a_teacher_that_the_run_also_studies_is_trained_once(quick, tmp_path, cache):
    plan = quick["training"]
    plans = [plan | {"teacher": plan, "name": "student"}, plan]
    student, teacher = Run("sample", quick | {"training": plans}, tmp_path / "run").subjects
    assert student.handle.fingerprint != teacher.handle.fingerprint
    assert len(list(cache.glob("stages/model/*/relprobe.json"))) == 2
