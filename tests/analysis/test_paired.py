import numpy as np
import pandas as pd
import pytest

from relprobe.analysis.paired import change, failure_rate, reduction


def table(right, **broken):
    """200 sentences, of which the first so many are right, and are broken by each family."""
    return pd.DataFrame({k: np.arange(200) < n for k, n in {"right": right, **broken}.items()})


def test_the_reduction_averages_the_families_shares_of_right_answers():
    before, after = [table(100, a=40, b=10, c=0)], [table(200, a=40, b=5, c=3)]
    assert failure_rate(before, "a").value == pytest.approx(0.4)
    assert reduction(after, before, ["a", "b", "c"]).value == pytest.approx((0.5 + 0.75) / 2)
    assert np.isnan(reduction(after, before, ["c"]).value)
    assert change(after, before, "right").value == pytest.approx(0.5)


def test_sentences_are_paired_and_seeds_widen_the_interval():
    same = [table(100)] * 3
    assert change(same, same, "right") == pytest.approx((0, np.nan, np.nan), nan_ok=True)
    steady = change([table(120)] * 3, same, "right")
    erratic = change([table(60), table(120), table(180)], same, "right")
    assert steady.value == pytest.approx(erratic.value)
    assert steady.low > 0 > erratic.low


def test_the_interval_of_one_seed_is_the_binomial_one():
    found = failure_rate([table(200, a=60)], "a")
    arm = 1.96 * (0.3 * 0.7 / 200) ** 0.5
    assert found == pytest.approx((0.3, 0.3 - arm, 0.3 + arm), abs=0.01)
