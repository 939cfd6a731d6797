"""The layouts of a data file. Each yields records with their place, and checks no content."""

import csv
import json
import re
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from relprobe.data import columns, documents, limits
from relprobe.data.files import read_bytes, read_text, read_workbook, to_text
from relprobe.data.text import MARKER, has_entities
from relprobe.errors import RelprobeError

Records = Iterator[tuple[str, Any]]
"""Pairs of a place, such as "line 3", and what stands there: a record, a document or an error.

An error is yielded where the rows after it can still be read, and raised where they cannot.
"""

Rows = Iterator[tuple[int, list[str]]]
"""A table's rows, each with its number."""

HEADER_WITHIN = 30
"""How many lines, not counting empty ones, are searched for a table's header."""

BROKEN_JSON_LINES = 1_000
"""After so many lines that are not JSON, the file is given up."""

_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_JSON_START = re.compile(r"""(?:\s|#.*|//.*)*+(?=\{\s*["'}]|\[\s*[{\[\]"])""")
_SPACE = re.compile(r"\s*")
_SEMEVAL_START = re.compile(r'\d+\s+"')
_SEMEVAL_SENTENCE = re.compile(r'\d+\s+"(.*)"')
_LABELLED_LINE = re.compile(r"(?:([+-]?\d+)|__label__(\S+))\s+([^\t]+)")
_HEADER = "a 'text' column and a 'relation' or 'label' column"
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def open_records(path: Path, labelled: bool, notes: list[str]) -> Callable[[], Records]:
    """A function that yields the records of a file or a BRAT folder, anew on each call."""
    if annotations := brat_files(path):
        return lambda: ((file.name, _brat(file, notes)) for file in annotations)
    content = read_bytes(path, limits.MAX_FILE_BYTES)
    if content.startswith(b"PK\x03\x04"):
        rows = _sheet(content, labelled)
        return lambda: _table(iter(rows), "row", "")
    text = to_text(content, notes).replace("\r\n", "\n").replace("\r", "\n")
    return lambda: _records(text, labelled)


def brat_files(path: Path) -> list[Path]:
    """The `.ann` files in a folder, or the one that belongs to a `.txt` or `.ann` file."""
    if path.is_dir():
        return sorted(path.glob("[!.]*.[aA][nN][nN]"))
    paired = path.suffix.lower() in (".txt", ".ann") and _twin(path, ".ann").is_file()
    return [_twin(path, ".ann")] if paired else []


def _twin(path: Path, suffix: str) -> Path:
    """The file of the same name with this suffix, in whichever case it was saved."""
    twins = [path.with_suffix(form) for form in (suffix, suffix.upper(), suffix.title())]
    return next(filter(Path.is_file, twins), twins[0])


def _brat(path: Path, notes: list[str]) -> documents.Document | RelprobeError:
    text = _twin(path, ".txt")
    if not text.is_file():
        return RelprobeError(f"its text, {text.name}, is missing")
    try:
        return documents.brat(read_text(text, notes), read_text(path, notes))
    except RelprobeError as error:
        return error


def _sheet(content: bytes, labelled: bool) -> list[tuple[int, list[str]]]:
    """The rows, from the header on, of the workbook's one visible sheet that has sentences."""
    tables = {}
    for name, rows in read_workbook(content).items():
        if (first := _header_row(rows[:HEADER_WITHIN], labelled)) is not None:
            tables[name] = rows[first:]
    if not tables:
        raise RelprobeError(f"no sheet has {_HEADER}")
    if len(tables) > 1:
        raise RelprobeError(f"the sheets {list(tables)} all hold sentences: save each as a file")
    return tables.popitem()[1]


