"""Do attacks hit salient words, and does salience deserve the name?"""

from collections.abc import Sequence
from math import comb

import numpy as np

from relprobe.analysis.salience import TOP, Salience
from relprobe.attacks.attempt import Attempt
from relprobe.data.example import Edit, Example
from relprobe.models.victim import Victim


def hits_top(attempt: Attempt, salience: Salience) -> bool:
    """Whether this is the paper's type 1: a top-three word of the original was edited."""
    return any(edit.position in salience.order[:TOP] for edit in attempt.edits)


def chance_of_top(attempt: Attempt, salience: Salience) -> float:
    """The chance of that for as many edits placed at random among the editable words."""
    n, k = len(attempt.editable), len(attempt.edits)
    m = len(set(salience.order[:TOP]) & set(attempt.editable))
    return 1 - comb(n - m, k) / comb(n, k)


def deletion_curves(
    victim: Victim, examples: Sequence[Example], orders: Sequence[Sequence[int]], most: int
) -> np.ndarray:
    """The gold probability after deleting the first 0 to `most` words of each order."""
    shortened = [
        example.apply(Edit(i, example.words[i], "") for i in order[:k])
        for example, order in zip(examples, orders, strict=True)
        for k in range(most + 1)
    ]
    gold = [victim.index(example.label) for example in shortened]
    return victim.probabilities(shortened)[range(len(gold)), gold].reshape(-1, most + 1)
