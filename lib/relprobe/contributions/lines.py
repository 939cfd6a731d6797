"""One line of each of the task's three kinds of file. A parser raises ValueError with the cause."""

import re

from relprobe.contributions.paper import Phrase, Triple

# Words are spaced, so of three bars after a space the first is a word: `size | V |||is||9`.
_SEPARATOR = re.compile(r"(?!(?<= )\|\|\|)\|\|")
_NUMBER = re.compile(r"[0-9]{1,9}")


def parse_sentence(line: str) -> int:
    if not _NUMBER.fullmatch(line.strip()):
        raise ValueError("expected one sentence number")
    if int(line) == 0:
        raise ValueError("sentence numbers start at 1")
    return int(line)


def parse_phrase(line: str) -> Phrase:
    fields = [field.strip() for field in line.strip().split("\t")]
    if len(fields) != 4 or not all(map(_NUMBER.fullmatch, fields[:3])):
        raise ValueError("expected sentence number, start, end and text, separated by tabs")
    phrase = Phrase(parse_sentence(fields[0]), int(fields[1]), int(fields[2]), fields[3])
    if phrase.start >= phrase.end:
        raise ValueError("the end must be greater than the start")
    return phrase


def parse_triple(line: str) -> Triple:
    line = line.strip()
    fields = [field.strip() for field in _SEPARATOR.split(line[1:-1])]
    if not (line.startswith("(") and line.endswith(")") and len(fields) == 3 and all(fields)):
        raise ValueError("expected (subject||predicate||object)")
    return Triple(*fields)


def format_line(item: int | Phrase | Triple) -> str:
    if isinstance(item, Triple):
        return f"({'||'.join(item)})"
    return "\t".join(map(str, item)) if isinstance(item, Phrase) else str(item)


def writable(item: int | Phrase | Triple) -> bool:
    """Whether the item's line reads back as the item. The layout has no escapes, as for `||`."""
    line = format_line(item)
    if "\n" in line or "\r" in line:
        return False
    try:
        if isinstance(item, Triple):
            return parse_triple(line) == item
        return (parse_phrase(line) if isinstance(item, Phrase) else parse_sentence(line)) == item
    except ValueError:
        return False
