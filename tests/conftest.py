"""Tiny models built from the sample corpus, so that no test downloads one."""

import re
import string
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from io import BytesIO

import pytest

from relprobe.data import load_dataset

SIZE = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 64,
    "initializer_range": 0.1,
}


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """An empty cache folder for each test."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("RELPROBE_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def sample():
    return load_dataset("sample")


def save_encoder(folder, config, tokenizer):
    import torch
    from transformers import AutoModel

    torch.manual_seed(0)
    encoder = AutoModel.from_config(config)
    for table in encoder.embeddings.position_embeddings, encoder.embeddings.token_type_embeddings:
        table.weight.data *= 0.2  # so that words outweigh their places, as after pre-training
    encoder.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory, sample):
    """An untrained encoder's folder. All but 700 common words have several pieces."""
    from transformers import BertConfig, BertTokenizer

    words = [w.lower() for e in sample.train for w in e.words if w.isascii() and w.isalpha()]
    parts = Counter(word[i : i + 3] for word in words for i in range(len(word) - 1))
    letters = [*string.ascii_lowercase, *string.digits, *(p for p, _ in parts.most_common(500))]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *letters]
    pieces += [f"##{part}" for part in letters] + [w for w, _ in Counter(words).most_common(700)]
    vocabulary = {piece: i for i, piece in enumerate(dict.fromkeys(pieces))}
    return save_encoder(
        tmp_path_factory.mktemp("tiny-bert"),
        BertConfig(vocab_size=len(vocabulary), **SIZE),
        BertTokenizer(vocab=vocabulary, model_max_length=512),
    )


@pytest.fixture(scope="session")
def tiny_roberta(tmp_path_factory, sample):
    """An untrained encoder's folder, with byte-level pieces."""
    from transformers import RobertaConfig, RobertaTokenizer

    special = {"<s>": 0, "<pad>": 1, "</s>": 2, "<unk>": 3, "<mask>": 4}
    blank = RobertaTokenizer(vocab=special, merges=[], model_max_length=512)
    texts = [example.text for example in sample.train]
    tokenizer = blank.train_new_from_iterator(texts, 1500, show_progress=False)
    config = RobertaConfig(
        vocab_size=len(tokenizer), max_position_embeddings=514, type_vocab_size=1, **SIZE
    )
    return save_encoder(tmp_path_factory.mktemp("tiny-roberta"), config, tokenizer)


@pytest.fixture(scope="session")
def tiny_judge(tmp_path_factory, tiny_bert):
    """An untrained masked language model's folder. Each piece gets a log-probability near -7."""
    import torch
    from transformers import AutoModelForMaskedLM, AutoTokenizer

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("tiny-judge")
    AutoModelForMaskedLM.from_pretrained(tiny_bert).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def model(tiny_bert, sample):
    """`tiny_bert`, trained on the sample. It is shared, so leave it as it is.

    A random encoder cannot carry over to the test split's new wordings, so it learns all splits.
    """
    from relprobe import Training, train

    every = sample.train + sample.validation + sample.test
    data = replace(sample, train=every, validation=every[::9])
    return train(data, Training(encoder=str(tiny_bert), epochs=14, learning_rate=4e-3))[0]


@pytest.fixture(scope="session")
def tiny_pipeline(tiny_bert):
    """The least `pipeline` settings that still run every stage."""
    fitting = {"encoder": str(tiny_bert), "epochs": 1, "learning_rate": 1e-3}
    replica = {"folds": 2, "tagger_epochs": 1, "most_triples": 8, "language_model": None}
    return {
        "source": "sample",
        "relprobe": {"reader": fitting, "parsers": fitting, "folds": 2, "stacker_epochs": 1},
        "itnlp": fitting | replica | {"most_sentences": 8, "steps": 1},
        "ablations": {"sentences": 4, "triples": 2, "papers": 1, "attacked": 4},
    }


@pytest.fixture
def execute(tmp_path, monkeypatch):
    """Run real chapters in this process, with some parameters set. Gives each one's page."""
    import nbformat
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.capture import capture_output
    from PIL import Image

    from relprobe import paths
    from relprobe.runs import chapters

    shell = InteractiveShell.instance()
    Image.new("RGB", (1, 1)).save(dot := BytesIO(), "PNG")  # drawing a chart takes seconds
    monkeypatch.setattr("vl_convert.vegalite_to_png", lambda *_, **__: dot.getvalue())

    def run(*only, **parameters):
        pages = []
        for chapter in [c for name in only for c in chapters.find(name)] or chapters.listed()[:-1]:
            shell.reset()
            with capture_output() as captured, suppress(SystemExit):  # an early end
                for cell in nbformat.read(paths.root() / chapter, 4).cells:
                    if cell.cell_type == "code":
                        shell.run_cell(cell.source).raise_error()
                    if "parameters" in cell.metadata.get("tags", []):
                        shell.user_ns.update({"out": tmp_path / "run"} | parameters)
            assert "Error" not in captured.stdout + captured.stderr
            kinds = "text/markdown", "text/html"
            page = " ".join(o.data.get(k, "") for o in captured.outputs for k in kinds)
            pages.append(re.sub("(?s)```python.*?```", "", page))
        return pages

    yield run
    shell.reset()
    InteractiveShell.clear_instance()
