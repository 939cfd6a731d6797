"""The task's measures: exact matches, counted for each paper and micro-averaged."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from relprobe.contributions.notes import some
from relprobe.contributions.paper import UNITS, Contribution, Key
from relprobe.errors import RelprobeError

MEASURES = ("sentences", "phrases", "units", "triples")


class Counts(NamedTuple):
    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.correct else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.gold if self.correct else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.correct / (self.predicted + self.gold) if self.correct else 0.0


@dataclass(frozen=True)
class Tally:
    """The counts of one paper, or their sum over many."""

    sentences: Counts
    phrases: Counts
    units: Counts
    triples_by_unit: Mapping[str, Counts]

    @property
    def triples(self) -> Counts:
        return _sum(self.triples_by_unit.values())

    def f1(self) -> dict[str, float]:
        """The F1 of each measure, and the task's ranking score: their `average`."""
        scores = {measure: getattr(self, measure).f1 for measure in MEASURES}
        return scores | {"average": sum(scores.values()) / len(scores)}


def tally(gold: Contribution, predicted: Contribution) -> Tally:
    return Tally(
        _count(gold.sentences, predicted.sentences),
        _count(gold.phrases, predicted.phrases),
        _count(gold.triples.keys(), predicted.triples.keys()),
        {u: _count(gold.triples.get(u, ()), predicted.triples.get(u, ())) for u in UNITS},
    )


def score(
    gold: Mapping[Key, Contribution], predicted: Mapping[Key, Contribution]
) -> dict[Key, Tally]:
    """A tally for each gold paper. A paper without a prediction counts as empty."""
    if unknown := [key for key in predicted if key not in gold]:
        raise RelprobeError(f"predicted papers that are not among the gold ones: {some(unknown)}")
    return {key: tally(gold[key], predicted.get(key, Contribution())) for key in gold}


def total(tallies: Iterable[Tally]) -> Tally:
    """The sum. A tally given twice counts twice, as resampling papers needs."""
    papers = list(tallies)
    return Tally(
        _sum(paper.sentences for paper in papers),
        _sum(paper.phrases for paper in papers),
        _sum(paper.units for paper in papers),
        {unit: _sum(paper.triples_by_unit[unit] for paper in papers) for unit in UNITS},
    )


def _count(gold: Iterable[object], predicted: Iterable[object]) -> Counts:
    wanted, given = set(gold), set(predicted)
    return Counts(len(wanted & given), len(given), len(wanted))


def _sum(counts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip((0, 0, 0), *counts, strict=True)))
