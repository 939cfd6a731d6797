import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoTokenizer, XLMRobertaTokenizer

from relprobe import Example, RelprobeError, parse
from relprobe.models.encoding import MARKERS, NO_WORD, UNKNOWN, Encoding

WORDS = [
    "the",
    "Whitlow",
    "unremarkable",
    " ",
    "",
    "\u200b",
    "[SEP]",
    "</s>",
    "<e1>",
    "北京",
    "a b",
]


@pytest.fixture(scope="module", params=["tiny_bert", "tiny_roberta"])
def tokenizer(request):
    return AutoTokenizer.from_pretrained(request.getfixturevalue(request.param))


@st.composite
def examples(draw):
    words = draw(st.lists(st.sampled_from(WORDS), min_size=2, max_size=30))
    starts = [draw(st.integers(0, len(words) - 1)) for _ in "ht"]
    spans = [(i, min(len(words), i + draw(st.integers(1, 3)))) for i in starts]
    return Example(tuple(words), *spans)


RUNNING = [
    'Holt\'s press (founded in 1901), "the best", sold 40% for $3.',
    "The boys' school isn't there: it closed... Why?",
    "She said 'no' to a Porto-based and/or “foreign” firm [sic].",
]


@pytest.mark.parametrize("text", RUNNING)
def test_pieces_are_those_of_the_running_text(tokenizer, text):
    assert Encoding(tokenizer, 512)(parse(text)).ids == tokenizer(text)["input_ids"]


@pytest.mark.parametrize("text", RUNNING)
def test_so_are_those_of_a_unigram_tokenizer(text):
    blank = XLMRobertaTokenizer()
    tokenizer = blank.train_new_from_iterator(RUNNING * 3, 120, show_progress=False)
    assert tokenizer.unk_token_id not in (ids := tokenizer(text)["input_ids"])
    assert Encoding(tokenizer, 512)(parse(text)).ids == ids


def test_a_corpus_that_was_split_into_tokens_is_joined_again(tokenizer):
    words = "\" Go \" , a rock - pop song , was n't Holt 's ( first ) .".split()
    pieces = Encoding(tokenizer, 512)(Example(tuple(words)))
    text = "\"Go\", a rock-pop song, wasn't Holt's (first)."
    assert pieces.ids == tokenizer(text)["input_ids"]
    song = [piece for piece, i in zip(pieces.ids, pieces.words, strict=True) if i == 8]
    assert tokenizer.decode(song).strip() == "song"


def test_format_1_has_a_space_before_every_word(tokenizer, sample):
    encode = Encoding(tokenizer, 512, spacing="words")
    for example in sample.test[:50]:
        assert encode(example).ids == tokenizer(" " + example.text)["input_ids"]


@settings(derandomize=True, deadline=None, max_examples=80)
@given(example=examples(), limit=st.sampled_from([64, 512]))
def test_markers_enclose_exactly_their_entity(tokenizer, example, limit):
    encode = Encoding(tokenizer, limit, entities="markers")
    pieces = encode(example)
    assert len(pieces.ids) == len(pieces.words) <= limit
    assert sorted(i for i in pieces.ids if i < 0) == sorted(MARKERS)
    for k, (start, end) in enumerate(example.spans):
        first, last = (pieces.ids.index(marker) for marker in MARKERS[2 * k : 2 * k + 2])
        by_word = encode.pieces(example.words, sum(example.spans, ()))
        expected = [i for i in range(start, end) for _ in by_word[i]]
        assert [w for w in pieces.words[first:last] if w != NO_WORD] == expected


@pytest.mark.parametrize(
    ("head", "tail", "order"),
    [((0, 3), (0, 1), [-1, -3, -4, -2]), ((2, 3), (0, 3), [-3, -1, -2, -4])],
)
def test_nested_markers_nest(tokenizer, head, tail, order):
    pieces = Encoding(tokenizer, 512, entities="markers")(
        Example(("Bank", "of", "Peru"), head, tail)
    )
    assert [i for i in pieces.ids if i < 0] == order


@pytest.mark.parametrize("word", ["[SEP]", "[CLS]", "[MASK]", "[PAD]", "</s>", "<mask>", "<e1>"])
def test_text_cannot_forge_a_special_piece(tokenizer, word):
    ids = Encoding(tokenizer, 512, entities="markers").split(word)
    assert min(ids) >= 0
    assert not set(ids) & set(tokenizer.all_special_ids)


def test_blank_words_have_no_pieces_and_the_stand_in_has_one(tokenizer):
    encode = Encoding(tokenizer, 512, entities="markers")
    assert [encode.split(word) for word in ("", " ", "\t\n", "\xa0")] == [[]] * 4
    assert encode.split(UNKNOWN) == [tokenizer.unk_token_id]


def test_a_window_keeps_distant_entities_and_their_neighbours(tokenizer):
    pieces = Encoding(tokenizer, 16, entities="markers")(
        Example(("the",) * 900, (100, 101), (800, 801))
    )
    assert set(pieces.words) == {NO_WORD, *range(98, 103), *range(798, 803)}


def test_plain_text_keeps_its_first_words(tokenizer):
    pieces = Encoding(tokenizer, 6, entities="markers")(parse("a " + "the " * 50))
    assert pieces.words == [NO_WORD, 0, 1, 2, 3, NO_WORD]


def test_entities_that_fit_no_window_are_reported(tokenizer):
    with pytest.raises(RelprobeError, match="entities alone.*'the the"):
        Encoding(tokenizer, 16, entities="markers")(Example(("the",) * 40, (0, 20), (30, 31)))