def _records(text: str, labelled: bool) -> Records:
    """The records of `text`, whose lines end in "\\n". The layout is told from the content."""
    if text.lstrip().startswith("```"):
        text = _FENCE.sub("", text)
    if preamble := _JSON_START.match(text):
        return _json(text, preamble.end())
    lines = text.split("\n")
    opening = list(islice(_filled(lines), HEADER_WITHIN))
    if not opening:
        return iter(())
    splits = [
        (number, line[:10_000], separator)
        for number, line in opening
        if not _LABELLED_LINE.fullmatch(line)
        for separator in [s for s in "\t,;|" if s in line] or "\t"
    ]
    found = _header_row([(n, line.split(s)) for n, line, s in splits], labelled)
    if found is not None:
        number, _, separator = splits[found]
        if separator == "\t":
            return _table(_tsv(lines, number), "line", "keep tabs and line breaks out of the cells")
        advice = f"put a cell that holds a {separator!r} or a line break in quotes"
        return _table(_csv(lines, number, separator), "line", advice)
    first = opening[0][1]
    if _SEMEVAL_START.match(first) and MARKER.search(first):
        return _semeval(lines)
    row = re.search(r"\t|[,;|]\S+$", first) or all(_LABELLED_LINE.fullmatch(s) for _, s in opening)
    if not labelled and has_entities(first) and not row:
        return ((f"line {number}", {"text": line}) for number, line in _filled(lines))
    if _LABELLED_LINE.fullmatch(first):
        return _labelled_lines(lines)
    raise RelprobeError(
        f"line {opening[0][0]}: no header was found: expected {_HEADER}, or JSON, SemEval-2010 or "
        f"'label text' lines, not {first[:80]!r}"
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
    if documents.tool(value):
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
    line, counted, broken = 1, 0, 0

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
                try:
                    value, at = take(at)
                except json.JSONDecodeError as error:
                    broken += 1
                    if "\n" in text[at : error.pos].rstrip() or broken > BROKEN_JSON_LINES:
                        raise
                    value, at = (
                        RelprobeError(_not_json(error)),
                        skip(text.find("\n", at) + 1 or len(text)),
                    )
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
        raise RelprobeError(f"line {line}: {_not_json(error)}") from None
    except (RecursionError, ValueError):
        raise RelprobeError(f"line {line}: JSON nested too deeply, or a number too long") from None


def _not_json(error: json.JSONDecodeError) -> str:
    cause = error.msg.removesuffix(" at")
    return f"not valid JSON: {cause} at line {error.lineno}, column {error.colno}"


def _header_row(rows: list[tuple[int, list[str]]], labelled: bool) -> int | None:
    """The index of the first row that names the needed columns. What stands above is a title."""
    for needed in ({"label"},) if labelled else ({"label"}, set()):
        for index, (number, cells) in enumerate(rows):
            if any(map(MARKER.search, cells)):
                continue
            try:
                found = columns.roles(tuple(cells)).keys()
            except RelprobeError as error:
                raise RelprobeError(f"line {number}: {error}") from None
            if found >= needed and found & {"text", "words"}:
                for above, title in rows[:index]:
                    if len(title) > 1 and len(MARKER.findall("".join(title))) == 4:
                        raise RelprobeError(
                            f"line {above}: a sentence stands above the header (line {number})"
                        )
                return index
    return None


def _table(rows: Rows, unit: str, advice: str) -> Records:
    """The rows after the first, which is the header. With `advice`, their lengths are checked."""
    first, names = next(rows)
    header = [name.strip() for name in names]
    if not (roles := columns.roles(tuple(header))):
        raise RelprobeError(f"{unit} {first}: the whole header is in one pair of quotes")
    width = max(i for i, name in enumerate(header, 1) if name)
    needed = max(header.index(name) for role, name in roles.items() if "type" not in role) + 1
    for number, row in rows:
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells == header:
            continue
        if advice and (any(cells[width:]) or len(cells) < needed):
            cause = f"the header has {width} cells, but this row has {len(cells)}"
            yield f"{unit} {number}", RelprobeError(f"{cause}: fill every column, and {advice}")
        else:
            yield f"{unit} {number}", dict(zip(header, cells, strict=False))


def _csv(lines: list[str], first: int, separator: str) -> Rows:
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


def _tsv(lines: list[str], first: int) -> Rows:
    """A row a line. A sentence may open with a quote, so only a wholly quoted cell is unquoted."""
    for number, line in enumerate(islice(lines, first - 1, None), first):
        yield number, [_unquoted(cell) for cell in line.split("\t")]


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _semeval(lines: list[str]) -> Records:
    """A numbered, quoted sentence, then its relation, then perhaps a comment."""
    filled = (pair for pair in _filled(lines) if not pair[1].casefold().startswith("comment"))
    label_line = 0
    for (number, line), (following, label) in pairwise([*filled, (0, "")]):
        if number == label_line:
            continue
        if not label or MARKER.search(label) or _SEMEVAL_START.match(label):
            label = ""
        else:
            label_line = following
        if sentence := _SEMEVAL_SENTENCE.fullmatch(line):
            yield f"line {number}", {"text": sentence[1], "relation": label}
        else:
            cause = f"expected a number and a quoted sentence, not {line[:80]!r}"
            yield f"line {number}", RelprobeError(cause)


def _labelled_lines(lines: list[str]) -> Records:
    """A numeric label and then words that are already split, as TextFooler's data has them."""
    for number, line in _filled(lines):
        match = _LABELLED_LINE.fullmatch(line)
        if not match:
            cause = f"expected a label and a sentence as on the first line, not {line[:80]!r}"
            yield f"line {number}", RelprobeError(cause)
            continue
        text = match[3].rstrip("\0")
        sentence = {"text": text} if has_entities(line) else {"token": text.split()}
        yield f"line {number}", sentence | {"label": match[1] or match[2]}
