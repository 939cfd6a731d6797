import json
import math
import socket
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from relprobe import Attack, Example, FunctionModel, RelprobeError, attack, parse
from relprobe.attacks import bridge, engine, gradients
from relprobe.attacks.attempt import Attempt
from relprobe.attacks.meaning import sentence_encoder
from relprobe.attacks.problem import Goal
from relprobe.attacks.recipes import RECIPES
from relprobe.attacks.rules import allowed_edits

FREE = Attack(rules="paper", substitutes="wordnet", similarity=0, screening=False, budget=150)
BLACK_BOX = [name for name, recipe in RECIPES.items() if not recipe.white_box]


def rules(**changes):
    return FREE.model_copy(update=changes)


def options(example):
    return allowed_edits(example, FREE)[0].options


@pytest.fixture(scope="module")
def examples(model, sample):
    """Sentences that the model gets right, by a wide or a narrow margin, in three cases."""
    p = model.probabilities(sample.test)
    right = [i for i, e in enumerate(sample.test) if model.labels[p[i].argmax()] == e.label]
    right = [i for i in right if options(sample.test[i])]
    right.sort(key=lambda i: p[i].max())
    cases = [str, str, str.upper, str.title] * 6
    return [
        replace(sample.test[i], words=tuple(map(case, sample.test[i].words)))
        for i, case in zip(right[:32:2] + right[-8:], cases, strict=True)
    ]


@pytest.fixture(params=RECIPES)
def recipe(request):
    return request.param


def test_a_success_is_a_valid_edit_that_fools_the_model_again(model, examples, recipe):
    attempts = attack(model, examples, recipe, rules(screening=True, max_edits=0.15))
    assert [a.original for a in attempts] == examples
    assert any(a.success for a in attempts)
    for a in attempts:
        record = json.loads(json.dumps(a.to_record()))
        assert Attempt.from_record(record) == a
        again = model.predict(Example.from_record(record))
        assert again.label == a.prediction
        assert again.probabilities[a.original.label] == pytest.approx(a.gold_after, abs=1e-5)
        assert a.success == (a.prediction != a.original.label)
        assert replace(a.final, words=a.original.words) == a.original
        assert len(a.edits) <= math.ceil(0.15 * len(a.original.words))
        for position, old, new in a.edits:
            assert position in set(a.original.context) & set(a.editable)
            if new.isascii():
                assert (old.isupper(), old.istitle()) == (new.isupper(), new.istitle())


@pytest.mark.parametrize("budget", [1, 4, 15])
def test_the_budget_covers_the_victims_real_work(model, examples, recipe, budget):
    passes = []
    hook = model.network.register_forward_pre_hook(lambda _, args: passes.extend(args[1].lengths))
    try:
        attempts = attack(model, examples[:8], recipe, rules(budget=budget))
    finally:
        hook.remove()
    assert len(passes) == sum(a.queries for a in attempts)
    assert max(a.queries for a in attempts) <= budget
    if budget == 1:
        assert {a.outcome for a in attempts if a.candidates} == {"budget"}


def test_results_do_not_depend_on_the_batch(model, examples, recipe, monkeypatch):
    def results(batch):
        attempts = attack(model, batch, recipe, rules(budget=60))
        return {a.original: (a.final, a.outcome, a.queries) for a in attempts}

    together = results(examples[:10])
    monkeypatch.setattr(engine, "POOL", 40)
    assert results(examples[:10][::-1]) == together


def test_similarity_is_measured_against_the_original(model, examples, recipe, tiny_bert):
    loose = rules(similarity=0.01, sentence_encoder=str(tiny_bert), max_edits=1)
    reached = [a.similarity for a in attack(model, examples, recipe, loose) if a.edits]
    least = min(0.97, max(reached) - 1e-4)  # so that some edit is known to pass
    settings = loose.model_copy(update={"similarity": least})
    attempts = [a for a in attack(model, examples, recipe, settings) if a.edits]
    assert attempts
    for a in attempts:
        old, new = sentence_encoder(str(tiny_bert))([a.original, a.final])
        assert a.similarity == pytest.approx(old @ new, abs=1e-5)
        assert a.similarity >= least
    strict = settings.model_copy(update={"similarity": 1, "budget": 40})
    assert not any(a.edits for a in attack(model, examples[:4], recipe, strict))


def test_a_targeted_attack_wins_only_at_its_target(model, examples, recipe):
    seconds = Counter(list(model.predict(e).probabilities)[1] for e in examples[:16])
    [(target, _)] = seconds.most_common(1)
    attempts = attack(model, examples[:16], recipe, rules(target=target))
    assert any(a.success for a in attempts) or recipe == "openattack-deepwordbug"
    for a in attempts:
        assert (a.outcome == "skipped") == (a.original.label == target)
        assert a.success == (model.predict(a.final).label == target != a.original.label)


