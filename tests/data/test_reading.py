import csv
import gzip
import io
import json
import unicodedata
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relprobe.data import Example, limits, parse, read
from relprobe.errors import RelprobeError

EXPECTED = [
    Example(("Zoé", "Lunt", "runs", "Brack", "Ltd", "."), (3, 5), (0, 2), "led_by"),
    Example(("Orla", ",", "a", "Cork", "-", "born", "poet"), (0, 1), (3, 4), "born_in"),
]
FIRST = "<e2>Zoé Lunt</e2> runs <e1>Brack Ltd</e1>."
SECOND = "<e1>Orla</e1>, a <e2>Cork</e2>-born poet"
PLAIN = ["Zoé Lunt runs Brack Ltd.", "Orla, a Cork-born poet"]
TABLE = [["text", "relation"], [FIRST, "led_by"], [SECOND, "born_in"]]
NAMES = [
    ["text", "head", "tail", "relation"],
    [PLAIN[0], "Brack Ltd", "Zoé Lunt", "led_by"],
    [PLAIN[1], "Orla", "Cork", "born_in"],
]
RECORDS = [example.to_record() for example in EXPECTED]
TACRED = [
    {
        "token": r["token"],
        "relation": r["relation"],
        "subj_start": r["h"]["pos"][0],
        "subj_end": r["h"]["pos"][1] - 1,
        "obj_start": r["t"]["pos"][0],
        "obj_end": r["t"]["pos"][1] - 1,
    }
    for r in RECORDS
]
FEWREL = {
    r["relation"]: [
        {"tokens": r["token"]} | {k: ["name", "Q1", [list(range(*r[k]["pos"]))]] for k in "ht"}
    ]
    for r in RECORDS
}


