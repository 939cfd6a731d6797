"""What a repair learns from, and what it is judged on."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pydantic import ValidationError
from torch.nn import functional as F

from relprobe import Attack, FunctionModel, Training, attack, train
from relprobe.attacks.behaviour import CLAUSES, NEUTRAL, OTHERS
from relprobe.data.variants import names
from relprobe.models.batch import Batch
from relprobe.repairs.families import frozen_variants, outcomes, reserved
from relprobe.repairs.methods import REWORDINGS, augmented, copies_of, training_of
from relprobe.repairs.settings import Repair, baseline_of
from relprobe.training.losses import CONSISTENCY, Variant, classification_loss, consistency_loss


@pytest.fixture(scope="module")
def rules(tiny_judge):
    return Attack(judge=str(tiny_judge), fit=-12, similarity=0)


@pytest.fixture(scope="module")
def frozen(sample, rules):
    return frozen_variants(sample.test[:40], sample, rules)


def test_nothing_that_tests_is_learnt(sample, model, rules, frozen):
    data = replace(sample, train=sample.train[::8])
    pairs = zip(sample.test, frozen["synonyms"], strict=False)
    tested = {edit.new for one, some in pairs for v in some for edit in one.edits_to(v)}
    assert tested and all(map(reserved, tested))
    for kind in REWORDINGS:
        copies = zip(data.train, copies_of(kind, data, model, rules, 1, 2), strict=True)
        learnt = {edit.new for one, some in copies for v in some for edit in one.edits_to(v)}
        assert learnt and not any(map(reserved, learnt))

    variants = [v for _, v in augmented("names+distractors", sample, None, [], 2, 0)]
    pairs = zip(sample.test, frozen["names"], strict=False)
    new = {name for one, some in pairs for v in some for name in set(names(v)) - set(names(one))}
    assert new and not new & {name for variant in variants for name in names(variant)}
    text = " ".join(variant.text for variant in variants)
    assert not any(added.rstrip(".") in text for added in CLAUSES + NEUTRAL + OTHERS)


def test_a_word_is_reserved_in_all_its_forms():
    for forms in ("start", "Started", "starts"), ("firm", "firms"), ("create", "creating"):
        assert len(set(map(reserved, forms))) == 1


def test_frozen_synonyms_break_what_the_exhaustive_attack_breaks(sample, model, rules, monkeypatch):
    monkeypatch.setattr("relprobe.repairs.families.reserved", lambda word: True)
    sentences = sample.test[:80]
    found = outcomes(model, sentences, frozen_variants(sentences, sample, rules, 1), rules)
    attempts = attack(model, sentences, "exhaustive", rules)
    assert found.synonyms.any() and list(found.synonyms) == [a.success for a in attempts]


def test_outcomes_of_a_model_that_fails_on_long_text_only(sample, frozen):
    sentences = sample.test[:40]
    label, longest = sentences[0].label, max(len(s.marked.split()) for s in sentences)
    other = next(y for y in sample.labels if y != label)

    def answer(texts):
        return [{label if len(text.split()) <= longest + 3 else other: 1} for text in texts]

    found = outcomes(FunctionModel(answer, sample.labels), sentences, frozen, Attack())
    assert (
        list(found.right) == list(found["names swapped"]) == [s.label == label for s in sentences]
    )
    grown = [any(len(v.words) > longest + 3 for v in some) for some in frozen["distractors"]]
    assert found.distractors.any() and list(found.distractors) == list(
        found.right & np.array(grown)
    )
    assert not found.synonyms.any() and not found.spelling.any()
    assert list(found.survives) == list(found.right & ~found.distractors)


def test_the_consistency_loss_is_torchs_divergence_both_ways(sample, model):
    source, variant, alone = sample.test[:3]
    network, batch = model.network, Batch.of([*map(model.encode, [alone, variant])], "cpu")
    targets = [Variant(0, None), Variant(1, model.encode(source))]
    loss, _ = consistency_loss(network, classification_loss)(
        network.embed(batch.ids), batch, targets
    )
    p, q, r = model.logits([source, variant, alone]).log_softmax(1)
    both = sum(F.kl_div(a, b, reduction="sum", log_target=True) for a, b in [(p, q), (q, p)])
    assert torch.allclose(loss, torch.stack([-r[0], -q[1] + CONSISTENCY * both / 2]), atol=1e-4)


def test_training_further_leaves_the_given_model_as_it_was(sample, model):
    data, was = replace(sample, train=sample.train[::8]), model.logits(sample.test)
    further, _ = train(data, Training(epochs=1, learning_rate=1e-6), start=model)
    assert torch.equal(model.logits(sample.test), was)
    assert 0 < (further.logits(sample.test) - was).abs().max() < 0.1


def test_an_ensemble_teaches_its_members_mean(sample, model, tiny_bert, monkeypatch):
    seen = []
    monkeypatch.setattr("relprobe.training.relations.with_extra", lambda own, *_: seen.append(own))
    monkeypatch.setattr("relprobe.training.relations.fit", lambda *_: [])
    data = replace(sample, train=sample.train[::8])
    settings = Training(encoder=str(tiny_bert), epochs=1, precision="full")
    other, _ = train(data, settings)
    train(data, settings, teacher=[model, other])
    mean = sum((one.logits(data.train) / 4).softmax(1) for one in (model, other)) / 2
    assert np.allclose([instance.target for instance in seen[-1]], mean, atol=1e-5)


def test_a_teachers_gain_is_not_credited_to_the_repair():
    plan, method = Repair(), "names+distillation+fgm+longer"
    repaired, base = (training_of(m, Training(), plan) for m in (method, baseline_of(method)))
    assert repaired.teacher == base.teacher == plan.teacher
    assert (repaired.regime, repaired.epochs, base.regime, base.epochs) == ("fgm", 8, "natural", 4)


@pytest.mark.parametrize(
    ("method", "cause"),
    [("nams", "'nams' is no repair"), ("fgm+fat", "only one"), ("consistency", "needs variants")],
)
def test_a_mistaken_method_is_named(method, cause):
    with pytest.raises(ValidationError, match=cause):
        Repair(methods=[method])
