"""The layouts of a data file. Each yields records with their place, and checks no content."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from relprobe.data import columns
from relprobe.data.text import MARKER
from relprobe.errors import RelprobeError

Records = Iterator[tuple[str, Any]]
"""Pairs of a place, such as "line 3", and what stands there."""

HEADER_WITHIN = 30
"""How many lines, not counting empty ones, are searched for a table's header."""

_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_JSON_START = re.compile(r"""(?:\s|#.*|//.*)*+(?=\{\s*["'}]|\[\s*[{\[\]"])""")
_SPACE = re.compile(r"\s*")
_SEMEVAL_START = re.compile(r'\d+\s+"')
_SEMEVAL_SENTENCE = re.compile(r'\d+\s+"(.*)"')
_LABELLED_LINE = re.compile(r"(?:([+-]?\d+)|__label__(\S+))\s+([^\t]+)")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def records(text: str) -> Records:
    """The records of `text`, whose lines end in "\\n". The layout is told from the content."""
    if text.lstrip().startswith("```"):
        text = _FENCE.sub("", text)
    if preamble := _JSON_START.match(text):
        return _json(text, preamble.end())
    lines = text.split("\n")
    opening = list(islice(_filled(lines), HEADER_WITHIN))
    if not opening:
        return iter(())
    for number, line in opening:
        for separator in "\t,;|":
            if _is_header(line, separator, number):
                return _table(lines, number, separator)
    first = opening[0][1]
    if _SEMEVAL_START.match(first) and MARKER.search(first):
        return _semeval(lines)
    if _LABELLED_LINE.fullmatch(first):
        return _labelled_lines(lines)
    raise RelprobeError(
        f"line {opening[0][0]}: no header with a 'text' column and a 'relation' or 'label' column "
        f"was found, and this is not JSON, SemEval-2010 or 'label text' lines: {first[:80]!r}"
    )


def _filled(lines: list[str]) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in enumerate(lines, 1) if line.strip())


def _json(text: str, start: int) -> Records:
    """JSON Lines, a list of records (TACRED), or lists of records by label (FewRel)."""
    for place, value in _json_values(text, start):
        groups = _groups(value)
        if not groups:
            yield place, value
        for key, group in groups.items():
            for count, record in enumerate(group, 1):
                if _is_fewrel(record):
                    record = {"relation": key} | record
                yield f"record {count} of {key!r}", record


def _groups(value: Any) -> dict[str, list[Any]]:
    """The lists of records in an object that is not a record itself."""
    if not isinstance(value, dict) or columns.roles(tuple(value)).keys() & {"words", "text"}:
        return {}
    groups = {key: group for key, group in value.items() if isinstance(group, list) and group}
    firsts = [group[0] for group in groups.values()]
    wrapper = len(firsts) == 1 and isinstance(firsts[0], dict)
    return groups if wrapper or any(map(_is_fewrel, firsts)) else {}


def _is_fewrel(record: Any) -> bool:
    return isinstance(record, dict) and isinstance(record.get("h"), list)


def _json_values(text: str, at: int) -> Records:
    """Top-level values, with a list decoded an item at a time so that each keeps its line."""
    decode = json.JSONDecoder().raw_decode
    line, counted = 1, 0

    def skip(offset: int) -> int:
        space = _SPACE.match(text, offset)
        return space.end() if space else offset

    def take(offset: int) -> tuple[Any, int]:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, offset), offset
        value, end = decode(text, offset)
        return value, skip(end)

    try:
        while at < len(text):
            if text[at] != "[":
                value, at = take(at)
                yield f"line {line}", value
                continue
            at, count = skip(at + 1), 0
            while not text.startswith("]", at):
                value, at = take(at)
                count += 1
                yield f"line {line}, record {count}", value
                if text.startswith(",", at):
                    at = skip(at + 1)
                elif not text.startswith("]", at):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, at)
            at = skip(at + 1)
    except json.JSONDecodeError as error:
        raise RelprobeError(
            f"line {line}: not valid JSON: {error.msg.removesuffix(' at')} "
            f"at line {error.lineno}, column {error.colno}"
        ) from None
    except (RecursionError, ValueError):
        raise RelprobeError(f"line {line}: JSON nested too deeply, or a number too long") from None


