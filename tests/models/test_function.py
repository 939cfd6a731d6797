import numpy as np
import pytest

from relprobe import FunctionModel, RelprobeError, attack, check, explain, parse
from relprobe.models.victim import Remembering

TEXT = "<e1>Ann</e1> founded <e2>Acme Mills</e2> ."
EXAMPLE = parse(TEXT, "a")


def test_the_function_reads_marked_text_in_bounded_calls():
    calls = []
    model = FunctionModel(lambda texts: calls.append(texts) or [[0.2, 0.8]] * len(texts), "ab")
    assert model.classify([EXAMPLE] * 300) == ["b"] * 300
    assert model.probabilities([]).shape == (0, 2)
    assert calls == [[TEXT] * 256, [TEXT] * 44]


@pytest.mark.parametrize("row", [{"c": 0.75, "a": 0.25}, (0.25, 0, 0.75), np.array([1, 0, 3]) / 4])
def test_rows_and_mappings_mean_the_same(row):
    found = FunctionModel(lambda _: [row], "abc").predict(EXAMPLE)
    assert list(found.probabilities.items()) == [("c", 0.75), ("a", 0.25), ("b", 0)]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (None, "must return probabilities"),
        (["a"], "must return probabilities"),
        ([0.5], "must return probabilities"),
        ([[0.2, 0.3, 0.5]], r"2 labels.*\(1, 3\)"),
        ([[0.5, 0.5]] * 2, r"1 sentences.*\(2, 2\)"),
        ([[2.0, -1.0]], "softmax"),
        ([[np.nan, 1.0]], "sum to 1"),
        ([{"z": 1.0}], "no label 'z'.*a, b"),
    ],
)
def test_a_wrong_answer_is_explained(answer, message):
    with pytest.raises(RelprobeError, match=message):
        FunctionModel(lambda _: answer, "ab").predict(EXAMPLE)


@pytest.mark.parametrize(
    ("run", "name"),
    [
        (attack, "hotflip"),
        (attack, "guided"),
        (explain, "integrated gradients"),
        (explain, "gradient"),
    ],
)
def test_asking_for_gradients_says_why_not(run, name):
    with pytest.raises(RelprobeError, match="needs gradients.*occlusion"):
        run(FunctionModel(lambda texts: [[1, 0]] * len(texts), "ab"), [EXAMPLE], name)


def test_tests_share_the_answer_for_the_sentence_that_they_start_from():
    asked = []

    def function(texts):
        asked.extend(texts)
        return [{"a" if "founded" in text else "b": 1} for text in texts]

    model = Remembering(FunctionModel(function, "ab"), [EXAMPLE])
    outcomes = [check(model, [EXAMPLE], test)[0].outcome for test in ("capitals", "punctuation")]
    assert outcomes == ["success", "failure"] and len(asked) == 3
