"""A paper and its contribution. Gold annotations and predictions have the same type."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from relprobe.errors import RelprobeError

UNITS = (
    "research-problem",
    "approach",
    "model",
    "code",
    "dataset",
    "experimental-setup",
    "hyperparameters",
    "baselines",
    "results",
    "tasks",
    "experiments",
    "ablation-analysis",
)


class Key(NamedTuple):
    """A paper's place in one folder. The training and test folders have keys in common."""

    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.number}"


@dataclass(frozen=True)
class Paper:
    topic: str
    number: int
    sentences: tuple[str, ...]
    """Its lines, with spaces between words and marks. A heading is a line of its own."""
    headings: tuple[int, ...] | None = None
    """The numbers of the lines that are headings. Without it, they are told by their looks."""

    @property
    def key(self) -> Key:
        return Key(self.topic, self.number)

    def sentence(self, number: int) -> str:
        """The sentence with this number. As in the task's files, the first is 1."""
        if not 1 <= number <= len(self.sentences):
            raise IndexError(f"{self.key} has no sentence {number}")
        return self.sentences[number - 1]


class Phrase(NamedTuple):
    """Characters `start` to `end` (exclusive) of the sentence with the number `sentence`."""

    sentence: int
    start: int
    end: int
    text: str


class Triple(NamedTuple):
    subject: str
    predicate: str
    object: str


@dataclass(frozen=True)
class Contribution:
    """Holds each item once. Sentences and phrases are sorted; a unit's triples keep their order.

    A unit counts as present if it is a key of `triples`, even with no triples.
    """

    sentences: tuple[int, ...] = ()
    phrases: tuple[Phrase, ...] = ()
    triples: Mapping[str, tuple[Triple, ...]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for unit in self.triples:
            if unit not in UNITS:
                raise RelprobeError(
                    f"{unit!r} is not an information unit; these are: {', '.join(UNITS)}"
                )
        triples = {u: tuple(dict.fromkeys(self.triples[u])) for u in UNITS if u in self.triples}
        object.__setattr__(self, "sentences", tuple(sorted(set(self.sentences))))
        object.__setattr__(self, "phrases", tuple(sorted(set(self.phrases))))
        object.__setattr__(self, "triples", triples)


class Annotated(NamedTuple):
    paper: Paper
    contribution: Contribution
