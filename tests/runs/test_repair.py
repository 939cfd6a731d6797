"""`relprobe repair`, and the records of chapter 6."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import relprobe
from relprobe import Attack, Training
from relprobe.cli import main
from relprobe.data.sources import provided
from relprobe.repairs.settings import Repair
from relprobe.runs.parameters import load_settings
from relprobe.runs.repair import repair_settings
from relprobe.runs.trials import CONSTANTS, Trials
from relprobe.training.distillation import TEMPERATURE


def test_a_saved_model_is_repaired_and_its_page_tells_of_the_saved_one(
    tmp_path, corpus, model, sample, tiny_judge, capfd
):
    relprobe.save(model, tmp_path / "mine")
    test, out = tmp_path / "held.jsonl", tmp_path / "out"
    test.write_text("".join(json.dumps(e.to_record()) + "\n" for e in sample.test[::4]))
    changes = {"attack.judge": tiny_judge, "attack.similarity": 0, "training.epochs": 1}
    command = ["repair", corpus, "--model", tmp_path / "mine", "--test", test, "--out", out]
    command += [word for k, v in changes.items() for word in ("--set", f"{k}={v}")]
    assert main(list(map(str, command))) == 0
    page, folder = capfd.readouterr().out.splitlines()

    def accuracy(one):
        return (
            pd.Series(one.classify(sample.test[::4])).eq([e.label for e in sample.test[::4]]).mean()
        )

    right = pd.read_csv(out / "tables/repaired_shares.csv").set_index("measure").loc["right"]
    repaired = relprobe.load(folder)
    assert (right.before, right.after) == pytest.approx((accuracy(model), accuracy(repaired)))
    assert repaired.checksum() != model.checksum()
    assert page == str(out / "repair.html")
    assert "the model as you gave it" in (out / "repair.html").read_text(encoding="utf-8")


def test_anything_but_a_relprobe_model_is_an_encoder(tiny_bert):
    settings = repair_settings("sample", str(tiny_bert))
    assert settings["model"] is None and settings["training"]["encoder"] == str(tiny_bert)
    with pytest.raises(relprobe.RelprobeError, match="There is no folder"):
        repair_settings("sample", "./nowhere")


def test_a_record_serves_until_its_settings_change(
    tmp_path, sample, tiny_bert, tiny_judge, monkeypatch
):
    data = replace(sample, train=sample.train[::4])
    training = Training(encoder=str(tiny_bert), epochs=1, learning_rate=4e-3)
    rules = Attack(judge=str(tiny_judge), similarity=0)
    plain = Trials(data, training, rules, Repair(sentences=20, variants=1))
    recorded = replace(plain, records=str(tmp_path))
    expected = plain("names", 0, "test")
    pd.testing.assert_frame_equal(recorded("names", 0, "test"), expected)

    monkeypatch.setattr(Trials, "model", lambda *_: pytest.fail("trained"))
    pd.testing.assert_frame_equal(recorded("names", 0, "test"), expected)
    with pytest.raises(pytest.fail.Exception):
        replace(recorded, data=replace(data, train=data.train[1:]))("names", 0, "test")
    with pytest.raises(pytest.fail.Exception):
        replace(recorded, training=training.model_copy(update={"epochs": 2}))("names", 0, "test")
    monkeypatch.setitem(CONSTANTS, "names", 0.5)
    with pytest.raises(pytest.fail.Exception):
        recorded("names", 0, "test")


def test_a_finished_model_is_asked_to_keep_its_own_answers(sample, model, monkeypatch):
    """Bare labels would wash out what a distilled model has from its teacher."""
    seen = []
    monkeypatch.setattr("relprobe.runs.trials.cached", lambda function: function)
    monkeypatch.setattr("relprobe.training.relations.with_extra", lambda *some: seen.extend(some))
    monkeypatch.setattr("relprobe.training.relations.fit", lambda *_: [])
    data, training = replace(sample, train=sample.train[::8]), Training(epochs=1, precision="full")
    Trials(data, training, Attack(), Repair(), start=model).model("distractors", 0)
    own, pool, _ = seen
    answers = (model.logits(data.train) / TEMPERATURE).softmax(1).numpy()
    for sentence, answer, clean, variant in zip(data.train, answers, own, pool, strict=False):
        assert clean.pieces == variant.target.source == model.encode(sentence) != variant.pieces
        assert clean.target.target == pytest.approx(answer, abs=1e-5)
        assert variant.target.target == pytest.approx(answer, abs=1e-5)


def test_the_published_comparison_has_a_record_for_each_of_its_trials(monkeypatch):
    if not provided("wiki80"):
        pytest.skip("RELPROBE_DATA does not hold wiki80")
    monkeypatch.setattr(Trials, "model", lambda *_: pytest.fail("a record is missing or stale"))
    settings, data = load_settings("repair"), relprobe.load_dataset("wiki80")
    training, rules = settings.training[0].narrowed(Training), settings.attack.narrowed(Attack)
    trials = Trials(data, training, rules, settings.repair, settings.records)
    for method in settings.repair.methods:
        assert len(trials(method, 0, "validation")) == len(trials.sentences("validation"))
    for method in "natural", "fat", "combined":
        for seed in range(settings.repair.seeds):
            assert len(trials(method, seed, "test")) == settings.repair.sentences
    sentences, recorded = trials.sentences("test")[:200], trials("combined", 0, "test")[:200]
    said = relprobe.load("wiki80-minilm-robust").classify(sentences)
    right = [label == sentence.label for label, sentence in zip(said, sentences, strict=True)]
    assert (recorded.right == right).mean() >= 0.95  # the record's model, but compressed
