"""What the edited words have in common, beside controls: are they salient, and are they unseen?"""

from collections.abc import Collection, Sequence
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from relprobe.analysis.salience import TOP, Salience
from relprobe.attacks.attempt import Attempt
from relprobe.attacks.rules import Fits, allowed_edits
from relprobe.attacks.settings import Attack
from relprobe.data.example import Edit, Example, normalise
from relprobe.models.victim import Victim


def hits_top(attempt: Attempt, salience: Salience) -> bool:
    """Whether this is the paper's type 1: a top-three word of the original was edited."""
    return any(edit.position in salience.order[:TOP] for edit in attempt.edits)


def chance_of_top(attempt: Attempt, salience: Salience) -> float:
    """The chance of that for as many edits placed at random among the editable words."""
    n, k = len(attempt.editable), len(attempt.edits)
    m = len(set(salience.order[:TOP]) & set(attempt.editable))
    return 1 - comb(n - m, k) / comb(n, k)


class Deletion(NamedTuple):
    """A sentence, and the positions to delete from it one after another."""

    sentence: Example
    order: Sequence[int]


def random_deletions(examples: Sequence[Example], seed: int) -> list[Deletion]:
    """The control for a salience method's order."""
    random = np.random.default_rng(seed)
    return [Deletion(e, random.permutation(e.context).tolist()) for e in examples]


def deletion_curves(victim: Victim, deletions: Sequence[Deletion], most: int) -> list[list[float]]:
    """For each sentence, the gold probability after deleting 0 to `most` words."""
    shortened = [
        example.apply(Edit(i, example.words[i], "") for i in order[:k])
        for example, order in deletions
        for k in range(most + 1)
    ]
    gold = [victim.index(example.label) for example in shortened]
    return victim.probabilities(shortened)[range(len(gold)), gold].reshape(-1, most + 1).tolist()


def vocabulary_of(train: Sequence[Example]) -> frozenset[str]:
    return frozenset(normalise(word) for example in train for word in example.words)


def unseen_edits(attempt: Attempt, vocabulary: Collection[str]) -> list[Edit]:
    return [edit for edit in attempt.edits if normalise(edit.new) not in vocabulary]


def unseen_if_clean(attempt: Attempt, vocabulary: Collection[str]) -> float:
    """The chance that as many of the clean sentence's editable words include an unseen one."""
    words = attempt.original.words
    seen = sum(normalise(words[i]) in vocabulary for i in attempt.editable)
    return 1 - comb(seen, len(attempt.edits)) / comb(len(attempt.editable), len(attempt.edits))


class SingleEdit(NamedTuple):
    position: int
    new: str
    flipped: bool
    """Whether the answer left the gold label."""
    change: float
    """In that label's probability."""


def single_edits(
    victim: Victim, examples: Sequence[Example], settings: Attack, fits: Fits | None = None
) -> list[list[SingleEdit]]:
    """For each sentence, what each allowed edit does by itself, with no search to choose."""
    offers = [allowed.options for allowed in allowed_edits(examples, settings, fits=fits)]
    asked = [(k, i, new) for k, offer in enumerate(offers) for i in offer for new in offer[i]]
    before = victim.probabilities(examples)
    after = victim.probabilities([examples[k].swap(i, new) for k, i, new in asked])
    found: list[list[SingleEdit]] = [[] for _ in examples]
    for (k, i, new), answer in zip(asked, after, strict=True):
        gold = victim.index(examples[k].label)
        change = float(answer[gold] - before[k, gold])
        found[k].append(SingleEdit(i, new, bool(answer.argmax() != gold), change))
    return found


def edit_table(edits: Sequence[Sequence[SingleEdit]]) -> pd.DataFrame:
    """A row for each of those edits, with the index of its `sentence`."""
    rows = [(k, *edit) for k, some in enumerate(edits) for edit in some]
    table = pd.DataFrame(rows, columns=["sentence", *SingleEdit._fields])
    return table.astype({"flipped": bool, "change": float})


def contrast(edits: pd.DataFrame, value: str, kind: str, within: Sequence[str]) -> pd.Series:
    """The mean `value` of the rows where `kind` is true, less that of the others.

    Only rows that agree in the columns `within` are compared, so a group needs both kinds. The
    result has a difference for each such group, and is indexed by its sentence.
    """
    sides = (
        edits[edits[kind] == side].groupby(list(within))[value].mean() for side in (True, False)
    )
    gaps = next(sides).astype(float).sub(next(sides).astype(float)).dropna()
    return gaps.set_axis(gaps.index.get_level_values("sentence"))
