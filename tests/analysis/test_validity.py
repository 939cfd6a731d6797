import pandas as pd
import pytest

from relprobe import paths
from relprobe.analysis import validity
from relprobe.attacks.behaviour import DIAGNOSTICS
from relprobe.attacks.settings import TESTS
from relprobe.runs import records


def test_shares_and_kappa_equal_a_worked_example():
    # 20 yes-yes, 5 yes-no, 10 no-yes and 15 no-no give a kappa of 0.4.
    pairs = [("yes", "yes")] * 20 + [("yes", "no")] * 5 + [("no", "yes")] * 10 + [("no", "no")] * 15
    labels = pd.DataFrame([*pairs, ("yes", "")], columns=["label", "second"])
    count, alike, kappa = validity.agreement(labels)
    assert (count, alike.value, kappa) == pytest.approx((50, 0.7, 0.4))
    shares = validity.confirmed(labels, ["second"])
    assert [share.value for share in shares.confirmed] == pytest.approx([2 / 3, 1 / 4, 1])


def test_every_committed_label_is_of_a_committed_attempt():
    folder = paths.root() / "published" / "records"
    labels, attempts = validity.read_labels(folder / "labels"), records.default_attempts(folder)
    assert set(labels.label) == {"yes", "no"}
    tests = validity.tests_confirmed(labels)
    assert set(tests.test) == set(TESTS) - set(DIAGNOSTICS) and set(tests.labelled) == {50}
    pairs = labels[labels.expected == ""]
    pairs = pairs.assign(edits=pairs.edits.str.replace(r"\w+>", "", regex=True))
    joined = pairs.merge(attempts, on=["model", "rules", "index", "attack", "edits"])
    assert len(joined) == len(pairs) and set(joined.outcome) == {"success"}
    figures = validity.headline(labels, attempts)
    assert figures["wiki80_attacked"] >= 4000 and 0 < figures["meaning_kept"].value < 1
