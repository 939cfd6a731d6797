"""Read a folder in the task's layout. Only blank lines and padding are dropped without a note."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from relprobe.contributions.headings import find_headings
from relprobe.contributions.layout import (
    LAYOUT,
    PHRASES,
    SENTENCES,
    TEXT,
    TRIPLES,
    Folder,
    entries,
    paper_folders,
)
from relprobe.contributions.lines import parse_phrase, parse_sentence, parse_triple
from relprobe.contributions.notes import Note, some, to_stderr
from relprobe.contributions.paper import UNITS, Annotated, Contribution, Key, Paper, Triple
from relprobe.errors import RelprobeError

Item = TypeVar("Item")

# One test paper files its model under models.txt.
_UNIT_FILES = {f"{unit}.txt": unit for unit in UNITS} | {"models.txt": "model"}


def read_contributions(folder: Folder, note: Note = to_stderr) -> dict[Key, Contribution]:
    """Gold annotations or predictions. The papers' text need not be there."""
    reader = _Reader(Path(folder))
    found = {key: reader.contribution(path) for key, path in paper_folders(folder, note).items()}
    reader.report(note)
    return found


def read_annotated(folder: Folder, note: Note = to_stderr) -> list[Annotated]:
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

    def report(self, note: Note) -> None:
        for quirk, places in self.quirks.items():
            note(f"{self.root}: {quirk}: {some(places)}")

    def annotated(self, key: Key, folder: Path) -> Annotated:
        texts = [path for path in entries(folder) if path.match(TEXT)]
        if len(texts) != 1:
            raise RelprobeError(f"{folder}: expected one {TEXT} file, found {len(texts)}")
        lines, headings = tuple(_lines(texts[0])), None
        if layouts := [path for path in entries(folder) if path.match(LAYOUT)]:
            # Some are cp1252 and some UTF-8; only their ASCII letters are compared.
            headings = find_headings(layouts[0].read_text(encoding="latin-1"), lines)
        paper = Paper(key.topic, key.number, lines, headings)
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

    def _items(self, path: Path, parse: Callable[[str], Item]) -> dict[Item, int]:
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
