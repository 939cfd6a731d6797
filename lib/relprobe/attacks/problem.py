"""What a search is given, what it may ask for, and what it hears back.

A search is a generator. It yields a request, is sent the reply, and returns its last sentence.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from relprobe.data.example import Example

Swap = tuple[int, str]
"""A position and the word to put there."""


class Answer(NamedTuple):
    """The victim's answer for one sentence, in terms of the goal."""

    sentence: Example
    probabilities: np.ndarray
    score: float
    """The target's probability, or minus the gold label's. Higher is nearer the goal."""
    margin: float
    """The lead in logits of the goal over its best rival. The goal is met above zero."""

    @property
    def wins(self) -> bool:
        return self.margin > 0


@dataclass(frozen=True)
class Goal:
    """Reach the label with this index if `targeted`; otherwise leave it."""

    label: int
    targeted: bool

    @property
    def sign(self) -> int:
        return 1 if self.targeted else -1

    def answer(self, sentence: Example, probabilities: np.ndarray) -> Answer:
        rivals, own = probabilities.copy(), probabilities[self.label]
        rivals[self.label] = 0
        lead = np.log(max(own, 1e-300) / max(rivals.max(), 1e-300))
        return Answer(sentence, probabilities, self.sign * float(own), self.sign * float(lead))


class Score(NamedTuple):
    """Asks for an `Answer` per sentence. `rough` lets 8-bit arithmetic give clear answers."""

    sentences: Sequence[Example]
    rough: bool = False


class Estimate(NamedTuple):
    """Asks for each swap's first-order gain in the goal's log odds, from one gradient."""

    sentence: Example
    swaps: Sequence[Swap]


class Preview(Estimate):
    """Asks for the same gains, much more accurately. The reply is None if the victim cannot."""


class Similar(NamedTuple):
    """Asks whether the sentence is still similar enough to the original, and not one that the user
    has marked as invalid. It is not a query."""

    sentence: Example


class OverBudget(Exception):
    """Thrown into a search whose next request would pass its budget."""


type Asking[T] = Generator[Score | Estimate | Similar, Any, T]


@dataclass(frozen=True)
class Problem:
    """One sentence to break."""

    start: Answer
    options: dict[int, list[str]]
    """The substitutes allowed at each editable position."""
    max_edits: int
    goal: Goal
    random: np.random.Generator
    fits: dict[Swap, float] = field(default_factory=dict)
    """The judge's log-probability for each swap. It is empty under the `paper` rules."""

    def swaps(self, sentence: Example) -> list[Swap]:
        """Every swap at a position that `sentence` has not yet edited."""
        original = self.start.sentence.words
        free = (i for i in self.options if sentence.words[i] == original[i])
        return [(i, word) for i in free for word in self.options[i]]

    def edits(self, sentence: Example) -> int:
        return len(self.start.sentence.edits_to(sentence))


Search = Callable[[Problem], Asking[Example]]


def first_similar(answers: Iterable[Answer]) -> Asking[Answer | None]:
    """The first answer that keeps the meaning. Later ones are never encoded."""
    for answer in answers:
        if (yield Similar(answer.sentence)):
            return answer
    return None


def best_first(answers: Iterable[Answer]) -> list[Answer]:
    return sorted(answers, key=lambda answer: (not answer.wins, -answer.score))
