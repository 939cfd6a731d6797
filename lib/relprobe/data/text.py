"""From running text to words and entity spans. This is the only place that splits a string."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, islice, pairwise

from relprobe.data.example import Example, Span
from relprobe.data.limits import check_length
from relprobe.errors import RelprobeError

ROLES = ("head", "tail")

# A letter is whatever is not space or punctuation: `\w` would cut words at combining marks.
_LETTER = r"[^\s\x00-/:-@\[-^`{-~¡-©«»¿\u2010-\u205e\u20a0-\u20bf\u3001-\u3011！（），：；？]"
_CLITIC = rf"['’](?:s|re|ve|ll|d|m)(?!{_LETTER})"
_JOINER = rf"(?!{_CLITIC})['’.&-]|(?<=\d)[,:/](?=\d)"
_PLACEHOLDER = r"@[A-Za-z][\w-]+\$"
_WORD = re.compile(
    rf"({_LETTER}+(?:(?:{_JOINER}){_LETTER}+)*|{_CLITIC}|{_PLACEHOLDER}|-+|\.+|[^\s\x00-\x1f])"
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_MASK = re.compile(rf"{_PLACEHOLDER}|(?:SUBJ|OBJ)-[A-Z][A-Z_]+")
_SENTENCE_END = re.compile(r"""[\n\r。！？]|[.!?]["'”’)\]]*\s+(?=["'“‘(\[]?[A-ZÀ-Þ])""")
_ABBREVIATION = re.compile(
    r"\b(?:\w|Mrs?|Ms|Dr|Prof|St|Mt|Gen|Sen|Rep|Gov|Rev|Figs?|No|vs|cf|al)\.$"
)

MARKER = re.compile(r"[<\[] ?(/?) ?e([12]) ?[>\]]", re.IGNORECASE)
_BRACKETS = {"<< ": "<e1>", " >>": "</e1>", "[[ ": "<e2>", " ]]": "</e2>"}
_OTHER_TAG = r"/(?:(?:subj|obj)(?:ect)?|tail|t|ent(?:ity)?\d?|arg\d|e[12]?|[so](?=:))(?::\w+)?"
_OTHER_MARKER = re.compile(
    rf"</?e[12]\b|</?e\d+>|&lt;/?e[12]&gt;|@ \* \w+ \*|<{_OTHER_TAG}>|\[{_OTHER_TAG}\]", re.I
)


def parse(text: str, label: str = "") -> Example:
    """A typed sentence, with `<e1>head</e1>` and `<e2>tail</e2>` markers or with none."""
    words, spans = from_characters(*unmark(text))
    if spans:
        return Example(tuple(words), spans[0], spans[1], label)
    return with_placeholders(Example(tuple(words), label=label))


Sentences = Example | str | Iterable[Example | str]
"""One sentence or several, each an `Example` or a string for `parse`."""


def as_examples(sentences: Sentences) -> list[Example]:
    """The sentences as a list of examples, however they were given."""
    single = isinstance(sentences, Example | str) or not isinstance(sentences, Iterable)
    items: list[object] = [sentences] if single else list(sentences)  # type: ignore[arg-type]
    for item in items:
        if not isinstance(item, Example | str):
            raise RelprobeError(
                f"Expected a sentence, but got a {type(item).__name__}. Give a string with <e1> "
                "and <e2> markers, what `parse` or `read` returns, or a split such as `data.test`."
            )
    return [item if isinstance(item, Example) else parse(str(item)) for item in items]


def find_marker(text: str) -> str | None:
    """An entity marker of any kind that stands in `text`."""
    if found := MARKER.search(text) or _OTHER_MARKER.search(text):
        return found[0]
    return "<<" if _has_brackets(text) else None


def has_entities(text: str) -> bool:
    """Whether `text` shows its entities, by markers or by placeholders."""
    return bool(find_marker(text) or _MASK.search(text))


def _has_brackets(text: str) -> bool:
    return "<<" in text and all(bracket.strip() in text for bracket in _BRACKETS)


def unmark(text: str) -> tuple[str, list[Span]]:
    """The text without its markers, and the characters of the head and the tail, if marked."""
    check_length(text)
    if _has_brackets(text) and not MARKER.search(text):
        for spaced, marker in _BRACKETS.items():
            text = text.replace(spaced if spaced in text else spaced.strip(), marker)
    plain, *parts = MARKER.split(text)
    offsets: dict[str, int] = {}
    for slash, number, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        marker = f"<{slash}e{number}>"
        if marker in offsets:
            raise RelprobeError(f"the marker {marker} occurs twice")
        if slash and f"<e{number}>" not in offsets:
            raise RelprobeError(f"the marker {marker} has no <e{number}> before it")
        offsets[marker] = len(plain)
        plain += after
    if broken := _OTHER_MARKER.search(plain):
        raise RelprobeError(f"{broken[0]!r} is not a marker: write <e1>head</e1> and <e2>tail</e2>")
    if not offsets:
        return plain, []
    for name in ("e1", "e2"):
        if f"<{name}>" not in offsets:
            raise RelprobeError(f"the marker <{name}> is missing: mark both entities or neither")
        if f"</{name}>" not in offsets:
            raise RelprobeError(f"the marker <{name}> is not closed by </{name}>")
    return plain, [(offsets[f"<{name}>"], offsets[f"</{name}>"]) for name in ("e1", "e2")]


def from_characters(text: str, spans: list[Span]) -> tuple[list[str], list[Span]]:
    """The words of `text`, cut at the edges of the spans, and the spans counted in words."""
    words: list[str] = []
    position = {0: 0}
    for start, end in pairwise(sorted({0, len(text)}.union(*spans))):
        words += _WORD.findall(composed(_COLOUR_CODE.sub("", text[start:end])))
        position[end] = len(words)
    if not words:
        raise RelprobeError("the sentence is empty")
    moved = [(position[start], position[end]) for start, end in spans]
    for role, (start, end) in zip(ROLES, moved, strict=False):
        if start == end:
            raise RelprobeError(f"the {role} holds no words")
    return words, moved


def with_placeholders(example: Example) -> Example:
    """The plain example with its placeholders, such as `@GENE$` or `SUBJ-PERSON`, as entities."""
    text = example.text
    if not ("$" in text or "BJ-" in text) or not _MASK.search(text):
        return example
    found: list[tuple[str, Span]] = []
    for i, mask in enumerate(map(_MASK.search, example.words)):
        if mask and "$" not in mask[0] and i and example.words[i - 1] == mask[0]:
            found[-1] = mask[0], (found[-1][1][0], i + 1)  # TACRED masks each word of a name
        elif mask:
            found.append((mask[0], (i, i + 1)))
    if len(found) == 1 and re.fullmatch(r"@\w+-\w+\$", found[0][0]):  # two that overlap
        found = [(kind, found[0][1]) for kind in found[0][0].split("-")]
    if len(found) != 2:
        raise RelprobeError(
            f"expected two entity placeholders such as {found[0][0]}, not {len(found)}: "
            "mark the pair with <e1>...</e1> and <e2>...</e2>"
        )
    found.sort(key=lambda pair: pair[0].startswith("OBJ-"))
    kinds = [re.sub(r"^(?:SUBJ|OBJ)-|[@$]", "", mask) for mask, _ in found]
    spanned = replace(example, head=found[0][1], tail=found[1][1])
    return replace(spanned, head_type=kinds[0], tail_type=kinds[1])


def sentence_starts(text: str, entities: Iterable[Span]) -> tuple[int, ...]:
    """Where sentences begin: after a line break or a full stop, but never inside an entity."""
    inside = {i for start, end in entities for i in range(start + 1, end)}
    ends = (
        end.end()
        for end in _SENTENCE_END.finditer(text)
        if not _ABBREVIATION.search(text, max(0, end.start() - 5), end.start() + 1)
        or "\n" in end[0]
    )
    return (0, *(end for end in ends if end not in inside))


def composed(text: str) -> str:
    """`text` with each accent joined to its letter, as most systems but not all store it."""
    return unicodedata.normalize("NFC", text)


def tidy(text: str) -> str:
    return " ".join(composed(text).split())


def squeezed(text: str) -> str:
    """`text` without case or spaces, to compare strings that were split or typed differently."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def inside_word(text: str, offset: int) -> bool:
    """Whether `offset` falls between two letters or digits of a script that spaces its words."""
    pair = text[offset - 1 : offset + 1] if offset else ""
    return len(pair) == 2 and all(c.isdigit() or c.lower() != c.upper() for c in pair)


def places_in_text(text: str, name: str) -> list[Span]:
    """The characters of each place where `name` stands in `text` as whole words."""
    spans = _occurrences(text, tidy(name))
    return [(a, b) for a, b in spans if not inside_word(text, a) and not inside_word(text, b)]


def places_in_words(words: list[str], name: str) -> list[Span]:
    """Each run of `words` that spells `name`, however the name is spaced."""
    *bare, wanted = ("".join(composed(word).split()) for word in (*words, name))
    offsets = list(accumulate(map(len, bare), initial=0))
    starts = {offsets[i]: i for i, word in enumerate(bare) if word}
    ends = {offsets[i + 1]: i + 1 for i, word in enumerate(bare) if word}
    spans = _occurrences("".join(bare), wanted)
    return [(starts[a], ends[b]) for a, b in spans if a in starts and b in ends]


def _occurrences(text: str, part: str) -> Iterable[Span]:
    start = text.find(part)
    while start >= 0:
        yield start, start + len(part)
        start = text.find(part, start + 1)


def choose_places(places: list[list[Span]], head: str, tail: str) -> list[Span]:
    """One of the head's places and one of the tail's: the only ones, or the only two apart."""
    heads, tails = places
    if len(heads) == len(tails) == 1:
        return heads + tails
    apart = ([h, t] for h in heads for t in tails if h[1] <= t[0] or t[1] <= h[0])
    if len(choices := list(islice(apart, 2))) == 1:
        return choices[0]
    if not heads or not tails:
        role, name = ("tail", tail) if heads else ("head", head)
        raise RelprobeError(
            f"the {role} {name!r} is not in the sentence as whole words (case counts)"
        )
    role, name, count = ("head", head, len(heads)) if heads[1:] else ("tail", tail, len(tails))
    times = "twice" if count == 2 else f"{count} times"
    raise RelprobeError(
        f"the {role} {name!r} occurs {times} in the sentence: "
        "give its exact position, or mark the entities with <e1>...</e1> and <e2>...</e2>"
    )
