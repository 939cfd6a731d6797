"""Estimates with 95% intervals, and the rule that turns one into a verdict."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

RESAMPLES = 1000
FEWEST = 8
"""With fewer independent observations than this, a bootstrap gives no interval."""


class Interval(NamedTuple):
    """A value with its 95% interval. What the data cannot give is NaN."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if math.isnan(self.value):
            return "none"
        value, low, high = (figure(x, spec) for x in self)
        return value if math.isnan(self.low) else f"{value} ({low} to {high})"

    def above(self, threshold: float, claims: int = 1) -> Literal["held", "not held", "undecided"]:
        """The verdict on "the true value is above `threshold`".

        Where it is one of several `claims`, each arm is lengthened as a normal interval's would be
        under Bonferroni's correction, so that all the verdicts together keep about 95%.
        """
        stretch = stats.norm.isf(0.025 / max(claims, 1)) / stats.norm.isf(0.025)
        if self.value - stretch * (self.value - self.low) > threshold:
            return "held"
        below = self.value + stretch * (self.high - self.value) < threshold
        return "not held" if below else "undecided"


NOTHING = Interval(math.nan, math.nan, math.nan)


def figure(value: float, spec: str) -> str:
    """`format`, but what rounds to zero has no minus sign."""
    return format(value, re.sub(r"^\+?(?=\.)", r"\g<0>z", spec))


def proportion(outcomes: Sequence[bool]) -> Interval:
    """A share of independent outcomes, with Wilson's interval."""
    if not len(outcomes):
        return NOTHING
    test = stats.binomtest(int(sum(outcomes)), len(outcomes))
    return Interval(*map(float, (test.statistic, *test.proportion_ci(method="wilson"))))


def bootstrap(statistic: Callable[[np.ndarray], float], groups: Sequence[Hashable]) -> Interval:
    """A statistic of row indices, with a percentile interval.

    Rows that share a group, such as attacks on one sentence, are drawn together.
    """
    if not len(groups):
        return NOTHING
    members = list(pd.Series(range(len(groups))).groupby(list(map(str, groups))).indices.values())
    value = float(statistic(np.arange(len(groups))))
    if len(members) < FEWEST or math.isnan(value):
        return Interval(value, math.nan, math.nan)
    draws = np.random.default_rng(0).integers(len(members), size=(RESAMPLES, len(members)))
    values = [statistic(np.concatenate([members[i] for i in draw])) for draw in draws]
    return Interval(value, *map(float, np.nanpercentile(values, [2.5, 97.5])))


def mean(values: Sequence[float], groups: Sequence[Hashable] | None = None) -> Interval:
    array = np.asarray(values, dtype=float)
    return bootstrap(
        lambda rows: array[rows].mean(), range(len(array)) if groups is None else groups
    )


def share(outcomes: Sequence[bool], groups: Sequence[Hashable]) -> Interval:
    """A share of outcomes that come in groups.

    Where all agree, resampling would claim certainty, so each group counts as one outcome.
    """
    if len(set(outcomes)) == 1:
        return proportion([bool(outcomes[0])] * len(set(groups)))
    return mean(outcomes, groups)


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


def rank_correlation(x: Sequence[float], y: Sequence[float]) -> float:
    """Spearman's rho; NaN where either side is constant."""
    if len(set(x)) < 2 or len(set(y)) < 2:
        return math.nan
    return float(np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1])
