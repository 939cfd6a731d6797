"""Out-of-distribution words: those in no training sentence."""

from collections.abc import Callable, Collection, Sequence
from math import comb

import numpy as np
import pandas as pd

from relprobe.attacks.attempt import Attempt
from relprobe.data.example import Edit, Example, normalise
from relprobe.models.victim import Victim

DRAWS = 4
"""Random substitutions drawn as the control for each success."""


def vocabulary_of(train: Sequence[Example]) -> frozenset[str]:
    return frozenset(normalise(word) for example in train for word in example.words)


def unseen_edits(attempt: Attempt, vocabulary: Collection[str]) -> list[Edit]:
    return [edit for edit in attempt.edits if normalise(edit.new) not in vocabulary]


def unseen_if_clean(attempt: Attempt, vocabulary: Collection[str]) -> float:
    """The chance that as many of the clean sentence's editable words include an unseen one."""
    words = attempt.original.words
    seen = sum(normalise(words[i]) in vocabulary for i in attempt.editable)
    return 1 - comb(seen, len(attempt.edits)) / comb(len(attempt.editable), len(attempt.edits))


def failed_substitutions(
    victim: Victim,
    successes: Sequence[Attempt],
    options: Callable[[Example], dict[int, list[str]]],
    vocabulary: Collection[str],
    seed: int,
) -> pd.DataFrame:
    """The control for each success: as many random edits of its sentence that do not flip it.

    A row per success, with the share of such draws that hold an `unseen` word and their mean
    `gold_change` in probability. Both are NaN where every draw flipped.
    """
    random, drawn, unseen = np.random.default_rng(seed), [], []
    for attempt in successes:
        offered, original = options(attempt.original), attempt.original
        for _ in range(DRAWS):
            places = random.choice(list(offered), len(attempt.edits), replace=False).tolist()
            edits = [Edit(i, original.words[i], str(random.choice(offered[i]))) for i in places]
            drawn.append(original.apply(edits))
            unseen.append(any(normalise(edit.new) not in vocabulary for edit in edits))
    gold, p = [victim.index(sentence.label) for sentence in drawn], victim.probabilities(drawn)
    before = np.repeat([attempt.gold_before for attempt in successes], DRAWS)
    table = pd.DataFrame({"unseen": unseen, "gold_change": p[range(len(gold)), gold] - before})
    failed = table[p.argmax(1) == gold].astype(float)
    return failed.groupby(failed.index // DRAWS).mean().reindex(range(len(successes)))
