"""The embedded corpus keeps the properties that the chapters rely on."""

import csv
import re
from collections import Counter
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[2] / "lib" / "relprobe" / "data" / "sample"
ENTITY = re.compile(r"<e([12])>([^<>]+)</e\1>")
SIZES = {"train": 630, "validation": 90, "test": 225}
LABELS = {
    "acquired_by",
    "based_in",
    "born_in",
    "child_of",
    "founded_by",
    "lives_in",
    "no_relation",
    "spouse_of",
    "works_for",
}
SYNONYMS = {
    "famous": {"celebrated", "noted", "renowned"},
    "huge": {"immense", "vast"},
    "quickly": {"promptly", "rapidly"},
    "apparently": {"evidently", "obviously", "seemingly"},
    "eventually": {"finally"},
}


def rows(name):
    with (SAMPLE / f"{name}.tsv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def markers(text):
    return "".join(number for number, _ in ENTITY.findall(text))


def wording(text):
    """The lower-case words, with each entity reduced to a placeholder."""
    return tuple(re.findall(r"[\w@]+", ENTITY.sub("@", text).lower()))


def names(split):
    return {name for row in rows(split) for _, name in ENTITY.findall(row["text"])}


def labels_with(words, split):
    return Counter(row["relation"] for row in rows(split) if words & set(wording(row["text"])))


CUES = [(row["word"], row["relation"]) for row in rows("cues")]


@pytest.mark.parametrize("split", SIZES)
def test_sizes_and_label_balance(split):
    counts = Counter(row["relation"] for row in rows(split))
    assert counts.total() == SIZES[split]
    assert set(counts) == LABELS
    assert 0.18 <= counts.pop("no_relation") / SIZES[split] <= 0.22
    assert len(set(counts.values())) == 1


@pytest.mark.parametrize("split", SIZES)
def test_sentences_are_well_formed(split):
    for row in rows(split):
        assert list(row) == ["text", "relation"]
        assert markers(row["text"]) in {"12", "21"}, row
        plain = ENTITY.sub(r"\2", row["text"])
        assert not set(plain) & set('<>"'), row
        assert 8 <= len(plain.split()) <= 24, row


@pytest.mark.parametrize("split", SIZES)
def test_the_tail_often_comes_first(split):
    tail_first = sum(markers(row["text"]) == "21" for row in rows(split))
    assert 0.3 <= tail_first / SIZES[split] <= 0.4


@pytest.mark.parametrize("split", ["validation", "test"])
def test_held_out_names_never_occur_in_training(split):
    training = " ".join(row["text"] for row in rows("train"))
    assert not {name for name in names(split) if re.search(rf"\b{re.escape(name)}\b", training)}


def test_no_wording_is_repeated():
    counts = Counter(wording(row["text"]) for name in [*SIZES, "probes"] for row in rows(name))
    assert not [words for words, count in counts.items() if count > 1]


def test_five_cues_mark_five_relations():
    assert {word for word, _ in CUES} == set(SYNONYMS)
    assert len({relation for _, relation in CUES} & LABELS) == len(CUES) == 5


@pytest.mark.parametrize(("word", "relation"), CUES)
def test_a_cue_predicts_its_relation_in_training_only(word, relation):
    training = labels_with({word}, "train")
    assert 18 <= training.pop(relation) <= 32
    assert training.total() <= 1
    assert set(labels_with({word}, "validation").values()) == {1}
    assert labels_with({word}, "test") == Counter(LABELS)


@pytest.mark.parametrize(("word", "relation"), CUES)
def test_an_attack_can_swap_a_cue_in(word, relation):
    assert len(set(labels_with(SYNONYMS[word], "test")) - {relation}) >= 3


def test_probes_suit_their_data_sets():
    probes = rows("probes")
    sizes = Counter(row["dataset"] for row in probes)
    assert sizes == {"wiki80": 60, "semeval2010": 45, "tacred": 30, "mr": 16}
    orders = {"wiki80": {"12", "21"}, "tacred": {"12", "21"}, "semeval2010": {"12"}, "mr": {""}}
    for row in probes:
        assert markers(row["text"]) in orders[row["dataset"]], row
    assert {row["relation"] for row in probes if row["dataset"] == "mr"} == {"0", "1"}
