"""Read and write the task's files.

The layout is FOLDER/TOPIC/NUMBER/{sentences.txt, entities.txt, triples/UNIT.txt}.
A `parse_` function reads one line, and raises ValueError with the cause.
"""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from relprobe.contributions.paper import (
    UNITS,
    Annotated,
    Contribution,
    Key,
    Paper,
    Phrase,
    Triple,
    find_headings,
    find_paragraphs,
)
from relprobe.errors import RelprobeError

Folder = str | os.PathLike[str]
OnMessage = Callable[[str], None]
"""Called with a message about input that was dropped or assumed."""

SENTENCES, PHRASES, TRIPLES = "sentences.txt", "entities.txt", "triples"
TEXT, LAYOUT = "*-Stanza-out.txt", "*-Grobid-out.txt"


def to_stderr(message: str) -> None:
    print(f"relprobe: {message}", file=sys.stderr)


def first_few(items: Sequence[object], shown: int = 3) -> str:
    """The first few of `items`, and how many more there are."""
    rest = f" and {len(items) - shown} more" if len(items) > shown else ""
    return "; ".join(map(str, items[:shown])) + rest


def hidden(name: str) -> bool:
    """Whether the name is one that version control, an archiver or a file manager leaves behind."""
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not hidden(path.name))


def paper_folders(folder: Folder, note: OnMessage) -> dict[Key, Path]:
    """Each paper's folder, in order of topic and number."""
    root = Path(folder)
    if not root.is_dir():
        cause = "not a folder (an archive must be unpacked)" if root.exists() else "no such folder"
        raise RelprobeError(f"{root}: {cause}")
    found: dict[Key, Path] = {}
    skipped = []
    for path in (paper for topic in _folders(root) for paper in _folders(topic)):
        if not path.name.isdecimal():
            skipped.append(path.relative_to(root))
        elif (first := found.setdefault(Key(path.parent.name, int(path.name)), path)) != path:
            raise RelprobeError(f"{first} and {path} are the same paper: remove one")
    if not any(map(_is_paper, found.values())):
        raise RelprobeError(
            f"{root}: holds no papers. Expected TOPIC/NUMBER/ folders with {SENTENCES}, "
            f"{PHRASES} and {TRIPLES}/.{_hint(root)}"
        )
    if skipped:
        note(f"{root}: skipped folders that are not named by a paper number: {first_few(skipped)}")
    return dict(sorted(found.items()))


def _folders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]


def _is_paper(folder: Path) -> bool:
    return any((folder / name).exists() for name in (SENTENCES, PHRASES, TRIPLES))


def _hint(root: Path) -> str:
    """The folder that was probably meant, when `root` is a paper, a topic or one level too high."""
    for depth in (0, 1, 3):
        if files := sorted(root.resolve().glob("*/" * depth + SENTENCES)):
            meant = {file.parent.parent.parent: None for file in files}
            return f" Did you mean {' or '.join(map(str, meant))}?"
    return ""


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


# One test paper files its model under models.txt.
_UNIT_FILES = {f"{unit}.txt": unit for unit in UNITS} | {"models.txt": "model"}


def read_contributions(folder: Folder, note: OnMessage = to_stderr) -> dict[Key, Contribution]:
    """Gold annotations or predictions. The papers' text need not be there."""
    reader = _Reader(Path(folder))
    found = {key: reader.contribution(path) for key, path in paper_folders(folder, note).items()}
    reader.report(note)
    return found


def read_annotated(folder: Folder, note: OnMessage = to_stderr) -> list[Annotated]:
    """Papers with their contributions, each checked against its text."""
    reader = _Reader(Path(folder))
    found = [reader.annotated(key, path) for key, path in paper_folders(folder, note).items()]
    reader.report(note)
    return found