def _is_header(line: str, separator: str, number: int) -> bool:
    if separator not in line or MARKER.search(line) or _LABELLED_LINE.fullmatch(line):
        return False
    try:
        found = columns.roles(tuple(line[:10_000].split(separator)))
    except RelprobeError as error:
        raise RelprobeError(f"line {number}: {error}") from None
    return "label" in found and ("text" in found or "words" in found)


def _table(lines: list[str], first: int, separator: str) -> Records:
    """CSV or TSV whose header is on line `first`. What stands above the header is a title."""
    for number, title in enumerate(lines[: first - 1], 1):
        if len(MARKER.findall(title)) == 4 and separator in title:
            raise RelprobeError(f"line {number}: a sentence stands above the header (line {first})")
    rows = _tsv(lines, first) if separator == "\t" else _csv(lines, first, separator)
    header = [name.strip() for name in next(rows)[1]]
    if not columns.roles(tuple(header)):
        raise RelprobeError(f"line {first}: the whole header is in one pair of quotes")
    width = max(i for i, name in enumerate(header, 1) if name)
    needed = max(header.index(name) for name in columns.roles(tuple(header)).values()) + 1
    advice = (
        "keep tabs and line breaks out of the cells"
        if separator == "\t"
        else f"put a cell that holds a {separator!r} or a line break in quotes"
    )
    for number, row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells == header:
            continue
        if any(cells[width:]) or len(cells) < needed:
            raise RelprobeError(
                f"line {number}: the header has {width} cells, but this row has {len(cells)}: "
                f"fill every column, and {advice}"
            )
        yield f"line {number}", dict(zip(header, cells, strict=False))


def _csv(lines: list[str], first: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    rest = (line.rstrip(" ") + "\n" for line in islice(lines, first - 1, None))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    number = first
    try:
        for row in reader:
            yield number, row
            number = first + reader.line_num
    except csv.Error as error:
        raise RelprobeError(
            f"line {number}: not valid CSV ({error}): close each quoted cell, "
            'and write a quote inside it as ""'
        ) from None


def _tsv(lines: list[str], first: int) -> Iterator[tuple[int, list[str]]]:
    """A row a line. A sentence may open with a quote, so only a wholly quoted cell is unquoted."""
    for number, line in enumerate(islice(lines, first - 1, None), first):
        yield number, [_unquoted(cell) for cell in line.split("\t")]


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _semeval(lines: list[str]) -> Records:
    """A numbered, quoted sentence, then its relation, then perhaps a comment."""
    filled = (pair for pair in _filled(lines) if not pair[1].casefold().startswith("comment"))
    for number, line in filled:
        sentence = _SEMEVAL_SENTENCE.fullmatch(line)
        if not sentence:
            raise RelprobeError(
                f"line {number}: expected a number and a quoted sentence, not {line[:80]!r}"
            )
        _, label = next(filled, (0, ""))
        if not label or MARKER.search(label):
            raise RelprobeError(f"line {number}: the sentence is not followed by its relation")
        yield f"line {number}", {"text": sentence[1], "relation": label}


def _labelled_lines(lines: list[str]) -> Records:
    """A numeric label and then words that are already split, as TextFooler's data has them."""
    for number, line in _filled(lines):
        match = _LABELLED_LINE.fullmatch(line)
        if not match:
            raise RelprobeError(
                f"line {number}: expected a label and a sentence as on the first line, "
                f"not {line[:80]!r}"
            )
        sentence = {"text": match[3]} if MARKER.search(line) else {"token": match[3].split()}
        yield f"line {number}", sentence | {"label": match[1] or match[2]}
