"""The committed answers are the shipped system's, and the published figures are theirs."""

import json
import random

import pytest

import relprobe
from relprobe import paths
from relprobe.contributions import score_folders, tally, total
from relprobe.contributions.answers import FILES, read_answers
from relprobe.contributions.corpus import corpus_named
from relprobe.contributions.evaluation import extract_all
from relprobe.data.download import provided

RECORDS = paths.root() / "published" / "records" / "ncg"
pytestmark = pytest.mark.skipif(not provided("ncg"), reason="RELPROBE_DATA does not hold ncg")


@pytest.mark.parametrize(("system", "start"), [("relprobe", "ncg"), ("itnlp", "ncg_itnlp")])
def test_the_scorer_gives_the_published_figures(system, start):
    papers = score_folders(provided("ncg") / "test-data", RECORDS / system, note=lambda _: None)
    published = json.loads((paths.root() / "book" / "results.json").read_bytes())
    scores = total(papers.values()).f1()
    assert scores == pytest.approx(
        {measure: published[f"{start}_{measure}_f1"] for measure in scores}
    )


def test_a_sample_of_the_answers_is_recomputed():
    """Another machine's arithmetic may move an item that lies at its threshold."""
    test, system = corpus_named("ncg").test, relprobe.load_extractor()
    short = sorted(test, key=lambda one: len(one.paper.sentences))[:30]
    for one, (given, name) in zip(random.Random(0).sample(short, 3), FILES.items(), strict=True):
        _, answers = read_answers(RECORDS / "relprobe" / name, [paper for paper, _ in test])
        kept, [found] = answers[one.paper.key], extract_all(system, [one], given)
        assert min(tally(kept.contribution, found.contribution).f1().values()) > 0.97
        confidences = {finding[:2]: finding.confidence for finding in kept.findings}
        for finding in found.findings:
            assert confidences.get(finding[:2], finding.confidence) == pytest.approx(
                finding.confidence, abs=0.025
            )