def table(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n", **dialect).writerows(rows)
    return out.getvalue()


def jsonl(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def spans(head, tail):
    return {"h": {"pos": head}, "t": {"pos": tail}}


def saved(folder: Path, content: str | bytes) -> Path:
    path = folder / "data.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


FORMS = {
    "opennre tokens": jsonl(*RECORDS),
    "opennre text": jsonl(
        {"text": PLAIN[0], **spans([14, 23], [0, 8]), "relation": "led_by"},
        {"text": PLAIN[1], **spans([0, 4], [8, 12]), "relation": "born_in"},
    ),
    "adversarial": jsonl(
        *(r | {"original": ["x"], "model": "m", "prediction": "p", "queries": 3} for r in RECORDS)
    ),
    "tacred": json.dumps(TACRED),
    "tacred indented": json.dumps(TACRED, indent=1),
    "wrapped list": json.dumps({"version": 1, "data": RECORDS}),
    "commented": "// exported\n" + jsonl(*RECORDS),
    "fenced": "```json\n" + jsonl(*RECORDS) + "```\n",
    "fewrel": json.dumps(FEWREL),
    "semeval": f'1\t"{FIRST}"\nled_by\nComment: <e1>a</e1>\n\n2\t"{SECOND}"\nborn_in\nComment:\n',
    "marked csv": table(TABLE),
    "marked jsonl": jsonl(*(dict(zip(TABLE[0], row, strict=True)) for row in TABLE[1:])),
    "named csv": table(NAMES),
    "named jsonl": jsonl(*(dict(zip(NAMES[0], row, strict=True)) for row in NAMES[1:])),
    "tsv": table(TABLE, delimiter="\t"),
    "quoted tsv": table(TABLE, delimiter="\t", quoting=csv.QUOTE_ALL),
    "semicolons": "sep=;\n" + table(NAMES, delimiter=";"),
    "pipes": table(NAMES, delimiter="|"),
    "synonyms": table([[" Sentence", "Entity 1", "ENTITY_2", "Label "], *NAMES[1:]]),
    "title": table([["My corpus", ""], [], *TABLE]),
    "empty rows": table([TABLE[0], ["", ""], TABLE[1], [], TABLE[2], ["", ""]]),
    "repeated header": table([*TABLE[:2], TABLE[0], TABLE[2]]),
    "extra columns": table([["", *TABLE[0], "note"], *(["7", *row, "ok"] for row in TABLE[1:])]),
    "bracket markers": table(TABLE).replace("<e", "[E").replace("</e", "[/E").replace(">", "]"),
    "angle markers": table(TABLE)
    .replace("<e1>", "<< ")
    .replace("</e1>", " >>")
    .replace("<e2>", "[[ ")
    .replace("</e2>", " ]]"),
    "names among tokens": jsonl(*(r | {k: {"name": r[k]["name"]} for k in "ht"} for r in RECORDS)),
    "exclusive ends": jsonl(
        *(
            t | {"subj_end": t["subj_end"] + 1, "obj_end": t["obj_end"] + 1, "subj": r["h"]["name"]}
            for t, r in zip(TACRED, RECORDS, strict=True)
        )
    ),
    "character columns": table(
        [
            ["text", "e1_start", "e1_end", "e2_start", "e2_end", "label"],
            [PLAIN[0], 14, 23, 0, 8, "led_by"],
            [PLAIN[1], "0.0", "4.0", 8, 12, "born_in"],
        ]
    ),
    "inclusive character columns": table(
        [
            ["text", "e1_start", "e1_end", "e2_start", "e2_end", "label"],
            [PLAIN[0], 14, 22, 0, 7, "led_by"],
            [PLAIN[1], 0, 3, 8, 11, "born_in"],
        ]
    ),
    "decomposed accents": unicodedata.normalize("NFD", table(NAMES)),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(tmp_path, form):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be"):
        for newline in ("\n", "\r\n", "\r"):
            content = FORMS[form].replace("\n", newline).encode(encoding)
            assert read(saved(tmp_path, content)) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        "1 fine , class , text , film\n0 it 's dull\n",
        "__label__1\tfine , class , text , film\n__label__0\tit 's dull\n",
        'review,sentiment\n"fine, class, text, film",1.0\nit\'s dull,0.0\n',
        'review,sentiment\n"fine, class, text, film",1E+00\nit\'s dull,０\n',
        jsonl({"text": "fine, class, text, film", "label": 1}, {"text": "it's dull", "label": 0}),
    ],
)
def test_plain_classification(tmp_path, content):
    assert read(saved(tmp_path, content)) == [
        Example(("fine", ",", "class", ",", "text", ",", "film"), label="1"),
        Example(("it", "'s", "dull"), label="0"),
    ]


def test_a_tsv_sentence_may_open_with_a_quote(tmp_path):
    examples = read(saved(tmp_path, 'text\tlabel\n"No, he said\ta\n"Yes" she said\tb\n'))
    assert [example.text for example in examples] == ['" No , he said', '" Yes " she said']


def test_a_name_is_found_as_whole_words_and_may_be_nested(tmp_path):
    content = "text,head,tail,relation\nThe Bank of  Tarn left Tarnow,Bank of Tarn,Tarn,in\n"
    assert read(saved(tmp_path, content))[0].spans == ((1, 4), (3, 4))


def test_a_name_from_a_knowledge_base_need_not_be_in_the_sentence(tmp_path):
    record = RECORDS[1] | {"h": {"name": "Orla Finn", "pos": [0, 1]}}
    assert read(saved(tmp_path, jsonl(record))) == EXPECTED[1:]


@pytest.mark.parametrize(
    ("text", "head", "tail", "types"),
    [
        ("No @GENE$, no @DISEASE$.", (1, 2), (4, 5), ("GENE", "DISEASE")),
        ("A @CHEM-GENE$ binds", (1, 2), (1, 2), ("CHEM", "GENE")),
        ("OBJ-CITY bore SUBJ-PERSON SUBJ-PERSON", (2, 4), (0, 1), ("PERSON", "CITY")),
        ("<< [3H]X >> binds [[ Y[2] ]]", (0, 4), (5, 9), ("", "")),
    ],
)
def test_entities_shown_in_the_text(tmp_path, text, head, tail, types):
    for content in (f"index\tsentence\tlabel\n0\t{text}\t1\n", f"1 {text}\n"):
        (example,) = read(saved(tmp_path, content))
        assert (example.spans, (example.head_type, example.tail_type)) == ((head, tail), types)
        assert example == parse(text, "1")
        assert read(saved(tmp_path, jsonl(example.to_record()))) == [example]


def test_a_repeated_name_is_placed_by_its_offset_or_outside_the_other_entity(tmp_path):
    header = "sentence,relation,head,head_offset,tail,tail_offset\n"
    for content, expected in [
        (header + "Tarn Oil left Tarn,x,Tarn Oil,0,Tarn,0", ((0, 2), (0, 1))),
        (header + "Tarn Oil left Tarn,x,Tarn Oil,0,Tarn,14", ((0, 2), (3, 4))),
        (header + "Tarn\xa0Oil left Tarn,x,Tarn Oil,0,Tarn,14", ((0, 2), (3, 4))),
        ("text,label,head,tail\nTarn Oil left Tarn,x,Tarn Oil,Tarn", ((0, 2), (3, 4))),
        (
            jsonl({"token": ["Tarn", "Oil", "in", "Tarn"], "h": "Tarn", "t": "Tarn Oil", "rel": 1}),
            ((3, 4), (0, 2)),
        ),
    ]:
        assert read(saved(tmp_path, content))[0].spans == expected


def test_windows_1252_and_gzip(tmp_path, capsys):
    assert read(saved(tmp_path, table(TABLE).encode("cp1252"))) == EXPECTED
    assert "Windows-1252" in capsys.readouterr().err
    packed = tmp_path / "data.csv.gz"
    packed.write_bytes(gzip.compress(table(TABLE).encode()))
    assert read(packed) == EXPECTED
    packed.write_bytes(packed.read_bytes()[:-9])
    with pytest.raises(RelprobeError, match="data.csv.gz: cannot be read"):
        read(packed)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"PAR1\x15\x04\0\xe9\0\0", "not UTF-8"), (b"PK\x03\x04cut", "cannot be read as an .xlsx")],
)
def test_a_binary_file_is_refused(tmp_path, content, message):
    with pytest.raises(RelprobeError, match=f"data.txt: {message}"):
        read(saved(tmp_path, content))


