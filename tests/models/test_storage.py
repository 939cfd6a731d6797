import json
import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from relprobe import RelprobeError, Training, load, load_dataset, parse, save, train
from relprobe.models.pretrained import pretrained

NAMES = [f"class {i}" for i in range(12)]


@pytest.fixture
def saved(model, tmp_path):
    save(model, tmp_path / "model")
    return tmp_path / "model"


def classifier(encoder, folder, family="bert", names=NAMES):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    config = transformers.AutoConfig.for_model(
        family,
        **{"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4},
        **{"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id},
        **{"id2label": dict(enumerate(names)), "initializer_range": 0.2, "intermediate_size": 64},
    )
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, tokenizer


def test_a_reloaded_model_answers_the_same(model, saved, sample):
    again = load(saved)
    assert again.labels == model.labels
    assert torch.equal(again.logits(sample.test), model.logits(sample.test))
    assert {file.suffix for file in saved.iterdir()} <= {".json", ".safetensors", ".txt"}


@pytest.mark.parametrize("head", ["cls", "prompt"])
def test_a_roberta_with_another_head_reloads(tiny_roberta, tmp_path, head):
    data = load_dataset("sample", limit=20)
    model, _ = train(data, Training(encoder=str(tiny_roberta), head=head, epochs=1))
    save(model, tmp_path)
    assert torch.equal(load(tmp_path).logits(data.test), model.logits(data.test))


def test_saving_overwrites_nothing(model, saved):
    for taken in saved, saved / "config.json":
        with pytest.raises(RelprobeError, match="new folder"):
            save(model, taken)


def test_a_newer_format_is_refused(saved):
    card = json.loads((saved / "relprobe.json").read_text())
    (saved / "relprobe.json").write_text(json.dumps(card | {"format": 99}))
    with pytest.raises(RelprobeError, match="newer relprobe"):
        load(saved)


@pytest.mark.parametrize(
    "name", ["relprobe.json", "head.safetensors", "model.safetensors", "tokenizer.json"]
)
def test_a_file_cut_short_is_reported(saved, name):
    (saved / name).write_bytes((saved / name).read_bytes()[:40])
    with pytest.raises(RelprobeError, match=saved.name):
        load(saved)


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2"])
def test_a_hugging_face_classifier_answers_as_in_transformers(family, tiny_bert, tmp_path, sample):
    network, tokenizer = classifier(tiny_bert, tmp_path, family)
    model, examples = load(tmp_path), sample.test[:12]
    ids = [tokenizer(example.text, return_tensors="pt")["input_ids"] for example in examples]
    expected = torch.cat([network(row).logits for row in ids])
    assert model.labels == NAMES
    torch.testing.assert_close(model.logits(examples), expected, atol=1e-4, rtol=0)


def test_labels_rename_the_outputs(tiny_bert, tmp_path):
    classifier(tiny_bert, tmp_path, names=["0", "1"])
    before = load(tmp_path).predict(parse("A fine film.")).probabilities
    after = load(tmp_path, ["bad", "good"]).predict(parse("A fine film.")).probabilities
    assert after == {"bad": before["0"], "good": before["1"]}
    for wrong in ["bad"], ["bad", "bad"]:
        with pytest.raises(RelprobeError, match="2 outputs"):
            load(tmp_path, wrong)


def test_a_regression_model_is_refused(tiny_bert, tmp_path):
    classifier(tiny_bert, tmp_path, names=["score"])
    with pytest.raises(RelprobeError, match="one output"):
        load(tmp_path)


def test_a_headless_checkpoint_is_refused(tiny_bert):
    with pytest.raises(RelprobeError, match="no trained head.*classifier.weight"):
        load(tiny_bert)


@pytest.fixture
def copy(tiny_bert, tmp_path):
    return shutil.copytree(tiny_bert, tmp_path / "copy")


def test_pickled_weights_are_refused(copy):
    torch.save(load_file(copy / "model.safetensors"), copy / "pytorch_model.bin")
    (copy / "model.safetensors").unlink()
    with pytest.raises(RelprobeError, match="safetensors"):
        pretrained(copy)


def test_a_folder_without_its_tokenizer_is_refused(copy):
    for file in [*copy.glob("tokenizer*"), *copy.glob("vocab*")]:
        file.unlink()
    with pytest.raises(RelprobeError, match="tokenizer"):
        pretrained(copy)


def test_an_encoder_may_lack_its_pooler_but_no_layer(copy):
    weights = {k: v.clone() for k, v in load_file(copy / "model.safetensors").items()}
    save_file({k: v for k, v in weights.items() if "pooler" not in k}, copy / "model.safetensors")
    assert pretrained(copy)[0].config.num_hidden_layers == 2
    save_file({k: v for k, v in weights.items() if ".1." not in k}, copy / "model.safetensors")
    with pytest.raises(RelprobeError, match="lacks.*layer.1"):
        pretrained(copy)
