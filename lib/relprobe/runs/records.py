"""Records: a shipped model's results for each test sentence, from which the book is published.

A record is JSON Lines in bzip2, which packs it a quarter smaller than gzip. Its first line names
the model, the data and the settings. Each other line names a sentence by its index in the split,
and holds no word of it but edited ones.
It is not tied to the code, as the cache is, so it serves on any machine. A test recomputes samples.
"""

import bz2
import hashlib
import inspect
import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd
from pydantic import BaseModel

from relprobe.analysis.edits import Deletion
from relprobe.attacks.recipes import RECIPES
from relprobe.attacks.settings import Attack
from relprobe.data import Dataset, Example, load_dataset, probes
from relprobe.data.variants import names
from relprobe.files import write_atomically
from relprobe.markup import Results
from relprobe.models.victim import Remembering
from relprobe.plugins import is_place
from relprobe.runs.recorded import KINDS, Row, reader, rounded, swapped, to_row

Key = tuple[int, tuple[tuple[int, str], ...]]
"""A sentence's index, and the words that were changed or deleted before the model was asked."""
_checksums: WeakKeyDictionary[Any, tuple[list[int], str]] = WeakKeyDictionary()


class Split:
    """A named data set's `test` sentences, or the project's own `probes` for it."""

    def __init__(self, data: str, name: str) -> None:
        self.name, self.data = name, _dataset(data)
        self.sentences = self.data.test if name == "test" else probes(data)
        content = json.dumps([[e.words, e.head, e.tail, e.label] for e in self.sentences])
        self.checksum = hashlib.sha256(content.encode()).hexdigest()
        self._indices = {e: i for i, e in reversed(list(enumerate(self.sentences)))}
        self._alike = defaultdict(list)
        for sentence in self._indices:
            self._alike[_frame(sentence)].append(sentence)

    def key(self, item: Example | Deletion) -> Key | None:
        """None unless it is one of these sentences, or differs in at most a third of its words."""
        if isinstance(item, Deletion):
            index = self._indices.get(item.sentence)
            return None if index is None else (index, tuple((i, "") for i in item.order))
        if item in self._indices:
            return self._indices[item], ()
        near = [(e.edits_to(item), self._indices[e]) for e in self._alike.get(_frame(item), [])]
        edits, index = min(near, key=lambda pair: len(pair[0]), default=([], 0))
        few = 0 < len(edits) <= len(item.words) / 3 + 1
        return (index, tuple((i, new) for i, _, new in edits)) if few else None


split_of = cache(Split)


@dataclass(frozen=True)
class Record:
    """The results of one function, with one model and one set of settings."""

    folder: Path
    kind: str
    model: Any
    settings: dict[str, Any]
    split: Split

    @cached_property
    def header(self) -> Row:
        card = self.model.card
        about = {"kind": self.kind, "model": card.name, "model_checksum": _checksum(self.model)}
        about |= {"data": card.data, "split": self.split.name, "data_checksum": self.split.checksum}
        return about | {"settings": self.settings}

    @property
    def path(self) -> Path:
        digest = hashlib.sha256(json.dumps(self.settings, sort_keys=True).encode()).hexdigest()
        name = self.model.card.name + ("-probes" if self.split.name == "probes" else "")
        name += f"-{digest[:10]}" if self.settings else ""
        return self.folder / self.kind / f"{name}.jsonl.bz2"

    @cached_property
    def rows(self) -> dict[Any, Row]:
        """A file from another model, data or settings counts as empty."""
        header, rows = read(self.path) if self.path.is_file() else (None, [])
        return {self._key(row): row for row in rows} if header == self.header else {}

    def missing(self, items: Any) -> Any:
        return [item for item in items if self.split.key(item) not in self.rows]

    def add(self, items: Any, results: Any) -> None:
        for item, result in zip(items, results, strict=True):
            index, changed = key = self.split.key(item) or (-1, ())
            named = {"index": index} | ({"changed": changed} if changed else {})
            self.rows[key] = named | to_row(self.kind, result)
        write(self.path, self.header, (self.rows[key] for key in sorted(self.rows)))

    def results(self, items: Any) -> Any:
        restore = reader(self.kind, self.settings, self.split.data, self.model)
        return Results(restore(item, self.rows[self.split.key(item)]) for item in items)

    def item(self, row: Row) -> Example | Deletion:
        """What the model was asked for this row."""
        sentence, changed = self.split.sentences[row["index"]], row.get("changed", [])
        if self.kind == "deletions":
            return Deletion(sentence, [position for position, _ in changed])
        return swapped(sentence, changed)

    def _key(self, row: Row) -> Hashable:
        return row["index"], tuple(map(tuple, row.get("changed", ())))


