import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from relprobe import Example, RelprobeError, parse
from relprobe.analysis.alignment import align

ORIGINAL = parse("Today <e1>Ann Lee</e1> quickly founded the <e2>Mill</e2>")


@pytest.mark.parametrize(
    ("text", "edits"),
    [
        ("today ann lee quickly founded the mill", {}),
        ("Now Ann Lee quickly built the Mill", {0: "Now", 4: "built"}),
        ("Ann Lee founded the Mill", {0: "", 3: ""}),
        ("Today Ann Lee quickly set up the Mill", {4: "set up"}),
        ("Today Ann Lee very quickly founded the old Mill", {3: "very quickly", 5: "the old"}),
        ("Mill Ann Lee quickly founded Mill Mill", {0: "Mill", 5: "Mill"}),
    ],
)
def test_edits_are_recovered(text, edits):
    found = ORIGINAL.edits_to(align(ORIGINAL, text.split()))
    assert {edit.position: edit.new for edit in found} == edits


@pytest.mark.parametrize(
    "text",
    ["Today Ann Li quickly founded the Mill", "Today Ann B Lee quickly founded the Mill", ""],
)
def test_a_changed_entity_is_reported(text):
    with pytest.raises(RelprobeError, match="changes an entity"):
        align(ORIGINAL, text.split())


@settings(derandomize=True, deadline=None, max_examples=200)
@given(*[st.lists(st.sampled_from("abc"), min_size=8, max_size=8)] * 2)
def test_any_swaps_align_even_where_entity_words_recur(old, new):
    original = Example(tuple(old), (5, 7), (2, 3))
    words = [new[i] if i in original.context else old[i] for i in range(8)]
    assert align(original, words).text.split() == words
