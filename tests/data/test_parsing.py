import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relprobe.data import Example, parse, sentence_key
from relprobe.errors import RelprobeError


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("It cost $1,200.50 (net).", "It cost $ 1,200.50 ( net ) ."),
        (
            "O'Neil's well-known firm didn't--then...",
            "O'Neil 's well-known firm didn't -- then ...",
        ),
        ("\x1b[1;32mGreen\x1b[0m [32m]", "Green [ 32m ]"),
        ("“AT&T”, हिन्दी\0", "“ AT&T ” , हिन्दी"),
    ],
)
def test_words(text, words):
    assert parse(text, "x") == Example(tuple(words.split()), label="x")


def test_nested_entities():
    assert parse("The <e1>Bank of <e2>Tarn</e2></e1> opened").spans == ((1, 4), (3, 4))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<e1>a <e2>b</e2>", "<e1> is not closed"),
        ("a</e1> <e2>b</e2>", "</e1> has no <e1> before it"),
        ("<e1>a</e1> b", "<e2> is missing"),
        ("<e1>a</e1> <e1>b</e1>", "<e1> occurs twice"),
        ("<e1> </e1> <e2>b</e2>", "head holds no words"),
        ("<e1>a</e1> <e2>b</e2> <e3>c</e3>", "'<e3>' is not a marker"),
        ("<subj>a</subj> <obj>b</obj>", "is not a marker"),
        ("  ", "empty"),
    ],
)
def test_faults(text, message):
    with pytest.raises(RelprobeError, match=message):
        parse(text)


SOME = st.text("abé1 .,'-s\"", max_size=8)


@settings(derandomize=True, database=None, max_examples=100, deadline=None)
@given(SOME, SOME.filter(str.strip), SOME, SOME.filter(str.strip), SOME)
def test_spans_cover_the_marked_text_and_nothing_is_lost(before, tail, between, head, after):
    example = parse(f"{before}<e2>{tail}</e2>{between}<e1>{head}</e1>{after}")
    covered = ["".join(example.words[slice(*span)]) for span in example.spans]
    assert covered == [head.replace(" ", ""), tail.replace(" ", "")]
    whole = before + tail + between + head + after
    assert "".join(example.words) == whole.replace(" ", "")
    assert sentence_key(example) == sentence_key(parse(whole.upper()))
