"""One model-written document, as each annotation tool exports it."""

import copy
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relprobe.data import Example, load_dataset, read
from relprobe.errors import RelprobeError

TEXT = "Dr. Orla Finn left Cork. Brack was bought by Tarn Oil in May."
SENTENCES = [["Dr", ".", "Orla", "Finn", "left", "Cork", "."], TEXT[25:-1].split() + ["."]]
ENTITIES = [(4, 13, "PER"), (19, 23, "LOC"), (25, 30, "ORG"), (45, 53, "ORG"), (57, 60, "DATE")]
FIRST, SECOND = map(tuple, SENTENCES)
EXPECTED = [
    Example(FIRST, (2, 4), (5, 6), "no_relation", "PER", "LOC"),
    Example(SECOND, (0, 1), (7, 8), "no_relation", "ORG", "DATE"),
    Example(SECOND, (4, 6), (0, 1), "owns", "ORG", "ORG"),
    Example(SECOND, (4, 6), (7, 8), "no_relation", "ORG", "DATE"),
]


def studio(direction="right", ends=("3", "2"), **annotation):
    result = [
        {
            "id": str(i),
            "type": "labels",
            "to_name": "body",
            "value": {"start": a, "end": b, "text": TEXT[a:b], "labels": [kind]},
        }
        for i, (a, b, kind) in enumerate(ENTITIES)
    ]
    link = {"type": "relation", "from_id": ends[0], "to_id": ends[1], "direction": direction}
    return {"result": [link | {"labels": ["owns"]}, *result], **annotation}


def task(*annotations):
    return {"data": {"body": TEXT, "url": "x"}, "annotations": list(annotations)}


def doccano(text=TEXT, shift=0, link=(3, 2)):
    entities = [
        {"id": i, "label": kind, "start_offset": a + shift, "end_offset": b + shift}
        for i, (a, b, kind) in enumerate(ENTITIES)
    ]
    relations = [{"id": 9, "from_id": link[0], "to_id": link[1], "type": "owns"}]
    return {"text": text, "entities": entities, "relations": relations}


SPANS = [{"start": a, "end": b, "label": kind} for a, b, kind in ENTITIES]
PRODIGY = {
    "text": TEXT,
    "spans": SPANS,
    "relations": [{"head_span": SPANS[3], "child_span": SPANS[2], "label": "owns"}],
    "answer": "accept",
}
NER = [[[2, 3, "PER"], [5, 5, "LOC"]], [[7, 7, "ORG"], [11, 12, "ORG"], [14, 14, "DATE"]]]
DYGIE = {"sentences": SENTENCES, "ner": NER, "relations": [[], [[11, 12, 7, 7, "owns"]]]}
SPERT = [
    {
        "tokens": words,
        "entities": [{"start": a - at, "end": b + 1 - at, "type": kind} for a, b, kind in found],
        "relations": [{"head": 1, "tail": 0, "type": "owns"}] if at else [],
    }
    for words, found, at in zip(SENTENCES, NER, (0, 7), strict=True)
]
ANN = "".join(f"T{i}\t{k} {a} {b}\t{TEXT[a:b]}\n" for i, (a, b, k) in enumerate(ENTITIES))
ANN += "R1\towns Arg1:T3 Arg2:T2\t\nA1\tPast T3\n#1\tAnnotatorNotes T3\tsure\n"

EXPORTS = {
    "label studio": [task(studio())],
    "label studio, one task": task(studio()),
    "label studio, arrow turned": [task(studio("left", ("2", "3")))],
    "label studio, agreed": [task(studio(), studio("left", ("2", "3"))), task()],
    "label studio, cancelled": [task(studio("left", was_cancelled=True), studio())],
    "label studio, ground truth": [task(studio("left"), studio(ground_truth=True))],
    "doccano": doccano(),
    "doccano, no-break spaces": doccano(TEXT.replace(" ", "\xa0")),
    "doccano, carriage return": doccano(TEXT.replace(". B", ".\rB")),
    "doccano, emoji as one": doccano(f"😀\n{TEXT}", 2),
    "doccano, emoji as two": doccano(f"😀\n{TEXT}", 3),
    "prodigy": [PRODIGY, PRODIGY | {"answer": "reject"}, PRODIGY | {"answer": "ignore"}],
    "spert": SPERT,
    "dygie": DYGIE,
}


def saved(folder, content):
    (folder / "data.json").write_text(json.dumps(content))
    return folder / "data.json"


def brat(folder, text=TEXT, annotations=ANN, name="note"):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.txt").write_bytes(text.encode())
    (folder / f"{name}.ann").write_bytes(annotations.encode())
    return folder


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_reads_the_same(tmp_path, name):
    assert read(saved(tmp_path, EXPORTS[name])) == EXPECTED


def test_brat(tmp_path):
    for path in (brat(tmp_path), tmp_path / "note.ann", tmp_path / "note.txt"):
        assert read(path) == EXPECTED
    assert (
        read(brat(tmp_path, TEXT.replace(". B", ".\r\nB"), ANN.replace("\n", "\r\n"))) == EXPECTED
    )
    assert read(brat(tmp_path, TEXT, ANN.replace("Arg1:T3 Arg2:T2", "Arg2:T2 Arg1:T3"))) == EXPECTED


