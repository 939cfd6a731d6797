"""From one record, a sentence with at most one pair of entities, to a checked example."""

import re
import reprlib
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from relprobe.data import columns
from relprobe.data.columns import Ends
from relprobe.data.example import Example, Span
from relprobe.data.limits import check_length
from relprobe.data.text import (
    ROLES,
    choose_places,
    find_marker,
    from_characters,
    inside_word,
    places_in_text,
    places_in_words,
    squeezed,
    tidy,
    unmark,
    with_placeholders,
)
from relprobe.errors import RelprobeError

Entity = tuple[str, Span | None]
"""A name, which may be empty, and a position, if the record gives one."""

_WHOLE_NUMBER = re.compile(r"-?\d{1,15}(?:\.0+|(?:\.\d+)?E\+0\d)")
_SPACE = re.compile(r"[^\S ]")
_LOST_VALUE = re.compile(
    r"NaN|nan|-?inf|#(?:N/A|NAME\?|(?:REF|VALUE|NUM|DIV/0)!)|(?s:.*[\0-\x1f].*)"
)


class Positions(NamedTuple):
    """How the positions of one file are read."""

    inclusive: bool
    """Whether the user said that ends are inclusive. Otherwise the end of a `pos` is exclusive."""
    column_ends: Callable[[], Ends | None]
    """The kind of ends in columns such as `subj_end`, found when a row first needs it."""


def to_example(record: Any, positions: Positions) -> Example:
    """The example in `record`. Its label is empty if the record has none."""
    if not isinstance(record, dict):
        raise RelprobeError(f"expected an object with a sentence, not {reprlib.repr(record)}")
    fields = columns.fields(record)
    if "words" not in fields and "text" not in fields:
        raise RelprobeError("the sentence is missing: 'text' or 'token' is absent or empty")
    label = to_label(fields.get("label", ""))
    if isinstance(fields.get("words"), list) or "text" not in fields:
        words, spans = _from_words(fields, positions)
    else:
        words, spans = _from_text(fields, positions)
    if spans:
        return assemble(words, spans, label, (_type(fields, "head"), _type(fields, "tail")))
    example = with_placeholders(assemble(words, (None, None), label, ("", "")))
    if example.head is None:
        columns.check_no_entities(tuple(record))
    return example


def assemble(
    words: Iterable[str], spans: Iterable[Span | None], label: str, types: tuple[str, str]
) -> Example:
    """An example that can be written as UTF-8, and shares its strings with the other examples."""
    shared = tuple(map(sys.intern, words))
    try:
        f"{''.join(shared)}{label}{types[0]}{types[1]}".encode()
    except UnicodeEncodeError:
        raise RelprobeError("the row holds half of a Unicode surrogate pair") from None
    head, tail = spans
    return Example(shared, head, tail, label, sys.intern(types[0]), sys.intern(types[1]))


def to_label(value: Any) -> str:
    if isinstance(value, str) and not value.startswith(("[{", '{"')):
        return _tidy_label(value)
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return _tidy_label(str(value))
    if re.search(r"""['"]start['"]""", str(value)):
        raise RelprobeError(
            "the label is a list of entity spans, as in Label Studio's CSV and JSON-MIN exports, "
            "which hold no relations: export the project as JSON"
        )
    raise RelprobeError(f"the label must be text or a whole number, not {reprlib.repr(value)}")


@lru_cache(maxsize=1024)
def _tidy_label(text: str) -> str:
    label = tidy(text)
    if _LOST_VALUE.fullmatch(text.strip()):
        raise RelprobeError(f"the label {text!r} is a damaged or missing value: write it again")
    if _WHOLE_NUMBER.fullmatch(label) and float(label).is_integer():
        return str(int(float(label)))
    return unicodedata.normalize("NFKC", label) if label.isdecimal() else label


def _type(fields: Mapping[str, Any], role: str) -> str:
    entity = fields.get(role)
    kind = fields.get(f"{role}_type", entity.get("type") if isinstance(entity, dict) else None)
    return "" if kind is None else str(kind)


def _entities(fields: Mapping[str, Any], text: str | None, positions: Positions) -> list[Entity]:
    """The head and the tail, or nothing. `text` is None where positions count words."""
    found = {}
    for role in ROLES:
        if f"{role}_start" in fields or f"{role}_end" in fields:
            found[role] = _in_columns(fields, role, text, positions)
        elif role in fields:
            found[role] = _entity(fields[role], role, positions.inclusive)
    if len(found) == 1:
        given, absent = ROLES if "head" in found else ROLES[::-1]
        raise RelprobeError(f"there is a {given} but no {absent}: give both entities or neither")
    return list(found.values())


