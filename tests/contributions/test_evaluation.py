"""F1 with intervals against the scorer, and the marked text of a paper."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from relprobe.contributions import (
    Annotated,
    Contribution,
    Extraction,
    Paper,
    Phrase,
    ablations,
    tally,
    total,
)
from relprobe.contributions.corpus import corpus_named
from relprobe.contributions.evaluation import (
    GIVEN,
    constant_answer,
    extract_all,
    f1_interval,
    paper_counts,
)

PAPERS = corpus_named("sample").train


def test_an_intervals_value_is_the_scorers_f1():
    found = [
        replace(
            gold, sentences=gold.sentences[i:], phrases=gold.phrases[: 2 * i], triples=other.triples
        )
        for i, ((_, gold), (_, other)) in enumerate(zip(PAPERS, PAPERS[::-1], strict=True))
    ]
    official = total(map(tally, (gold for _, gold in PAPERS), found)).f1()
    counts = paper_counts(PAPERS, [Extraction(one, ()) for one in found])
    intervals = {measure: f1_interval(rows) for measure, rows in counts.items()}
    assert {measure: f1.value for measure, f1 in intervals.items()} == pytest.approx(official)
    assert all(f1.low < f1.value < f1.high for f1 in intervals.values())


def test_a_difference_is_paired_by_paper():
    counts = np.array([(i, 10, 10) for i in range(10)])
    assert f1_interval(counts + (1, 0, 0), counts) == pytest.approx((0.1, 0.1, 0.1))


def test_the_constant_answer_has_the_commonest_units():
    rows = [("code", "model", "tasks", "results"), ("code", "model", "results")]
    papers = [Annotated(None, Contribution(triples=dict.fromkeys(row, ()))) for row in rows]
    answer = constant_answer(papers).contribution
    assert (answer.sentences, set(answer.triples)) == ((2,), {"code", "model", "results"})


def test_a_system_sees_only_the_gold_input_that_is_given():
    class Echo:
        def extract(self, paper, sentences, phrases):
            return sentences, phrases

    gold = PAPERS[0].contribution
    seen = [extract_all(Echo(), PAPERS[:1], given)[0] for given in GIVEN]
    assert seen == [(None, None), (gold.sentences, None), (gold.sentences, gold.phrases)]


def test_a_marked_paper_keeps_its_text_as_text():
    paper = Paper("<i>", 0, ("Results", "We use <img src=x> & more", "Nothing here ."))
    phrases = Phrase(2, 7, 18, "<img src=x>"), Phrase(2, 12, 20, "src=x> &"), Phrase(2, 3, 6, "use")
    html = Annotated(paper, Contribution((2,), phrases))._repr_html_()
    assert "<img" not in html and "<i>" not in html and html.count("border-left") == 1
    assert list(map(unescape, re.findall("<u>(.*?)</u>", html))) == ["use", "<img src=x>"]
    assert unescape(re.sub("<.*?>", "", html)).endswith("".join(paper.sentences))


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict"),
    [
        ([8, 9], [4, 5], "better"),
        ([4, 5], [8, 9], "worse"),
        ([9], [4], "undecided"),
        ([10, 5], [4, 6], "undecided"),
    ],
)
def test_an_ablation_is_decided_only_where_two_seeds_agree(ours, theirs, verdict):
    """Each seed gets so many of each paper's ten items right."""
    rows = (np.array([[(right, 10, 10)] * 20 for right in seeds]) for seeds in (ours, theirs))
    assert ablations.verdict(*rows, claims=11) == verdict
