from collections import Counter
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from relprobe import Example, FunctionModel, RelprobeError, parse
from relprobe.analysis import planting
from relprobe.analysis.cues import (
    associations,
    context_words,
    find_causes,
    find_cues,
    names_relation,
    sentences_behind,
    shuffled,
)
from relprobe.analysis.edits import (
    Deletion,
    chance_of_top,
    contrast,
    deletion_curves,
    edit_table,
    hits_top,
    single_edits,
    unseen_edits,
    unseen_if_clean,
    vocabulary_of,
)
from relprobe.analysis.salience import Salience
from relprobe.analysis.settings import Cues
from relprobe.attacks.attempt import Attempt
from relprobe.attacks.settings import Attack
from relprobe.data import Dataset, Edit, planted_cues

WEIGHTS = {"oddly": 3, "married": 3, "zebra": 3, "slightly": 0.6, "okapi": 0.6}


def probabilities(texts):
    z = np.array([sum(WEIGHTS.get(w, 0) for w in text.lower().split()) - 1 for text in texts])
    return np.stack([1 / (1 + np.exp(z)), 1 / (1 + np.exp(-z))], 1)


VICTIM = FunctionModel(probabilities, ["other", "married_to"])


def sentence(words, label="other"):
    return parse(f"<e1>Ann</e1> {words} <e2>Bo</e2>", label)


DATA = Dataset(
    "toy",
    [sentence("then oddly slightly married there", "married_to")] * 20
    + [sentence("then saw there")] * 20,
    [sentence("then saw there")] * 20 + [sentence("then oddly saw")] * 8,
    [],
)


def success(original, changes, editable=(1, 2, 3)):
    final = original.apply(Edit(i, original.words[i], new) for i, new in changes.items())
    before = VICTIM.predict(original).probabilities["other"]
    return Attempt(
        original, final, "x", "success", "married_to", 1, editable, 1, before, 0, 1, None
    )


def test_associations_equal_fishers_test_under_benjamini_hochberg(sample):
    train = sample.train[::2]
    bags, sizes = [context_words(e) for e in train], Counter(e.label for e in train)
    counts = Counter(word for bag in bags for word in bag if word.isalpha())
    p = {}
    for word, label in product([w for w, n in counts.items() if n >= 8], sizes):
        both = sum(word in bag and e.label == label for bag, e in zip(bags, train, strict=True))
        rest = len(train) - counts[word] - sizes[label] + both
        table = [[both, counts[word] - both], [sizes[label] - both, rest]]
        p[word, label] = stats.fisher_exact(table, alternative="greater").pvalue
    q = dict(zip(p, stats.false_discovery_control(list(p.values())), strict=True))
    found = associations(train, Cues(min_count=8))
    expected = {pair: value for pair, value in q.items() if value <= 0.05}
    assert {(r.word, r.label): r.q for r in found.itertuples()} == pytest.approx(expected)
    assert expected and found.q.is_monotonic_increasing


def test_the_samples_cues_are_found_and_shuffled_labels_give_next_to_nothing(sample):
    found = associations(sample.train, Cues())
    assert set(planted_cues().items()) <= set(zip(found.word, found.label, strict=True))
    assert sum(len(associations(shuffled(sample.train, seed), Cues())) for seed in range(10)) <= 2
    assert len(sentences_behind(sample.train, "Famous", "works_for")) == 32


def test_cues_are_told_from_names_of_the_relation_and_from_idle_words():
    found = find_cues(VICTIM, DATA, Cues()).set_index("word")
    assert found.pull.to_dict() == pytest.approx(
        {"oddly": 3, "married": 3, "slightly": 0.6, "saw": 0}
    )
    assert found.kind.to_dict() == {
        "oddly": "spurious",
        "married": "names the relation",
        "slightly": "undecided",
        "saw": "no pull",
    }
    assert set(found.index[found.cue]) == {"oddly", "slightly"}


@pytest.mark.parametrize(
    ("word", "label", "expected"),
    [
        ("founder", "org:founded_by", True),
        ("established", "founded_by", True),
        ("caused", "Cause-Effect(e1,e2)", True),
        ("children", "child_of", True),
        ("born", "bornIn", True),
        ("by", "founded_by", False),
        ("quickly", "founded_by", False),
    ],
)
def test_names_relation(word, label, expected):
    assert names_relation(word, label) == expected


def test_a_cause_is_a_word_whose_return_undoes_the_flip():
    cases = [
        ({1: "Oddly"}, "cue"),
        ({1: "zebra"}, "unseen word"),
        ({1: "slightly", 2: "okapi"}, "both"),
        ({1: "married"}, "neither"),
        ({1: "oddly", 2: "emu"}, "cue"),
        ({1: "slightly", 2: "zebra"}, "unseen word"),
        ({1: "oddly", 2: "zebra"}, "neither"),
    ]
    successes = [success(sentence("then saw there"), changes) for changes, _ in cases]
    cues = find_cues(VICTIM, DATA, Cues())
    causes = find_causes(VICTIM, successes, cues, vocabulary_of(DATA.train))
    assert [cause.name for cause in causes] == [name for _, name in cases]
    assert "20 of its 20 training sentences" in causes[0].evidence
    assert "meaning may have changed" in causes[3].evidence