def _in_columns(
    fields: Mapping[str, Any], role: str, text: str | None, positions: Positions
) -> Entity:
    """An entity with a start column, and an end column (TACRED) or a name (DeepKE)."""
    start, end, name = fields.get(f"{role}_start"), fields.get(f"{role}_end"), fields.get(role)
    if isinstance(name, str) and text is not None and tidy(name) in tidy(text):
        name, text = _SPACE.sub(" ", name), _SPACE.sub(" ", text)
        offset = columns.whole_number(start)
        if offset is not None and offset >= 0 and text.startswith(name, offset):
            return name, (offset, offset + len(name))
        return name, None
    if end is None and name is not None:
        return _entity(name, role, positions.inclusive)
    start, end = _pair([start, end], role)
    ends = positions.column_ends()
    if ends is None:
        raise RelprobeError(
            "the file does not show whether an entity's end is inclusive, as in TACRED's own "
            "files, or exclusive, as in Python and the `datasets` library: set `ends` (--ends)"
        )
    return "", (start, end + (ends == "inclusive"))


def _entity(value: Any, role: str, inclusive: bool) -> Entity:
    if isinstance(value, dict) and "pos" in value:
        start, end = _pair(value["pos"], role)
        return str(value.get("name") or ""), (start, end + inclusive)
    match value:
        case [str(), _, [[int(start), *rest], *_]]:  # FewRel: name, id, the words of each mention
            end = start + 1 + len(rest)
            if rest != list(range(start + 1, end)):
                raise RelprobeError(f"the {role}'s words {[start, *rest]} are not consecutive")
            return "", (start, end)
        case str(name) | {"name": str(name)} if name.strip():
            return name, None
    raise RelprobeError(
        f'the {role} must be a name or {{"pos": [start, end]}}, not {reprlib.repr(value)}'
    )


def _pair(value: Any, role: str) -> Span:
    if isinstance(value, list) and len(value) == 2:
        start, end = columns.whole_number(value[0]), columns.whole_number(value[1])
        if start is not None and end is not None:
            return start, end
    raise RelprobeError(
        f"the {role}'s position must be two whole numbers, not {reprlib.repr(value)}"
    )


def _check_range(span: Span, size: int, unit: str, role: str) -> None:
    start, end = span
    if not 0 <= start < end <= size:
        fault = "is empty" if 0 <= end <= start <= size else "is out of range"
        raise RelprobeError(
            f"the {role}'s span [{start}, {end}) {fault}: the sentence has {size} {unit}, "
            "counted from 0"
        )


def _check_name(name: str, covered: str, sentence: str, role: str) -> None:
    """Catch a position that misses its name. A knowledge base's name need not be in the text."""
    if not name or name.casefold() == covered.casefold():
        return
    if squeezed(name) != squeezed(covered) and squeezed(name) in squeezed(sentence):
        raise RelprobeError(
            f"the {role} is named {name!r}, but its position covers {reprlib.repr(covered)}: "
            "correct the position or remove the name"
        )


def _from_words(
    fields: Mapping[str, Any], positions: Positions
) -> tuple[Iterable[str], Iterable[Span]]:
    words = fields["words"]
    if not isinstance(words, list) or not set(map(type, words)) <= {str}:
        raise RelprobeError(f"'token' must be a JSON list of strings, not {reprlib.repr(words)}")
    text = " ".join(words)
    check_length(text)
    if not text.strip():
        raise RelprobeError("the sentence is empty")
    entities = _entities(fields, None, positions)
    if not entities:
        if marker := find_marker(text):
            raise RelprobeError(f"the marker {marker} is among the tokens: markers go in 'text'")
        return words, ()
    places = []
    for role, (name, span) in zip(ROLES, entities, strict=True):
        if span:
            _check_range(span, len(words), "words", role)
            _check_name(name, " ".join(words[span[0] : span[1]]), text, role)
        places.append([span] if span else places_in_words(words, name))
    return words, choose_places(places, entities[0][0], entities[1][0])


def _from_text(
    fields: Mapping[str, Any], positions: Positions
) -> tuple[Iterable[str], Iterable[Span]]:
    text = fields["text"]
    if not isinstance(text, str):
        raise RelprobeError(f"the sentence must be text, not {reprlib.repr(text)}")
    text, spans = unmark(text)
    if spans:
        for role, span in zip(ROLES, spans, strict=True):
            if role in fields:
                _check_name(_entity(fields[role], role, False)[0], text[slice(*span)], text, role)
    elif entities := _entities(fields, text, positions):
        text = _SPACE.sub(" ", text) if any(span for _, span in entities) else tidy(text)
        places = [
            [_checked(span, name, text, role)] if span else places_in_text(text, name)
            for role, (name, span) in zip(ROLES, entities, strict=True)
        ]
        spans = choose_places(places, entities[0][0], entities[1][0])
    return from_characters(text, spans)


def _checked(span: Span, name: str, text: str, role: str) -> Span:
    """`span`, which counts characters, unless it misses the entity."""
    _check_range(span, len(text), "characters", role)
    covered = text[slice(*span)]
    _check_name(name, covered, text, role)
    if name != covered and any(inside_word(text, offset) for offset in span):
        raise RelprobeError(
            f"the {role}'s span [{span[0]}, {span[1]}) cuts a word, leaving "
            f"{reprlib.repr(covered)}: with 'text', positions count characters"
        )
    return span
