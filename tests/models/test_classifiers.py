"""Classifiers from elsewhere, against Transformers on texts that are written out here."""

import pickle
from dataclasses import replace

import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, trainers

from relprobe import Example, RelprobeError, Training, load, load_dataset, parse, train
from relprobe.models import classifiers
from relprobe.models.encoding import NO_WORD, UNKNOWN, Encoding

NAMES = [f"class {i}" for i in range(12)]
TEXTS = ["A fine film, really.", "Holt's press (her first) closed.", "No.", "A dull book, really."]
SENTENCE = replace(
    parse("The poet <e2>Mira Holt</e2> began <e1>Tarn Press</e1>, a firm."),
    head_type="SMALL_ORG",
    tail_type="PERSON",
)
BRACKETS = ["[E1]", "[/E1]", "[E2]", "[/E2]"]
SIZES = {
    "xlnet": {"d_model": 32, "n_layer": 1, "n_head": 4, "d_inner": 64, "d_head": 8},
    "longformer": {"attention_window": 8},
    "deberta-v2": {"position_biased_input": False, "pooler_hidden_size": 32},
    "gpt2": {"pad_token_id": None},
}


def classifier(encoder, folder, family="bert", names=NAMES, added=(), tokenizer=None, **changes):
    torch.manual_seed(0)
    tokenizer = tokenizer or transformers.AutoTokenizer.from_pretrained(encoder)
    tokenizer.add_tokens(list(added))
    if family not in ("bert", "xlnet"):
        tokenizer.init_kwargs["model_input_names"] = ["input_ids", "attention_mask"]
        tokenizer.model_input_names = ["input_ids", "attention_mask"]
    fields = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 4}
    fields |= {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    fields |= {"id2label": dict(enumerate(names)), "initializer_range": 0.2}
    fields |= {"intermediate_size": 64} | SIZES.get(family, {}) | changes
    config = transformers.AutoConfig.for_model(family, **fields)
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    return lambda *texts: network(**tokenizer(*texts, return_tensors="pt")).logits.detach()


@pytest.mark.parametrize(
    ("family", "words", "baseline"),
    [
        ("bert", "tiny_bert", "zero"),
        ("roberta", "tiny_roberta", "zero"),
        ("xlm-roberta", "tiny_roberta", "zero"),
        ("gpt2", "tiny_roberta", "zero"),
        ("longformer", "tiny_roberta", "zero"),
        ("xlnet", "tiny_bert", "mask"),
        ("deberta-v2", "tiny_bert", "mask"),
        ("modernbert", "tiny_roberta", "mask"),
        ("llama", "tiny_roberta", "mask"),
    ],
)
def test_each_family_answers_as_in_transformers(family, words, baseline, tmp_path, request):
    own = classifier(request.getfixturevalue(words), tmp_path, family)
    model = load(tmp_path)
    assert (model.labels, model.baseline) == (NAMES, baseline)
    assert model.encode.limit >= 510
    expected = torch.cat([own(text) for text in TEXTS])
    torch.testing.assert_close(model.logits(TEXTS), expected, atol=1e-4, rtol=0)


def test_a_tokenizer_that_marks_the_start_and_has_no_unknown_token(tmp_path):
    pieces = Tokenizer(models.BPE())
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    pieces.normalizer = normalizers.Sequence(steps)
    words = " ".join([*TEXTS, "it is a book she wrote in the town"]).split()
    pieces.train_from_iterator(words, trainers.BpeTrainer(vocab_size=60, show_progress=False))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces)
    assert Encoding(tokenizer, 99)(parse(TEXTS[1])).ids == tokenizer(TEXTS[1]).input_ids
    own = classifier(None, tmp_path, "llama", tokenizer=tokenizer)
    hidden = Example(("A", UNKNOWN, "film"))
    torch.testing.assert_close(load(tmp_path).logits([hidden]), own("A film"), atol=1e-4, rtol=0)
    assert Encoding(tokenizer, 99)(hidden).ids == tokenizer("A film").input_ids


FORMS = [
    ("plain", ["The poet Mira Holt began Tarn Press, a firm."]),
    ("tags", ["The poet <e2>Mira Holt</e2> began <e1>Tarn Press</e1>, a firm."]),
    ("brackets", ["The poet [E2] Mira Holt [/E2] began [E1] Tarn Press [/E1] , a firm ."]),
    (
        "typed-punctuation",
        ["The poet # ^ person ^ Mira Holt # began @ * small org * Tarn Press @ , a firm ."],
    ),
    ("typed-masks", ["The poet OBJ-PERSON began SUBJ-SMALL_ORG , a firm ."]),
    (
        {"pair": "{head} and {tail} ({tail_type})"},
        ["The poet Mira Holt began Tarn Press, a firm.", "Tarn Press and Mira Holt (PERSON)"],
    ),
]


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2"])
def test_each_template_gives_the_logits_of_its_text(family, tmp_path, request):
    words = request.getfixturevalue("tiny_bert" if family == "bert" else "tiny_roberta")
    own = classifier(words, tmp_path, family, added=BRACKETS)
    longer = replace(SENTENCE, words=(*SENTENCE.words, "Yes"))
    for template, texts in FORMS:
        model = pickle.loads(pickle.dumps(load(tmp_path, template=template)))
        assert family == "bert" or model.encode.texts(SENTENCE) == texts
        found = model.logits([SENTENCE, longer])[:1]
        torch.testing.assert_close(found, own(*texts), atol=1e-4, rtol=0)
        pieces = model.encode(SENTENCE)
        began = [i for i, word in zip(pieces.ids, pieces.words, strict=True) if word == 4]
        assert model.encode.tokenizer.decode(began).strip() == "began"