def test_brat_suffixes_in_capitals(tmp_path):
    for path in sorted(brat(tmp_path).iterdir()):
        path.rename(path.with_suffix(path.suffix.upper()))
    for path in (tmp_path, tmp_path / "note.ANN", tmp_path / "note.TXT"):
        assert read(path) == EXPECTED


def test_brats_events_equivalences_and_discontinuous_entities(tmp_path):
    lines = "T1\tX 0 1;4 5\ta c\nT2\tY 6 7\td\nE1\tY:T2\nR1\tr Arg1:T1 Arg2:E1\n*\tsame T1 T2"
    assert [(*e.spans, e.label) for e in read(brat(tmp_path, "a b c d", lines))] == [
        ((0, 3), (3, 4), "r"),
        ((0, 3), (3, 4), "same"),
        ((3, 4), (0, 3), "same"),
    ]


def test_brat_splits(tmp_path):
    for split in ("train", "dev", "test"):
        brat(tmp_path / split)
        brat(tmp_path / "flat", name=split)
    for dataset in map(load_dataset, (tmp_path, tmp_path / "flat")):
        assert dataset.train == dataset.validation == dataset.test == EXPECTED
    for i in range(10):
        brat(tmp_path / "all", TEXT.replace(" in ", f" {i}  "), name=f"test-{i}")
    assert len(load_dataset(tmp_path / "all").train) > 10


def test_a_relation_across_sentences_keeps_both(tmp_path):
    found = read(saved(tmp_path, doccano(link=(3, 0))), negative="")
    assert found == [Example(FIRST + SECOND, (11, 13), (2, 4), "owns", "ORG", "PER")]


def test_the_negative_label_and_two_way_relations(tmp_path):
    found = read(saved(tmp_path, task(studio("bi"))), negative="NA")
    assert [e.label for e in found] == ["NA", "owns", "NA", "owns", "NA"]


def test_an_order_that_gives_relations_away_is_noted_and_can_be_avoided(tmp_path, capsys):
    path = saved(tmp_path, doccano())
    assert read(path) == EXPECTED and "both_orders" in capsys.readouterr().err
    turned = [replace(example.exchanged(), label="no_relation") for example in EXPECTED]
    found = load_dataset(None, test=path, both_orders=True)
    assert len(found.test) == 8 and set(found.test) == {*EXPECTED, *turned} and not found.notes
    assert not load_dataset(None, test=saved(tmp_path, doccano(link=(2, 3)))).notes


def test_without_relations_each_pair_comes_in_both_orders(tmp_path):
    path = saved(tmp_path, {"text": TEXT, "spans": SPANS[:2]})
    found = read(path, require_labels=False)
    assert [(*e.spans, e.label) for e in found] == [((2, 4), (5, 6), ""), ((5, 6), (2, 4), "")]
    with pytest.raises(RelprobeError, match="no relation is annotated"):
        read(path)


MANY = [{"start": i, "end": i + 1} for i in range(101)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (doccano(shift=1), r"line 1: the entity 0 at \[5, 14\) cuts a word"),
        (doccano(TEXT[:40]), "the entity 3 .* out of range"),
        (doccano(link=(3, 8)), "names the entity 8, which is not annotated"),
        (doccano() | {"relations": []}, "no relation is annotated"),
        (doccano() | {"relations": [{}]}, "doccano's layout, but 'from_id' is missing"),
        (task(studio(), studio("left")), "2 annotations differ"),
        (task(studio()) | {"data": {"body": " " + TEXT}}, "is quoted as 'Orla Finn', but covers"),
        (DYGIE | {"ner": [[], [[0, 0, "ORG"]]]}, "count from the start of the document"),
        ({"tokens": ["a"] * 101, "entities": MANY, "relations": []}, "the limit is 100"),
    ],
)
def test_faults(tmp_path, content, message):
    with pytest.raises(RelprobeError, match=message):
        read(saved(tmp_path, content))


def test_brat_faults(tmp_path):
    brat(tmp_path, annotations=ANN + "T9 oops", name="a")
    (brat(tmp_path, name="b") / "b.txt").unlink()
    with pytest.raises(RelprobeError, match="a.ann: line 9 is not a BRAT.*\n.*b.txt, is missing"):
        read(tmp_path)


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(st.sampled_from(list(EXPORTS.values())), st.data())
def test_a_damaged_export_gives_sound_examples_or_a_message(tmp_path_factory, export, data):
    parent, key = (whole := [copy.deepcopy(export)]), 0
    for _ in range(data.draw(st.integers(1, 8))):
        if parent[key] and isinstance(parent[key], dict | list):
            parent = parent[key]
            keys = list(parent) if isinstance(parent, dict) else range(len(parent))
            key = data.draw(st.sampled_from(keys))
    parent[key] = data.draw(st.sampled_from([None, -1, 0, 3, 1.5, "", "x", [], [[]], {}, {"a": 1}]))
    try:
        examples = read(saved(tmp_path_factory.getbasetemp(), whole[0]))
    except RelprobeError:
        return
    for example in examples:
        assert example.label
        assert all(0 <= start < end <= len(example.words) for start, end in example.spans)
