"""Comparing models sentence by sentence. Arrays are [seeds, sentences]."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from relprobe.analysis.intervals import NOTHING, Interval, bootstrap, mean


def average(values: np.ndarray) -> Interval:
    """The mean over seeds and sentences. Sentences are resampled, each with all its seeds."""
    return mean(values.mean(0))


def gain(after: np.ndarray, before: np.ndarray) -> Interval:
    """The difference, paired by sentence. The two need not have equally many seeds."""
    return mean(after.mean(0) - before.mean(0))


def shift(after: Sequence[bool], before: Sequence[bool]) -> Interval:
    """The difference of two shares of the same sentences, with Bonett and Price's interval.

    Resampling would claim certainty where the two agree on every sentence.
    """
    if not (n := len(after)):
        return NOTHING
    pairs = Counter(zip(after, before, strict=True))
    gained, lost = pairs[True, False], pairs[False, True]
    centre = (gained - lost) / (n + 2)
    arm = 1.96 * math.sqrt(((gained + lost + 2) / (n + 2) - centre**2) / (n + 2))
    return Interval((gained - lost) / n, max(centre - arm, -1), min(centre + arm, 1))


def removed(before: np.ndarray, after: np.ndarray) -> Callable[[np.ndarray], float]:
    """From some sentences' indices to the share of an attack's successes there that is gone."""
    old, new = before.mean(0), after.mean(0)
    return lambda rows: 1 - new[rows].sum() / old[rows].sum() if old[rows].any() else np.nan


def reduction(before: np.ndarray, after: np.ndarray) -> Interval:
    return bootstrap(removed(before, after), range(before.shape[1]))