@pytest.mark.parametrize(
    ("added", "text"),
    [
        (BRACKETS, FORMS[2][1][0]),
        (["<e1>", "</e1>", "<e2>", "</e2>"], FORMS[1][1][0]),
        (["SUBJ-SMALL_ORG", "OBJ-PERSON", "OBJ-CITY"], FORMS[4][1][0]),
    ],
)
def test_added_tokens_tell_the_template(tiny_bert, tmp_path, added, text):
    own = classifier(tiny_bert, tmp_path, added=added)
    torch.testing.assert_close(load(tmp_path).logits([SENTENCE]), own(text), atol=1e-4, rtol=0)


@pytest.mark.parametrize("template", [None, "tags"])
def test_tokens_are_not_joined_into_other_pieces(tiny_bert, tmp_path, template):
    own = classifier(tiny_bert, tmp_path, added=["<e1>", "</e1>", "<e2>", "</e2>"])
    split = Example(("Holt", "did", "n't", "sell", "Tarn"), (0, 1), (4, 5))
    model = load(tmp_path, template=template)
    for one, words in (model, "did n't"), (classifiers.respaced(model), "didn't"):
        expected = own(f"<e1>Holt</e1> {words} sell <e2>Tarn</e2>")
        torch.testing.assert_close(one.logits([split]), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("family", "added"),
    [("bert", []), ("bert", BRACKETS[::2]), ("bert", [*BRACKETS, "[CITY]"]), ("roberta", BRACKETS)],
)
def test_a_form_in_doubt_is_asked_for(family, added, tmp_path, request):
    classifier(request.getfixturevalue(f"tiny_{family}"), tmp_path, family, added=added)
    with pytest.raises(RelprobeError, match="Set --template"):
        load(tmp_path).predict(SENTENCE)


def test_a_template_keeps_its_markers_in_an_over_long_sentence(tiny_bert, tmp_path):
    classifier(tiny_bert, tmp_path, added=BRACKETS, max_position_embeddings=16)
    pieces = load(tmp_path).encode(Example(("the",) * 900, (100, 101), (800, 801)))
    assert len(pieces.ids) == 16
    assert set(pieces.words) == {NO_WORD, *range(98, 103), *range(798, 803)}


@pytest.mark.parametrize(
    ("template", "sentence", "message"),
    [
        ("braces", SENTENCE, "no template 'braces'"),
        ({"head": "{nam}"}, SENTENCE, "head can hold"),
        ({"text": "{head}"}, SENTENCE, "must hold {sentence}"),
        ({"haed": "{name}"}, SENTENCE, "haed"),
        ("typed-masks", replace(SENTENCE, tail_type=""), "the tail has none"),
        ("tags", "No entities.", "needs two entities"),
    ],
)
def test_a_template_that_cannot_be_used_says_why(tiny_bert, tmp_path, template, sentence, message):
    classifier(tiny_bert, tmp_path)
    with pytest.raises(RelprobeError, match=message):
        load(tmp_path, template=template).predict(sentence)


@pytest.mark.parametrize(
    ("family", "fields", "message"),
    [
        ("bart", {}, r"encoder-decoder \(bart\)"),
        ("t5", {}, r"encoder-decoder \(t5\)"),
        ("bert", {"problem_type": "multi_label_classification"}, "multi-label"),
    ],
)
def test_what_cannot_be_run_is_refused_from_its_config_alone(tmp_path, family, fields, message):
    transformers.AutoConfig.for_model(family, **fields).save_pretrained(tmp_path)
    with pytest.raises(RelprobeError, match=message):
        load(tmp_path)


def test_a_family_that_would_answer_otherwise_is_refused(tiny_roberta, tmp_path, monkeypatch):
    classifier(tiny_roberta, tmp_path, "llama")
    monkeypatch.setattr(classifiers, "IGNORE_PADDING", {"llama"})
    with pytest.raises(RelprobeError, match="llama model, whose own logits"):
        load(tmp_path)


def test_training_refuses_a_decoder_and_an_encoder_decoder(tiny_roberta, tmp_path):
    classifier(tiny_roberta, tmp_path / "gpt2", "gpt2")
    transformers.T5Config().save_pretrained(tmp_path / "t5")
    for family in "gpt2", "t5":
        with pytest.raises(RelprobeError, match=rf"decoder \({family}\)"):
            train(load_dataset("sample", limit=20), Training(encoder=str(tmp_path / family)))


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
