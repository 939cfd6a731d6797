import json

import pytest

from relprobe import cli
from relprobe.data import load_dataset, read
from relprobe.data.settings import Data
from relprobe.errors import RelprobeError

WORDS = ["Orla", "Finn", "runs", "Tarn", "Oil", "now", "."]
ROW = {"token": WORDS, "subj_start": 0, "subj_end": 2, "obj_start": 3, "obj_end": 5, "relation": 1}
MARKED = "<e1>Orla</e1> left <e2>Cork</e2>"
NUMBERED = f"text,label\n{MARKED},0\n{MARKED},2\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.txt"):
        if not isinstance(content, str):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return save


def test_ends_that_the_file_does_not_show_are_asked_for(saved):
    with pytest.raises(RelprobeError, match="does not show whether .* set `ends`"):
        read(saved([ROW]))
    assert read(saved([ROW]), ends="exclusive")[0].spans == ((0, 2), (3, 5))
    assert read(saved([ROW]), ends="inclusive")[0].spans == ((0, 3), (3, 6))
    with pytest.raises(RelprobeError, match="ends must be"):
        read(saved([ROW]), ends="open")


def test_one_row_can_show_the_ends_of_all(saved):
    assert read(saved([ROW, ROW | {"obj_end": 7}]))[0].spans == ((0, 2), (3, 5))
    assert read(saved([ROW, ROW | {"obj_end": 3}]))[0].spans == ((0, 3), (3, 6))
    with pytest.raises(RelprobeError, match="does not show"):
        read(saved([ROW] * 99 + [ROW | {"obj_end": 3}]))


def test_tacreds_own_layout_is_inclusive_and_says_so(saved, capsys):
    assert read(saved(json.dumps([ROW | {"relation": "runs"}])))[0].spans == ((0, 3), (3, 6))
    assert "taken as inclusive" in capsys.readouterr().err


def test_inclusive_ends_apply_to_pos(saved):
    row = {"token": WORDS, "h": {"pos": [0, 1]}, "t": {"pos": [3, 3]}, "relation": "x"}
    assert read(saved([row]), ends="inclusive")[0].spans == ((0, 2), (3, 4))


def test_every_form_of_label_map(saved):
    names = ["left", "unused", "Other"]
    for label_map in (
        names,
        {0: "left", "2": "Other"},
        saved("\n".join(names) + "\n", "names.txt"),
        saved(json.dumps(names), "list.json"),
        saved(json.dumps(dict(enumerate(names))), "id2label.json"),
        str(saved(json.dumps({name: i for i, name in enumerate(names)}), "rel2id.json")),
        saved('{"left": 0.0, "Other": "2"}', "floats.json"),
    ):
        assert [e.label for e in read(saved(NUMBERED), label_map=label_map)] == ["left", "Other"]
    texts = "{", '{"a": "n/a", "b": 1}', '{"a": 1, "b": 1}'
    files = [saved(text, f"bad{i}.json") for i, text in enumerate(texts)]
    for label_map in ([], {"0": ""}, {"0": ["a"]}, "absent.json", *files):
        with pytest.raises(RelprobeError, match="the label map"):
            read(saved(NUMBERED), label_map=label_map)


def test_numbers_do_not_hide_the_negative_label(saved):
    plain = load_dataset(None, test=saved(NUMBERED))
    assert plain.measure == "accuracy" and "the labels are numbers" in plain.notes[0]
    settings = Data(test=str(saved(NUMBERED)), label_map=["A(e1,e2)", "A(e2,e1)", "Other"])
    named = load_dataset(**settings.model_dump())
    assert (named.negative, named.measure, named.notes) == ("Other", "macro_f1", ())
    assert load_dataset(None, test=saved(NUMBERED), negative="2").notes == ()
    partly = load_dataset(None, test=saved(NUMBERED), label_map=["left"])
    assert partly.notes == ("data.txt: the label map leaves '2' unchanged.",)


GOOD = json.dumps({"text": MARKED, "label": "x"})


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (f"text,label\nplain,x\n{MARKED},x\n{MARKED},\na,b,c\n{MARKED},x\n", [2, 4, 5]),
        (f"{GOOD[:-1]}\n{GOOD}\n7\n{GOOD[:12]}\n{GOOD}\n", [1, 3, 4]),
        (f'1\t"{MARKED}"\n2\t"{MARKED}"\nx\n3\t{MARKED}\nx\n4\t"{MARKED}"\nx\n5\t"a"\n', [1, 4, 8]),
        (f"1 {MARKED}\nno label\n1 <e1>a\n1 {MARKED}\n1 b\n", [2, 3, 5]),
    ],
)
def test_all_bad_rows_are_reported_or_skipped(saved, capsys, content, lines):
    path = saved(content)
    with pytest.raises(RelprobeError) as caught:
        read(path)
    *listed, advice = str(caught.value).splitlines()
    assert [line.split(": ")[0] for line in listed] == [f"{path}, line {n}" for n in lines]
    assert advice.startswith("3 bad rows and 2 good")
    assert [e.text for e in read(path, skip_bad_rows=True)] == ["Orla left Cork"] * 2
    assert "skipped 3 bad rows and kept 2" in capsys.readouterr().err


def test_a_long_list_of_bad_rows_is_counted(saved):
    with pytest.raises(RelprobeError, match=r"also line 3; line 4.*\n... and 50 more bad rows"):
        read(saved("text,label\n" + "a,\n" * 250), skip_bad_rows=True)


@pytest.mark.parametrize(
    "content", [f'text,label\n{MARKED},x\n"a,x\nb,x\n', f"[{GOOD},\n{GOOD[:-1]},\n{GOOD}]"]
)
def test_a_fault_that_hides_later_rows_is_not_skipped(saved, content):
    with pytest.raises(RelprobeError, match="not valid"):
        read(saved(content), skip_bad_rows=True)


@pytest.mark.parametrize(
    "content",
    [
        f"text\n{MARKED}\n",
        f"id,sentence,label\n1,{MARKED},\n",
        "text;head;tail\nOrla left Cork;Orla;Cork\n",
        f"{MARKED}\n",
        f'8001\t"{MARKED}"\n',
        json.dumps({"text": MARKED}),
    ],
)
def test_files_without_labels(saved, content):
    (example,) = read(saved(content), require_labels=False)
    assert (example.marked, example.label) == (MARKED, "")
    with pytest.raises(RelprobeError, match="label"):
        read(saved(content))


def test_the_commands_flags(saved, capsys):
    path = saved([ROW, ROW | {"obj_end": 70}, ROW | {"relation": None}])
    flags = "--ends exclusive --label 1=runs --skip-bad-rows --unlabelled".split()
    assert cli.main(["read", str(path), *flags]) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert [(r["t"]["name"], r["relation"]) for r in rows] == [
        ("Tarn Oil", "runs"),
        ("Tarn Oil", ""),
    ]
