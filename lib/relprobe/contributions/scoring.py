"""The task's measures: exact matches, counted for each paper and micro-averaged."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from relprobe.contributions.answers import FILES, read_answers
from relprobe.contributions.files import (
    Folder,
    OnMessage,
    first_few,
    format_line,
    read_annotated,
    read_contributions,
    to_stderr,
)
from relprobe.contributions.paper import UNITS, Contribution, Key, Triple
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
        raise RelprobeError(
            f"predicted papers that are not among the gold ones: {first_few(unknown)}"
        )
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


def score_folders(
    gold: Folder,
    predicted: Folder,
    topics: Collection[str] = (),
    only_predicted: bool = False,
    note: OnMessage = to_stderr,
) -> dict[Key, Tally]:
    """A tally for each gold paper, or for those that `topics` and `only_predicted` select."""
    if (record := Path(predicted, FILES["nothing"])).is_file():
        papers = read_annotated(gold, note)
        wanted = {paper.key: contribution for paper, contribution in papers}
        _, answers = read_answers(record, [paper for paper, _ in papers])
        given = {key: answer.contribution for key, answer in answers.items()}
    else:
        wanted, given = read_contributions(gold, note), read_contributions(predicted, note)
    known = sorted({key.topic for key in wanted})
    if absent := [topic for topic in topics if topic not in known]:
        raise RelprobeError(f"{gold} has no topic {absent[0]!r}; it has: {', '.join(known)}")
    if topics:
        wanted = {key: value for key, value in wanted.items() if key.topic in topics}
        given = {key: value for key, value in given.items() if key.topic in topics}
        if not given:
            raise RelprobeError(f"{predicted}: holds no papers of {', '.join(topics)}")
    if unknown := [key for key in given if key not in wanted]:
        raise RelprobeError(
            f"{predicted} has papers that {gold} lacks: {first_few(unknown)}. "
            f"The gold folder comes first, and this one has the topics {', '.join(known)}."
        )
    missing = [key for key in wanted if key not in given]
    share = f"no prediction for {len(missing)} of {len(wanted)} gold papers"
    if missing and only_predicted:
        note(f"{share}, left out of the scores: {first_few(missing)}")
        wanted = {key: wanted[key] for key in given}
    elif missing:
        note(f"{share}, counted as empty: {first_few(missing)}. --only-predicted leaves them out.")
    if near := [f"{key} {miss}" for key in given for miss in near_misses(wanted[key], given[key])]:
        note(f"counted as wrong, since the text must match exactly: {first_few(near)}")
    return score(wanted, given)


def near_misses(gold: Contribution, predicted: Contribution) -> Iterator[str]:
    """Phrases with a gold span but other text, and triples with a gold one's letters and digits."""
    texts = {phrase[:3]: phrase.text for phrase in gold.phrases}
    for phrase in sorted(set(predicted.phrases) - set(gold.phrases)):
        if phrase[:3] in texts:
            yield f"{phrase.text!a} for {texts[phrase[:3]]!a}"
    for unit, triples in predicted.triples.items():
        wanted = gold.triples.get(unit, ())
        missed = {_letters(triple): triple for triple in wanted if triple not in triples}
        for triple in triples:
            if missed and triple not in wanted and (meant := missed.get(_letters(triple))):
                yield f"{format_line(triple)!a} for {format_line(meant)!a}"


def _letters(triple: Triple) -> tuple[str, ...]:
    fields = (unicodedata.normalize("NFKC", field).casefold() for field in triple)
    return tuple("".join(filter(str.isalnum, field)) for field in fields)
