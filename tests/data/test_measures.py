import os
import random
import re
from pathlib import Path

import pytest

from relprobe.data import Dataset
from relprobe.data.measures import accuracy, macro_f1, micro_f1, score

GOLD = ["A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "B(e1,e2)", "Other", "Other"]
ANSWERS = ["A(e1,e2)", "A(e1,e2)", "B(e1,e2)", None, "A(e1,e2)", "Other"]


@pytest.mark.parametrize(
    ("measure", "expected"),
    [("accuracy", 3 / 6), ("micro_f1", 2 * 2 / (4 + 4)), ("macro_f1", (2 / 5 + 2 / 3) / 2)],
)
def test_worked_example(measure, expected):
    dataset = Dataset("toy", [], [], [], "Other", measure)
    assert score(dataset, GOLD, ANSWERS) == pytest.approx(expected)
    assert score(dataset, GOLD, GOLD) == 1
    assert score(dataset, [], []) == 0


@pytest.mark.parametrize("seed", range(5))
def test_micro_f1_without_a_negative_label_is_accuracy(seed):
    rng = random.Random(seed)
    gold, predicted = rng.choices("abc", k=50), rng.choices("abc", k=50)
    assert micro_f1(gold, predicted, None) == pytest.approx(accuracy(gold, predicted))


def test_lengths_must_agree():
    with pytest.raises(ValueError):
        accuracy(GOLD, ANSWERS[1:])


@pytest.mark.skipif(not os.environ.get("RELPROBE_DATA"), reason="needs RELPROBE_DATA")
def test_equal_to_semevals_official_scorer():
    folder = Path(os.environ["RELPROBE_DATA"]) / "semeval2010" / "scorer-check"
    key, answers = (
        dict(line.split() for line in (folder / name).read_text().splitlines())
        for name in ("answer_key2.txt", "proposed_answer2.txt")
    )
    gold, predicted = list(key.values()), [answers.get(number) for number in key]
    official = (folder / "result_scores2.txt").read_text().rpartition("Micro-averaged")[2]
    ours = [f"{100 * measure(gold, predicted, 'Other'):.2f}" for measure in (micro_f1, macro_f1)]
    assert ours == re.findall(r"F1 = +([\d.]+)%", official)[:2]