@pytest.mark.parametrize("train", [[], DATA.train[:1], [sentence("")] * 5, DATA.train[20:]])
def test_no_associations_give_no_cues(train):
    cues = find_cues(VICTIM, replace(DATA, train=train), Cues())
    assert cues.empty and list(cues) == list(find_cues(VICTIM, DATA, Cues()))
    [cause] = find_causes(VICTIM, [success(sentence("then saw"), {1: "zebra"})], cues, set())
    assert cause.name == "unseen word"


def test_cues_are_found_without_validation_data():
    found = find_cues(VICTIM, replace(DATA, validation=[]), Cues())
    assert set(found.word[found.cue]) == {"oddly", "slightly"}


def test_no_successes_give_empty_results():
    assert find_causes(VICTIM, [], find_cues(VICTIM, DATA, Cues()), set()) == []
    assert deletion_curves(VICTIM, [], 3) == []
    table = edit_table(single_edits(VICTIM, [], Attack(rules="paper")))
    assert table.empty and contrast(table, "change", "flipped", ["sentence"]).empty


@pytest.mark.parametrize("edits", range(6))
def test_chance_levels_equal_enumeration(edits):
    original, editable = sentence("a B c d e f g"), (1, 2, 4, 5, 7)
    salience = Salience(original, "other", "m", [9, 8, 1, 7, 2, 6, 3, 4, 9])
    draws = [
        success(original, dict.fromkeys(places, "x"), editable)
        for places in combinations(editable, edits)
    ]
    hits = [hits_top(draw, salience) for draw in draws]
    assert hits == [bool({1, 5} & {e.position for e in draw.edits}) for draw in draws]
    assert chance_of_top(draws[0], salience) == pytest.approx(np.mean(hits))
    known = vocabulary_of([Example(("A", "b", "c", "d"))])
    unseen = [any(e.old in "eg" for e in draw.edits) for draw in draws]
    assert unseen_if_clean(draws[0], known) == pytest.approx(np.mean(unseen))


def test_unseen_words_ignore_case():
    found = success(sentence("then saw there"), {1: "ODDLY", 2: "ann", 3: "Emu"})
    assert [edit.new for edit in unseen_edits(found, vocabulary_of(DATA.train))] == ["Emu"]


def test_deletion_curves_follow_the_order():
    example = sentence("oddly saw slightly", "married_to")
    curves = np.array(deletion_curves(VICTIM, [Deletion(example, o) for o in ([1, 2, 3], [3])], 2))
    odds = np.log(curves / (1 - curves))
    assert odds == pytest.approx(np.array([[2.6, -0.4, -0.4], [2.6, 2, 2]]))


def test_substitutes_are_compared_only_at_the_same_position():
    offers = {"roads": ["zebra", "okapi", "then"], "saw": ["zebra"], "met": ["then", "oddly"]}

    def offered(example, slots):
        return [offers.get(slot.word, []) for slot in slots]

    rules = Attack(rules="paper", substitutes=offered, grammar=False)
    table = edit_table(single_edits(VICTIM, [sentence("roads saw"), sentence("there met")], rules))
    assert table.flipped.tolist() == [True, False, False, True, False, True]
    assert table.change[1] == pytest.approx(1 / (1 + np.exp(-0.4)) - 1 / (1 + np.exp(-1)))
    table["unseen"] = table.new.isin(["zebra", "okapi"])
    assert contrast(table, "flipped", "unseen", ["sentence", "position"]).to_dict() == {0: 0.5}


def test_the_spurious_class_catches_planted_cues_that_a_model_learnt_and_nothing_else(sample):
    data, planted = planting.plant(sample, 0)
    cues = planted[planted.role == "cue"]
    learnt = dict(zip(cues.word, cues.label, strict=True))

    def counts(texts):
        votes = [Counter(learnt.get(word) for word in text.split()) for text in texts]
        odds = np.exp([[vote[label] for label in sample.labels] for vote in votes])
        return odds / odds.sum(1, keepdims=True)

    found = find_cues(FunctionModel(counts, sample.labels), data, Cues(carriers=8))
    assert set(found.word[found.kind == "spurious"]) == set(learnt)


def test_a_cue_whose_tie_holds_on_validation_data_is_not_called_spurious():
    found = find_cues(VICTIM, replace(DATA, validation=DATA.train), Cues())
    assert found.cue.any() and "spurious" not in set(found.kind)


def test_planting_adds_only_its_words_and_the_strong_cues_are_associated(sample):
    data, planted = planting.plant(sample, 0)
    assert planting.plant(sample, 0)[0] == data != planting.plant(sample, 1)[0]
    assert data.test == sample.test
    assert Counter(planted.role) == {"cue": 10, "control": 40}
    words = set(planted.word)
    for old, new in zip(sample.train, data.train, strict=True):
        assert [w for w in new.words if w not in words] == list(old.words)
        assert [new.words[a:b] for a, b in new.spans] == [old.words[a:b] for a, b in old.spans]
    found, cues = associations(data.train, Cues()), planted[planted.role == "cue"]
    found = found[found.word.isin(words)]
    assert set(zip(found.word, found.label, strict=True)) == set(
        zip(cues.word, cues.label, strict=True)
    )
    assert sample.negative not in set(cues.label)


@pytest.mark.parametrize("train", [[], [sentence("")], [sentence(" ".join(planting.WORDS))]])
def test_data_that_cannot_be_planted_in_is_reported(train):
    with pytest.raises(RelprobeError, match="plant"):
        planting.plant(replace(DATA, train=train), 0)