class CueRecord(Record):
    """One row for the whole data set: the table of `find_cues`, column by column."""

    def missing(self, items: Dataset) -> Dataset | None:
        return None if self.rows else items

    def add(self, items: Dataset, results: pd.DataFrame) -> None:
        self.rows[None] = rounded({str(name): column.tolist() for name, column in results.items()})
        write(self.path, self.header, self.rows.values())

    def results(self, items: Dataset) -> pd.DataFrame:
        return pd.DataFrame(self.rows[None]).astype({"cue": bool})

    def _key(self, row: Row) -> Hashable:
        return None


def record_of(folder: Path, function: Callable[..., Any], job: tuple[Any, ...]) -> Record | None:
    """Where a call's results are kept, if it is of a shipped model, its own data set's test
    sentences or probes, and settings that can be written down."""
    function = inspect.unwrap(function)
    model = job[0].inner if isinstance(job[0], Remembering) else job[0]
    card = getattr(model, "card", None) if function in KINDS else None
    if card is None:
        return None
    _, _, *given = inspect.signature(function).bind(*job).arguments.items()
    try:  # `fits` only spares work: the settings decide them
        settings = {name: _written(value, card.data) for name, value in given if name != "fits"}
    except TypeError:
        return None
    kind, splits = KINDS[function], (split_of(card.data, name) for name in ("test", "probes"))
    if kind == "cues":
        whole = job[1] == _dataset(card.data)
        return CueRecord(folder, kind, model, settings, next(splits)) if whole else None
    found = next((split for split in splits if all(map(split.key, job[1]))), None)
    return Record(folder, kind, model, settings, found) if found else None


def write(path: Path, header: Row, rows: Iterable[Row]) -> None:
    lines = (json.dumps(line, separators=(",", ":")) + "\n" for line in (header, *rows))
    write_atomically(path, bz2.compress("".join(lines).encode()))


def read(path: Path) -> tuple[Row, list[Row]]:
    """A record's first line, and the others."""
    header, *rows = map(json.loads, bz2.decompress(path.read_bytes()).splitlines())
    return header, rows


def default_attempts(folder: Path) -> pd.DataFrame:
    """A row for each recorded attempt on a test sentence with the default settings of its rules.

    Skipped sentences are left out. `edits` is text, such as `3:founded 7:large`.
    """
    tables = []
    for header, rows in map(read, sorted((folder / "attempts").glob("*.jsonl.bz2"))):
        settings = header["settings"].get("settings") or {"rules": "meaning"}
        if header["split"] == "test" and settings == Attack(rules=settings["rules"]).model_dump():
            tables.append(pd.DataFrame(rows).assign(model=header["model"]))
    table = pd.concat(tables, ignore_index=True).query("outcome != 'skipped'")
    edits = (" ".join(f"{position}:{word}" for position, word in row) for row in table.edits)
    return table.assign(edits=list(edits))


def _written(value: Any, data: str) -> Any:
    """An argument as JSON. The user's own code or data cannot be written, and raises TypeError."""
    if isinstance(value, BaseModel):
        return {name: _written(item, data) for name, item in value}
    if isinstance(value, list):
        return [_written(item, data) for item in value]
    if isinstance(value, Dataset) and value == _dataset(data):
        return data
    if callable(value) and RECIPES.get(getattr(value, "name", "")) == value:
        return value.name
    if isinstance(value, str) and (Path(value).is_absolute() or is_place(value)):
        raise TypeError("a file of this machine")
    return json.loads(json.dumps(value))


def _frame(sentence: Example) -> Hashable:
    """What no attack changes."""
    return len(sentence.words), sentence.spans, sentence.label, *names(sentence)


def _checksum(model: Any) -> str:
    """Computed again only after a weight has changed, since it takes a second."""
    versions = [weight._version for weight in model.network.parameters()]
    if _checksums.get(model, ([], ""))[0] != versions:
        _checksums[model] = versions, model.checksum()
    return _checksums[model][1]


_dataset = cache(load_dataset)