class _Reader:
    """Gathers the places of each quirk, so that a folder gives one note for each kind."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.quirks: dict[str, list[str]] = defaultdict(list)

    def report(self, note: OnMessage) -> None:
        for quirk, places in self.quirks.items():
            note(f"{self.root}: {quirk}: {first_few(places)}")

    def annotated(self, key: Key, folder: Path) -> Annotated:
        texts = [path for path in entries(folder) if path.match(TEXT)]
        if len(texts) != 1:
            raise RelprobeError(f"{folder}: expected one {TEXT} file, found {len(texts)}")
        lines = tuple(_lines(texts[0]))
        paper = Paper(*key, lines)
        if layouts := [path for path in entries(folder) if path.match(LAYOUT)]:
            # Some are cp1252 and some UTF-8; only their ASCII letters are compared.
            grobid = layouts[0].read_text(encoding="latin-1")
            paper = Paper(*key, lines, find_headings(grobid, lines), find_paragraphs(grobid, lines))
        contribution = self.contribution(folder, len(paper.sentences))
        for phrase in contribution.phrases:
            detail = f" (sentence {phrase.sentence})"
            if paper.sentence(phrase.sentence)[phrase.start : phrase.end].strip() != phrase.text:
                self._quirk("kept phrases that differ from the text at their span", folder, detail)
            if phrase.sentence not in contribution.sentences:
                self._quirk("kept phrases outside the contribution sentences", folder, detail)
        return Annotated(paper, contribution)

    def contribution(self, folder: Path, length: int | None = None) -> Contribution:
        sentences = self._items(folder / SENTENCES, parse_sentence)
        phrases = self._items(folder / PHRASES, parse_phrase)
        numbers = [(folder / SENTENCES, line, number) for number, line in sentences.items()]
        numbers += [(folder / PHRASES, line, phrase.sentence) for phrase, line in phrases.items()]
        for path, line, number in numbers:
            if length is not None and number > length:
                raise RelprobeError(
                    f"{path}, line {line}: there is no sentence {number}: the paper has {length}"
                )
        return Contribution(tuple(sentences), tuple(phrases), self._triples(folder / TRIPLES))

    def _triples(self, folder: Path) -> dict[str, tuple[Triple, ...]]:
        triples: dict[str, tuple[Triple, ...]] = {}
        for path in entries(folder) if self._exists(folder) else []:
            if path.name not in _UNIT_FILES:
                raise RelprobeError(
                    f"{path}: not the file of an information unit. "
                    f"Expected UNIT.txt, where UNIT is one of: {', '.join(UNITS)}"
                )
            unit = _UNIT_FILES[path.name]
            if path.stem != unit:
                self._quirk(f"read as the unit {unit}", path)
            triples[unit] = (*triples.get(unit, ()), *self._items(path, parse_triple))
        return triples

    def _items[Item](self, path: Path, parse: Callable[[str], Item]) -> dict[Item, int]:
        """Each item with the number of its first line."""
        items: dict[Item, int] = {}
        for number, line in enumerate(_lines(path) if self._exists(path) else [], start=1):
            if not line.strip():
                continue
            try:
                item = parse(line)
            except ValueError as error:
                raise RelprobeError(f"{path}, line {number}: {error}, got {line[:80]!r}") from None
            if items.setdefault(item, number) != number:
                self._quirk("repeated lines count once", path, f", line {number}")
        return items

    def _exists(self, path: Path) -> bool:
        if not (exists := path.exists()):
            self._quirk("missing files count as empty", path)
        return exists

    def _quirk(self, quirk: str, path: Path, detail: str = "") -> None:
        self.quirks[quirk].append(f"{path.relative_to(self.root)}{detail}")


def _lines(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return [line.removesuffix("\n") for line in file]
    except OSError as error:
        raise RelprobeError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise RelprobeError(f"{path}: not UTF-8 text: save it with the UTF-8 encoding") from None


def write_contributions(folder: Folder, contributions: Mapping[Key, Contribution]) -> None:
    """Fill a new or empty folder: a unit's file left from other predictions would be scored."""
    root = Path(folder)
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise RelprobeError(f"{root}: already exists: write predictions to a new or empty folder")
    papers = {_folder(root, key): _files(key, value) for key, value in contributions.items()}
    for paper, files in papers.items():
        (paper / TRIPLES).mkdir(parents=True)
        for name, text in files.items():
            (paper / name).write_text(text, encoding="utf-8", newline="\n")


def _folder(root: Path, key: Key) -> Path:
    if not key.topic or Path(key.topic).name != key.topic or hidden(key.topic) or key.number < 0:
        raise RelprobeError(f"{key}: a paper needs a plain folder name as topic, and a number >= 0")
    return root / key.topic / str(key.number)


def _files(key: Key, contribution: Contribution) -> dict[str, str]:
    files = {
        SENTENCES: _text(key, contribution.sentences),
        PHRASES: _text(key, contribution.phrases),
    }
    for unit, triples in contribution.triples.items():
        files[f"{TRIPLES}/{unit}.txt"] = _text(key, triples)
    return files


def _text(key: Key, items: Iterable[int | Phrase | Triple]) -> str:
    lines = []
    for item in items:
        if not writable(item):
            raise RelprobeError(f"{key}: the task's layout cannot hold {item!r}")
        lines.append(f"{format_line(item)}\n")
    return "".join(lines)
