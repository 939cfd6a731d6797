from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file, save_file

from relprobe import Example, RelprobeError, Training, load_dataset, train
from relprobe.training import relations

DATA = load_dataset("sample", limit=24)


@pytest.fixture
def run(tiny_bert):
    def run(checkpoint=None, data=DATA, **changes):
        settings = {"encoder": str(tiny_bert), "epochs": 3, "batch_size": 12} | changes
        model, history = train(data, Training(**settings), checkpoint)
        return model.logits(data.validation).tolist(), [epoch[:-1] for epoch in history]

    return run


@pytest.fixture
def scores(monkeypatch):
    """Sets the validation score of each epoch. Training is interrupted when they run out."""

    def use(*values):
        left = list(values)

        def score(*_):
            if not left:
                raise InterruptedError
            return left.pop(0)

        monkeypatch.setattr(relations, "score", score)

    return use


def test_the_seed_and_the_regime_decide_the_model(run):
    assert run() == run() != run(seed=1)
    results = [run(regime=regime)[0] for regime in ("natural", "fgsm", "fgm", "pgd", "fat")]
    assert len(set(map(str, results))) == 5


@pytest.mark.parametrize("regime", ["natural", "fat"])
@pytest.mark.parametrize("values", [(0.1, 0.2, 0.3), (0.9, 0.2, 0.3)])
def test_interrupted_and_resumed_equals_uninterrupted(run, scores, tmp_path, regime, values):
    scores(*values)
    whole = run(regime=regime)
    for value in values[:-1]:
        scores(value)
        with pytest.raises(InterruptedError):
            run(tmp_path / "checkpoint", regime=regime)
    scores(values[-1])
    assert run(tmp_path / "checkpoint", regime=regime) == whole
    assert run(tmp_path / "checkpoint", regime=regime) == whole


def test_the_epoch_that_validates_best_is_kept(tiny_bert, scores, monkeypatch):
    seen, classify = [], relations.Model.classify

    def watched(model, examples):
        seen.append(model.logits(examples))
        return classify(model, examples)

    monkeypatch.setattr(relations.Model, "classify", watched)
    scores(0.1, 0.9, 0.5)
    model, _ = train(DATA, Training(encoder=str(tiny_bert), epochs=3))
    assert [torch.equal(model.logits(DATA.validation), z) for z in seen] == [False, True, False]


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-100]),
    "overwritten": lambda path: path.write_bytes(path.read_bytes()[:-100] + b"x" * 100),
    "no notes": lambda path: save_file({"x": torch.ones(1)}, path),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_checkpoint_starts_afresh(run, tmp_path, damage):
    whole = run(tmp_path / "checkpoint")
    DAMAGE[damage](tmp_path / "checkpoint")
    assert run(tmp_path / "checkpoint") == whole


def test_a_checkpoint_of_another_shape_starts_afresh(run, tmp_path):
    run(tmp_path / "checkpoint", head="cls")
    assert run(tmp_path / "checkpoint") == run()


def test_selection_never_sees_the_test_split(run):
    assert run(data=replace(DATA, test=None)) == run()
    with pytest.raises(RelprobeError, match="validation"):
        run(data=replace(DATA, validation=[]))


def test_adversarial_training_leaves_the_word_table_as_it_was(tiny_bert):
    model, _ = train(DATA, Training(encoder=str(tiny_bert), epochs=1, regime="fgm"))
    table = load_file(tiny_bert / "model.safetensors")["embeddings.word_embeddings.weight"]
    assert torch.equal(model.network.encoder.get_input_embeddings().weight.cpu(), table)


def test_text_without_entities_is_classified(tiny_bert):
    rows = [Example(("it", "was", word), label=word) for word in ("good", "bad")]
    data = replace(DATA, train=rows * 16, validation=rows, negative=None, measure="accuracy")
    settings = Training(encoder=str(tiny_bert), batch_size=4, learning_rate=3e-3, regime="fat")
    model, _ = train(data, settings)
    assert model.network.head == "cls"
    assert model.classify(rows) == ["good", "bad"]


def test_one_label_and_divergence_are_reported(run):
    with pytest.raises(RelprobeError, match="one label"):
        run(data=replace(DATA, train=DATA.train[:1]))
    with pytest.raises(RelprobeError, match="diverged"):
        run(learning_rate=1e20)
