"""The three ablation tables of Zhang et al. (2021): their variants, and how one is scored."""

from collections import Counter
from collections.abc import Sequence
from statistics import mean
from typing import Any, NamedTuple

import numpy as np

from relprobe.contributions import published
from relprobe.contributions.candidates import candidates, find_triples
from relprobe.contributions.corpus import split
from relprobe.contributions.evaluation import f1_interval
from relprobe.contributions.extraction import assemble
from relprobe.contributions.links import align, by_sentence
from relprobe.contributions.paper import Annotated, Contribution
from relprobe.contributions.replica import (
    find_phrases,
    find_sentences,
)
from relprobe.contributions.scoring import Counts, tally
from relprobe.contributions.settings import STAGE_SETTINGS, Replica, Stage
from relprobe.models.model import Model


class Variant(NamedTuple):
    """One row of a table: the stage that it retrains, with these settings."""

    table: str
    name: str
    stage: Stage
    settings: Replica
    published: float
    """The paper's F1. For Tables 2 and 3 it is the mean of its five topics."""


def variants(base: Replica) -> list[Variant]:
    """All rows. Tables 2 and 3 train naturally, and so share their last rows with Table 1."""
    context, rr, rs = base.context or 2, base.replaced or 3, base.selected or 3
    features = {
        "none": {"heading": False, "context": 0},
        "title": {"heading": True, "context": 0},
        "context": {"heading": False, "context": context},
        "both": {"heading": True, "context": context},
    }
    negatives = {
        "rr": {"replaced": rr + rs, "selected": 0},
        "rs": {"replaced": 0, "selected": rr + rs},
        "both": {"replaced": rr, "selected": rs},
    }

    def row(table: str, name: str, stage: Stage, changes: dict[str, Any], f1: float) -> Variant:
        settings = base.model_copy(update={"regime": "natural"} | changes)
        return Variant(table, name, stage, settings, f1)

    return [
        *(
            row("regimes", regime, stage, {"regime": regime}, f1)
            for stage in STAGE_SETTINGS
            for regime, f1 in published.REGIMES[stage].items()
        ),
        *(
            row("features", name, "sentences", changes, mean(published.FEATURES[name]))
            for name, changes in features.items()
        ),
        *(
            row("negatives", name, "triples", changes, mean(published.NEGATIVES[name]))
            for name, changes in negatives.items()
        ),
    ]


def hold_out(papers: Sequence[Annotated]) -> tuple[list[Annotated], list[Annotated]]:
    """Papers to train on, and those of the paper's five validation topics or else of a third."""
    chosen = [annotated for annotated in papers if annotated.paper.topic in published.TOPICS]
    topics = {paper.topic for paper, _ in chosen}
    if len(topics) < len(published.TOPICS) or len(chosen) == len(papers):
        return split(papers, 3)
    return [annotated for annotated in papers if annotated.paper.topic not in topics], chosen


def first_of_each_topic(papers: Sequence[Annotated], most: int | None) -> list[Annotated]:
    """The first `most` papers of each topic, or all of them for None."""
    seen: Counter[str] = Counter()
    kept = []
    for annotated in papers:
        seen[annotated.paper.topic] += 1
        if most is None or seen[annotated.paper.topic] <= most:
            kept.append(annotated)
    return kept


def score_stage(stage: Stage, model: Model, annotated: Annotated, settings: Replica) -> Counts:
    """One stage's counts on one paper, given the gold output of the stages before it."""
    paper, gold = annotated
    if stage == "sentences":
        found = Contribution(tuple(find_sentences(model, paper, settings)))
    elif stage == "phrases":
        found = Contribution((), tuple(find_phrases([model], paper, gold.sentences, 1)))
    else:
        findings = find_triples(model, paper, by_sentence(gold.sentences, gold.phrases), settings)
        found = assemble((), (), findings).contribution
    return getattr(tally(gold, found), stage)


def verdict(counts: np.ndarray, baseline: np.ndarray, claims: int) -> str:
    """`better`, `worse` or `undecided`, from two rows' counts, each [seeds, papers, 3].

    Every seed must agree, and so must the paired interval as one of so many `claims`.
    """
    ours, theirs = ([Counts(*seed.sum(0)).f1 for seed in rows] for rows in (counts, baseline))
    if min(len(ours), len(theirs)) < 2:
        return "undecided"
    above = f1_interval(counts.sum(0), baseline.sum(0)).above(0, claims)
    if above == "held" and min(ours) > max(theirs):
        return "better"
    return "worse" if above == "not held" and max(ours) < min(theirs) else "undecided"


def score_generator(
    papers: Sequence[Annotated], settings: Replica, sentences: int, most_phrases: int
) -> Counts:
    """A generator's candidates against the gold triples, both of three phrases of one sentence.

    It reads the first `sentences` contribution sentences that have 3 to `most_phrases` phrases.
    """
    every = (sentence for annotated in papers for sentence in align(annotated))
    short = [sentence for sentence in every if 3 <= len(sentence.phrases) <= most_phrases]
    offered, gold = (
        {(i, link) for i, links in enumerate(rows) for link in links if min(link) >= 0}
        for rows in (
            candidates((s.phrases for s in short[:sentences]), settings),
            (s.links for s in short[:sentences]),
        )
    )
    return Counts(len(offered & gold), len(offered), len(gold))
