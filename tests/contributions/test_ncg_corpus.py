"""The real NLPContributionGraph corpus and the official scorer's output."""

import os
from pathlib import Path

import pytest

from relprobe.contributions import (
    UNITS,
    load_corpus,
    read_contributions,
    score_folders,
    total,
    write_contributions,
)

pytestmark = pytest.mark.skipif(not os.environ.get("RELPROBE_DATA"), reason="needs RELPROBE_DATA")
NCG = Path(os.environ.get("RELPROBE_DATA", ""), "ncg")
OFFICIAL_UNITS = (
    "RESEARCH_PROBLEM APPROACH MODEL CODE DATASET EXP_SETUP HYP_PARAM BASELINES RES TASK EXP "
    "ABLATION"
)


@pytest.fixture(scope="module")
def loaded():
    notes = []
    return load_corpus(NCG, notes.append), notes


def test_269_papers_remain_for_training(loaded):
    (train, test), notes = loaded
    assert (len(train), len(test)) == (269, 155)
    leaked, repeated = (set(note.split(": ")[1].split("; ")) for note in notes[-2:])
    assert leaked == {
        *(f"text-classification/{number}" for number in (0, 1, 2, 7)),
        *(f"question-answering/{number}" for number in (1, 3)),
        "named-entity-recognition/4",
    }
    assert len(repeated) == 11
    assert len({paper.key for paper, _ in train}) == 269


def test_the_test_papers_keep_every_distinct_line_and_round_trip(loaded, tmp_path):
    gold = {paper.key: contribution for paper, contribution in loaded[0].test}
    assert sum(len(paper.phrases) for paper in gold.values()) == 16_426
    assert sum(len(unit) for paper in gold.values() for unit in paper.triples.values()) == 10_603
    write_contributions(tmp_path, gold)
    assert read_contributions(tmp_path, pytest.fail) == gold


def test_every_official_score_is_matched():
    lines = (NCG / "scorer-check/scores.txt").read_text().split()
    official = {name: float(value) for name, value in (line.split(":") for line in lines)}
    papers = score_folders(NCG / "trial-data", NCG / "scorer-check/submission", only_predicted=True)
    found = total(papers.values())
    counts = {"SENT": found.sentences, "PHR_SPAN": found.phrases, "IU": found.units}
    counts["TRIPLES"] = found.triples
    for name, unit in zip(OFFICIAL_UNITS.split(), UNITS, strict=True):
        counts[name] = found.triples_by_unit[unit]
    ours = {
        f"{name}_{measure}": getattr(value, measure)
        for name, value in counts.items()
        for measure in ("f1", "precision", "recall")
    }
    assert len(papers) == 10
    assert ours | {"AVG_score": found.f1()["average"]} == pytest.approx(official, abs=1e-9, rel=0)
