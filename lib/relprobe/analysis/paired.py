"""Comparing recipes sentence by sentence, with the variation between seeds in every interval.

A recipe's outcomes are a list with a table for each seed, and a row for each sentence.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from relprobe.analysis.intervals import FEWEST, NOTHING, RESAMPLES, Interval

Seeds = Sequence[pd.DataFrame]
Statistic = Callable[..., pd.Series]
"""From each recipe's column means, with a row for each resample, to a figure for each."""


def estimate(statistic: Statistic, *recipes: Seeds) -> Interval:
    """A statistic of the recipes' mean outcomes, with a two-way bootstrap interval (Owen 2007).

    Each resample draws the sentences once for all recipes, and each recipe's seeds on their own.
    Where all resamples agree, as with no failure left, they would claim certainty: it gives none.
    """
    random, n = np.random.default_rng(0), len(recipes[0][0])
    if not n:
        return NOTHING
    rows, means = _weights(n, random), []
    for seeds in recipes:
        each = rows @ np.array([table.to_numpy(float) for table in seeds])
        mixed = np.einsum("ds,sdc->dc", _weights(len(seeds), random), each)  # draw, seed, column
        means.append(pd.DataFrame(mixed, columns=seeds[0].columns))
    value, *draws = statistic(*means).replace([np.inf, -np.inf], np.nan)
    low, high = pd.Series(draws).quantile([0.025, 0.975])
    if n < FEWEST or math.isnan(value) or math.isclose(low, high, abs_tol=1e-9):
        return Interval(value, math.nan, math.nan)
    return Interval(value, low, high)


def _weights(count: int, random: np.random.Generator) -> np.ndarray:
    """Each item's share of the sample as it is, and then of each resample."""
    drawn = random.multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.vstack([np.ones(count), drawn]) / count


def change(after: Seeds, before: Seeds, column: str) -> Interval:
    """The difference in a column's mean."""
    return estimate(lambda new, old: new[column] - old[column], after, before)


def failure_rate(seeds: Seeds, family: str) -> Interval:
    """The share of right answers that a family breaks."""
    return estimate(lambda mean: mean[family] / mean.right, seeds)


def reduction(after: Seeds, before: Seeds, families: Sequence[str]) -> Interval:
    """The relative fall in the failure rate, averaged over the families that break the baseline."""
    broken = [family for family in families if any(table[family].any() for table in before)]

    def fall(new: pd.DataFrame, old: pd.DataFrame) -> pd.Series:
        ratios = (new[broken] / old[broken]).mul(old.right / new.right, axis=0)
        return 1 - ratios.mean(axis=1, skipna=False)

    return estimate(fall, after, before)