def test_wrong_sentences_are_skipped_and_unlabelled_ones_take_the_prediction(model, examples):
    other = next(label for label in model.labels if label != examples[0].label)
    given = [replace(examples[0], label=other), replace(examples[1], label="")]
    wrong, unlabelled = attack(model, given, "pwws", FREE)
    assert (wrong.outcome, wrong.queries, wrong.edits) == ("skipped", 1, [])
    assert unlabelled.original == examples[1]
    assert attack(model, [], "pwws", FREE) == []


def test_unknown_names_are_refused(model, examples):
    with pytest.raises(RelprobeError, match="Unknown attack 'pws'.*pwws"):
        attack(model, examples, "pws", FREE)
    with pytest.raises(RelprobeError, match="no label 'x'"):
        attack(model, examples, "pwws", rules(target="x"))


def bag(**weights):
    """Label `a` leads by one logit, less the weights of the words that are present."""

    def function(texts):
        z = np.array([sum(weights.get(w, 0) for w in text.split()) - 1.0 for text in texts])
        return np.stack([1 / (1 + np.exp(z)), 1 / (1 + np.exp(-z))], 1)

    return FunctionModel(function, "ab")


@pytest.mark.parametrize("recipe", [name for name in BLACK_BOX if "deepwordbug" not in name])
def test_a_word_is_protected_by_its_position_not_its_spelling(recipe):
    example = parse("<e1>The huge Mill</e1> is huge , said <e2>one huge fan</e2>", "a")
    [found] = attack(bag(vast=2), [example], recipe, FREE)
    assert found.success and (4, "huge", "vast") in found.edits
    assert {edit.position for edit in found.edits} <= {4, 6}


@pytest.mark.parametrize("recipe", ["textfooler", "random", "least-salient"])
def test_swaps_that_do_not_help_are_not_kept(recipe):
    example = parse("the famous firm quickly bought the huge house", "a")
    [found] = attack(bag(vast=0.6, rapidly=0.6), [example], recipe, FREE)
    assert found.success and [edit.new for edit in found.edits] == ["rapidly", "vast"]


@pytest.mark.parametrize(("recipe", "new"), [("textfooler", "vast"), ("least-salient", "rapidly")])
def test_importance_orders_the_words(recipe, new):
    victim = bag(huge=-1, quickly=0.5, vast=3, rapidly=3)
    [found] = attack(victim, [parse("quickly , it was huge", "a")], recipe, FREE)
    assert [edit.new for edit in found.edits] == [new]


def test_no_candidates_at_all_is_an_error():
    with pytest.raises(RelprobeError, match="tested nothing"):
        attack(bag(), [parse("<e1>huge</e1> ist zxqv der <e2>house</e2>", "a")], "pwws", FREE)


def test_guided_leaves_no_needless_edit(model, sample):
    won = [a for a in attack(model, sample.test, "guided", rules(max_edits=1)) if a.success]
    assert any(len(a.edits) > 1 for a in won)
    for a in won:
        undone = [a.final.swap(edit.position, edit.old) for edit in a.edits]
        assert set(model.classify(undone)) == {a.original.label}


def test_guided_keeps_a_success_that_it_cannot_afford_to_simplify(model, sample, monkeypatch):
    monkeypatch.setattr(gradients, "WIDE", 0)  # or the undone sentences are known already
    attempts = attack(model, sample.test, "guided", FREE)
    won = [a for a in attempts if a.success and len(a.edits) == 2]
    short = [attack(model, [a.original], "guided", rules(budget=a.queries - 1))[0] for a in won]
    assert any(a.success for a in short)
    assert all(a.queries < full.queries for a, full in zip(short, won, strict=True))


@pytest.mark.parametrize("target", [None, "no_relation"])
def test_pwws_makes_the_edits_of_openattacks(model, sample, target):
    settings = rules(max_edits=1, budget=1000, target=target)
    tried = [a for a in attack(model, sample.test[:60], "pwws", settings) if a.candidates]
    assert sum(a.success for a in tried) > 2
    for a in tried:
        words = bridge.Translator(a.original, options(a.original), range(len(a.original.words)))
        attacker = bridge.open_attack().attackers.PWWSAttacker(
            tokenizer=words, substitute=words, token_unk="[UNK]", filter_words=[]
        )
        goal = Goal(model.index(target or a.original.label), target is not None)
        theirs = bridge.run_attacker(attacker, words, goal, model.probabilities)
        assert theirs == (a.final if a.success else a.original)


@pytest.mark.parametrize("recipe", [name for name in RECIPES if name.startswith("openattack")])
def test_the_bridge_leaves_no_trace(model, examples, recipe, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a download was tried"))
    np.random.seed(0)
    expected = np.random.normal(size=4).tolist()
    np.random.seed(0)
    first = np.random.normal()  # leaves the second of a pair waiting in the generator
    attack(model, examples[:4], recipe, rules(budget=20))
    assert [first, *np.random.normal(size=3)] == expected
    assert not list(tmp_path.iterdir())
