from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relprobe import Example, parse
from relprobe.data.variants import names, renamed, with_other_names, without_context
from relprobe.training.augmentation import counter_examples, distracted, reworded, typed_names

SENTENCE = Example(tuple("Ann quietly founded the small Tarn Press".split()), (5, 7), (0, 1), "by")
OFFERED = {1: ["softly"], 2: ["began", "started"], 4: ["little"]}


def test_words_are_drawn_by_their_squared_salience():
    random, salience = np.random.default_rng(0), [9, 1, 3, 9, 0, 9, 9]
    drawn = (reworded(SENTENCE, OFFERED, salience, [], 0.3, random) for _ in range(2000))
    places = Counter(edit.position for new in drawn for edit in SENTENCE.edits_to(new))
    assert places.keys() == {1, 2} and places.total() == 2000
    assert places[2] / 2000 == pytest.approx(0.9, abs=0.02)


def test_the_share_decides_how_many_words_change():
    random = np.random.default_rng(0)
    assert len(SENTENCE.edits_to(reworded(SENTENCE, OFFERED, [0] * 7, [], 1, random))) == 3
    assert reworded(SENTENCE, {}, [1] * 7, [], 1, random) == SENTENCE


def test_half_of_the_swaps_bring_in_any_word():
    random = np.random.default_rng(0)
    drawn = [reworded(SENTENCE, {1: ["softly"]}, [1] * 7, ["oak"], 1, random) for _ in range(400)]
    assert np.mean([new.words[1] == "oak" for new in drawn]) == pytest.approx(0.5, abs=0.06)


def test_a_counter_example_holds_a_cue_of_another_label_only():
    rows = [("river", "crosses", True), ("firm", "by", True), ("firm", "crosses", True)]
    cues = pd.DataFrame([*rows, ("over", "crosses", False)], columns=["word", "label", "cue"])
    insert, random = counter_examples(cues), np.random.default_rng(0)
    crossing = Example(("a", "b", "c"), (0, 1), (2, 3), "crosses")
    assert insert(crossing, random) == crossing
    found = [insert(SENTENCE, random) for _ in range(20)]
    for new in found:
        assert Counter(new.words) - Counter(SENTENCE.words) == {"river": 1}
        assert (names(new), new.label) == (names(SENTENCE), "by")


@settings(derandomize=True, max_examples=40)
@given(st.lists(st.lists(st.text(min_size=1), min_size=1).map(tuple), min_size=2, max_size=2))
def test_renaming_changes_the_entities_and_nothing_else(new):
    changed = renamed(SENTENCE, new)
    assert names(changed) == new and changed.label == "by"
    assert [changed.words[i] for i in changed.context] == list(SENTENCE.words[1:5])


def test_the_probes_keep_either_the_context_or_the_names(sample):
    swapped = with_other_names(sample.test, 0)
    assert sorted(map(names, swapped)) == sorted(map(names, sample.test))
    assert np.mean([a != b for a, b in zip(swapped, sample.test, strict=True)]) > 0.9
    assert without_context(SENTENCE).marked == "<e2>Ann</e2> <e1>Tarn Press</e1>"
    nested = parse("the <e1>Bank of <e2>Tarn</e2></e1>")
    assert renamed(nested, [("x",), ("y",)]) == nested


def test_a_name_is_replaced_only_by_one_of_its_type():
    def typed(text, label, *kinds):
        return replace(parse(text, label), head_type=kinds[0], tail_type=kinds[1])

    train = [
        typed("Then <e1>Holt</e1> left <e2>Oslo</e2>.", "left", "PER", "LOC"),
        typed("Then <e1>Rusk</e1> met <e2>Renk</e2>.", "met", "PER", "PER"),
        typed("Then <e1>Pell</e1> ate <e2>bread</e2>.", "ate", "PER", "LOC"),
    ]
    rename, random = typed_names(train), np.random.default_rng(0)
    heads, tails = zip(*(names(rename(train[0], random)) for _ in range(200)), strict=True)
    assert set(tails) == {("Oslo",)} and ("Holt",) in heads
    assert {name for [name] in heads} <= {"Holt", "Rusk", "Renk", "Pell"}
    assert {names(rename(train[2], random))[1] for _ in range(50)} == {("bread",)}


def test_a_distractor_keeps_the_sentence_and_needs_entities(sample):
    random = np.random.default_rng(0)
    for sentence in sample.test:
        new = distracted(sample.train, sentence, random)
        assert (names(new), new.label) == (names(sentence), sentence.label)
        assert len(new.words) > len(sentence.words)
        assert new.words[: len(sentence.words) - 1] == sentence.words[:-1]
    review = parse("A fine film.", "good")
    assert distracted(sample.train, review, random) == review