def test_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "data.xlsx"
    book.active.append(["About this corpus"])
    sheet = book.create_sheet("rows")
    for row in [["My corpus"], [], *TABLE[:2], [], [SECOND, 2.0]]:
        sheet.append(row)
    book.save(path)
    assert read(path, label_map={2: "born_in"}) == EXPECTED
    sheet.append([FIRST])
    book.save(path)
    with pytest.raises(RelprobeError, match="data.xlsx, row 7: the label is missing"):
        read(path)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(RelprobeError, match="all hold sentences"):
        read(path)


def second(**changes):
    return jsonl(RECORDS[0], RECORDS[1] | changes)


def third(row):
    return table([*TABLE[:2], row])


FAULTS = [
    (second(h={"pos": [6, 8]}), "line 2: the head's span [6, 8) is out of range"),
    (second(t={"pos": [-1, 2]}), "line 2: the tail's span [-1, 2) is out of range"),
    (second(t={"pos": [3, 3]}), "line 2: the tail's span [3, 3) is empty"),
    (second(t={"pos": [3, 4.5]}), "line 2: the tail's position must be two whole numbers"),
    (second(t={"name": "Cork", "pos": [2, 3]}), "line 2: the tail is named 'Cork', but"),
    (second(t=None), "line 2: there is a head but no tail"),
    (second(h=None, t=None), "line 2: this row has no entities, but line 1 has them"),
    (second(relation=" "), "line 2: the label is missing"),
    (second(relation="NaN"), "line 2: the label 'NaN' is a damaged or missing value"),
    (second(relation="one\nother"), r"line 2: the label 'one\nother' is a damaged"),
    (second(relation="#NAME?"), "line 2: the label '#NAME?' is a damaged"),
    (unicodedata.normalize("NFD", FORMS["character columns"]), "line 2: the "),
    (second(relation=["a"]), "line 2: the label must be text"),
    (second(relation="Led_By"), "line 2: the label 'Led_By' differs only in case"),
    (second(token=["a", 1]), "line 2: 'token' must be a JSON list of strings"),
    (second(token=[]), "line 2: the sentence is empty"),
    (second(token=None, text=PLAIN[1], h={"pos": [0, 1]}, t="Cork"), "line 2: the head's span"),
    (second()[:-9], "line 2: not valid JSON"),
    (jsonl(RECORDS[0], 7), "line 2: expected an object"),
    ('{"text": "\\ud800", "label": 1}', "line 1: the row holds half of a Unicode surrogate"),
    ("[" * 100_000, "line 1: JSON nested too deeply"),
    (json.dumps([TACRED[0], TACRED[1] | {"obj_end": 7}]), "line 1, record 2: the tail's span"),
    (json.dumps({"train": RECORDS, "test": RECORDS}), "line 1: the sentence is missing"),
    (json.dumps(FEWREL).replace("[3, 4]", "[2, 4]"), "record 1 of 'led_by': the head's words"),
    (third(["<e1>a <e2>b</e2>", "x"]), "line 3: the marker <e1> is not closed"),
    (third(["a\nb", "x"]), "line 3: this row has no entities, but line 2 has them"),
    (table(TABLE[:2]) + f"{SECOND},x\n", "line 3: the header has 2 cells, but this row has 3"),
    (table(TABLE[:2]) + f'"{SECOND},x\n', "line 3: not valid CSV"),
    ("text\tlabel\nbroken\nline\tx\n", "line 2: the header has 2 cells, but this row has 1"),
    (table([TABLE[1], TABLE[0], TABLE[2]]), "line 1: a sentence stands above the header"),
    (table(TABLE[1:]), "line 1: no header"),
    ('"text,label"\n"a,b"\n', "line 1: the whole header is in one pair of quotes"),
    ("text,label,Text\na,b,c\n", "line 1: two columns are called 'text'"),
    ("text,label,head_span\na,b,0\n", "line 2: 'head_span' seems to hold entities"),
    (table([NAMES[0], ["Al met Bo", "Al", "Cy", "x"]]), "line 2: the tail 'Cy' is not in"),
    (
        table([NAMES[0], ["Al met Bo and Al", "Al", "Bo", "x"]]),
        "line 2: the head 'Al' occurs twice",
    ),
    (f'1\t"{FIRST}"\n2\t"{SECOND}"\n', "line 1: the label is missing"),
    ("1 fine\ndull\n", "line 2: expected a label and a sentence"),
    (table(TABLE).encode() + "é,x".encode("cp1252"), "line 2: this is UTF-8, but other parts"),
    ('text,label\na,"[{""start"": 0, ""end"": 1}]"\n', "line 2: the label is a list of entity"),
    (jsonl({"text": "a", "label": [{"start": 0}]}), "line 1: the label is a list of entity"),
    (jsonl({"text": "a", "label": "x", "spans": [{}]}), "line 1: 'spans' seems to hold entities"),
    ("text,label\n@DRUG$ or @DRUG$ or @DRUG$,x\n", "line 2: expected two entity placeholders"),
    ("text,label\n[SUBJ] a [/SUBJ] [OBJ] b [/OBJ],x\n", "line 2: '[/SUBJ]' is not a marker"),
    ("text,label\n<S:PER> a </S:PER> <O:PER> b </O:PER>,x\n", "line 2: '</S:PER>' is not a"),
    ("text,label\n@ * person * a @ # ^ city ^ b #,x\n", "line 2: '@ * person *' is not a"),
    (jsonl({"token": "<< a >> [[ b ]]".split(), "label": 1}), "line 1: the marker << is among"),
    ("text,label\n" + "a " * 50_001 + "a,x\n", "line 2: the sentence has 100,003 characters"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[m for _, m in FAULTS])
def test_a_fault_names_file_line_and_cause(tmp_path, content, message):
    path = saved(tmp_path, content)
    with pytest.raises(RelprobeError) as caught:
        read(path)
    assert str(caught.value).startswith(f"{path}, {message}")


@pytest.mark.parametrize("content", ["", " \n\n", "[]", "text,label\n", "\ufeff"])
def test_an_empty_file_is_refused(tmp_path, content):
    with pytest.raises(RelprobeError, match="data.txt: the file is empty"):
        read(saved(tmp_path, content))


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(RelprobeError, match="cannot be read"):
            read(path)


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_SENTENCES"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(RelprobeError, match="limit"):
        read(saved(tmp_path, table(TABLE)))


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(st.data())
def test_tokens_come_back_byte_for_byte(tmp_path_factory, data):
    word = st.text(max_size=4) | st.sampled_from(["\n ", "\xa0", "\u2028", "\r\n", "e\u0301"])
    words = (*data.draw(st.lists(word, max_size=8)), "end")
    span = st.sets(st.integers(0, len(words)), min_size=2, max_size=2).map(sorted).map(tuple)
    example = Example(words, data.draw(span), data.draw(span), "label")
    assert read(saved(tmp_path_factory.getbasetemp(), jsonl(example.to_record()))) == [example]


@settings(derandomize=True, database=None, max_examples=400, deadline=None)
@given(st.sampled_from(list(FORMS.values())), st.data())
def test_a_damaged_file_gives_sound_examples_or_a_message(tmp_path_factory, content, data):
    at = data.draw(st.integers(0, len(content)))
    noise = data.draw(st.text('"{}[],:;\t\n<>/e19- \0', max_size=2))
    damaged = content[:at] + noise + content[at + data.draw(st.integers(0, 6)) :]
    try:
        examples = read(saved(tmp_path_factory.getbasetemp(), damaged))
    except RelprobeError:
        return
    for example in examples:
        assert example.label
        assert all(0 <= start < end <= len(example.words) for start, end in example.spans)
