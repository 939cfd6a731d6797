import random
from collections import Counter

import pytest

from relprobe.data import Example, sentence_key
from relprobe.data.splitting import hold_out, subset


def corpus(seed: int, sentences: int, pairs: int) -> list[Example]:
    """Unbalanced labels, with up to `pairs` entity pairs a sentence, in varying case."""
    rng = random.Random(seed)
    return [
        Example((rng.choice("wW"), str(i), "x", "y", "z"), (0, 1), (j + 1, j + 2), label)
        for i in range(sentences)
        for j, label in enumerate(rng.choices("abcd", (70, 20, 9, 1), k=rng.randint(1, pairs)))
    ]


def labels(examples):
    return Counter(example.label for example in examples)


@pytest.mark.parametrize("seed", range(10))
def test_a_split_loses_nothing_shares_no_sentence_and_ignores_row_order(seed):
    examples = corpus(seed, 5 + 20 * seed, 3)
    kept, held = hold_out(examples, 0.2, "test")
    assert Counter(kept + held) == Counter(examples)
    assert not set(map(sentence_key, kept)) & set(map(sentence_key, held))
    assert labels(kept).keys() == labels(examples).keys()
    random.Random(seed).shuffle(examples)
    assert hold_out(examples, 0.2, "test") == (kept, held)


@pytest.mark.parametrize("pairs", [1, 4])
def test_a_split_is_stratified(pairs):
    examples = corpus(0, 1000, pairs)
    held = labels(hold_out(examples, 0.2, "test")[1])
    for label, total in labels(examples).items():
        assert abs(held[label] - 0.2 * total) <= pairs


def test_a_subset_is_stratified_nested_and_in_order():
    examples = corpus(0, 1000, 1)
    chosen = subset(examples, 100)
    assert len(chosen) == 100
    assert chosen == sorted(chosen, key=examples.index)
    for label, total in labels(examples).items():
        assert abs(labels(chosen)[label] - total / 10) < 2
    assert set(subset(examples[::-1], 100)) == set(chosen) > set(subset(examples, 4))
    assert len(labels(subset(examples, 4))) == 4
    assert subset(examples, 5000) == examples
