"""Chapter 7 with the tiny encoder: what it saves, what it skips, and what trains again."""

import json
import re

import pandas as pd
import pytest

from relprobe.contributions import read_contributions, score, total
from relprobe.contributions.corpus import corpus_named
from relprobe.contributions.settings import Thresholds
from relprobe.contributions.system import load_system
from relprobe.runs.parameters import load_settings

pytestmark = pytest.mark.filterwarnings("ignore:To exit")  # IPython, when a chapter ends early


def summary(run):
    return json.loads((run / "summary.json").read_text())


def trained(cache):
    """Each training in the cache, with how many results it has."""
    folders = (cache / "stages").glob("train_*")
    return {folder.name: sum(path.is_dir() for path in folder.iterdir()) for folder in folders}


def test_both_systems_are_scored_as_the_scorer_does(
    execute, tiny_pipeline, tiny_bert, tmp_path, cache
):
    changes = {"pipeline": tiny_pipeline, "attack.sentence_encoder": str(tiny_bert)}
    [page], run = execute("7", changes=changes), tmp_path / "run"
    assert "Sample papers" in page and "model-written" in page and "Table 3" in page
    assert not re.search(r"\bnan\b", page)
    figures = summary(run)
    assert "ncg_average_f1" not in figures and "ncg_sample_ablation_negatives_rr_f1" in figures
    gold = {paper.key: found for paper, found in corpus_named("sample").test}
    for name, start in ("relprobe", "ncg_sample"), ("itnlp", "ncg_sample_itnlp"):
        written = read_contributions(run / "tables" / "predictions" / name)
        official = total(score(gold, written).values()).f1()
        assert {m: figures[f"{start}_{m}_f1"] for m in official} == pytest.approx(official)
    assert trained(cache)["train_stage"] == 2 + 2  # the replica's, and the two that are attacked
    scored = [path for path in (cache / "stages" / "score_variant").iterdir() if path.is_dir()]
    assert len(scored) == 14  # the 16 rows of the ablations hold 2 repeats


def test_our_system_trains_alone_and_new_thresholds_train_nothing(
    execute, tiny_pipeline, tmp_path, cache
):
    run = tmp_path / "run"

    def chapter(thresholds, **knobs):
        changes = {"pipeline": tiny_pipeline | {"replica": False}}
        changes |= {f"pipeline.relprobe.{key}": value for key, value in thresholds.items()}
        [page] = execute("7", changes=changes, **knobs)
        assert "Table 3" not in page and not re.search(r"\bnan\b", page)
        return read_contributions(run / "tables" / "predictions" / "relprobe").values()

    strict = chapter({"thresholds": dict.fromkeys(Thresholds.model_fields, 0.999)})
    assert not any(found.sentences for found in strict)
    assert not any("itnlp" in key for key in summary(run))
    once = {"train_reader": 2, "train_selector": 1, "train_parser": 1}
    assert trained(cache) == once

    lenient = chapter({"thresholds": {"sentences": 0.001}})
    assert all(found.sentences for found in lenient) and trained(cache) == once
    assert load_system(run / "models" / "contributions").thresholds.sentences == 0.001
    calibration = pd.read_csv(run / "tables" / "contributions_calibration.csv")
    assert calibration.triples.sum() == sum(len(t) for one in lenient for t in one.triples.values())

    chapter({"thresholds": None})
    assert trained(cache) == once | {"train_selector": 2, "train_parser": 2}
    assert load_system(run / "models" / "contributions").settings.thresholds is not None


def test_without_a_source_only_the_methods_are_shown(execute, tmp_path, cache):
    [page] = execute("7", changes={"pipeline.source": None})
    assert "experiments of this chapter are skipped" in page and "improves" in page
    assert not trained(cache) and not (tmp_path / "run" / "models").exists()


def test_encoders_in_folders_are_found_beside_the_parameter_file(tmp_path):
    (tmp_path / "bert").mkdir(), (tmp_path / "ncg").mkdir()
    text = "pipeline: {source: ncg, relprobe: {parsers: [{encoder: bert}]}, itnlp: {encoder: bert}}"
    (tmp_path / "own.yml").write_text(text)
    plan = load_settings(tmp_path / "own.yml").pipeline
    assert plan.relprobe.parsers[0].encoder == plan.itnlp.encoder == str(tmp_path / "bert")
    assert plan.source == "ncg"
