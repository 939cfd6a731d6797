"""Read a data file, or say on which lines and why it cannot be read."""

import difflib
import json
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_args

from relprobe.data import columns, documents, formats, limits
from relprobe.data.columns import Ends
from relprobe.data.example import Example
from relprobe.data.files import read_text
from relprobe.data.records import Positions, to_example, to_label
from relprobe.data.text import squeezed, tidy
from relprobe.errors import RelprobeError
from relprobe.markup import Results

FilePath = str | os.PathLike[str]

LabelMap = Mapping[Any, str] | Sequence[str] | FilePath
"""New labels by old label, the names of the labels 0, 1, 2..., or a file that holds either."""

LISTED = 200
"""The most bad rows that a message lists. The rest are counted."""


def read(
    path: FilePath,
    *,
    label_map: LabelMap | None = None,
    ends: Ends | None = None,
    negative: str | None = None,
    skip_bad_rows: bool = False,
    require_labels: bool = True,
    both_orders: bool = False,
) -> list[Example]:
    """The examples of a file in any supported format, or of a BRAT folder, in their order.

    `label_map` renames labels. `ends` says whether entity ends are "inclusive" or "exclusive".
    `negative` labels the unrelated pairs of an annotated document: `no_relation` by default, and
    "" leaves them out. With `both_orders` they come in both, as does the reverse of a relation.
    `skip_bad_rows` leaves out the rows that cannot be read, and prints their number. Without
    `require_labels`, a row may have no label, and gets the empty one.
    """
    reader = Reader(label_map, ends, negative, skip_bad_rows, both_orders, require_labels)
    return reader.read(path).examples


class Contents(NamedTuple):
    examples: list[Example]
    notes: list[str]
    """What was assumed or left out."""


class BadRow(NamedTuple):
    after: int
    """How many examples came before it."""
    place: str
    cause: str


@dataclass(frozen=True)
class Reader:
    """The options of `read`, for several files."""

    label_map: LabelMap | None = None
    ends: Ends | None = None
    negative: str | None = None
    skip_bad_rows: bool = False
    both_orders: bool = False
    require_labels: bool = True

    def __post_init__(self) -> None:
        if self.ends not in (None, *get_args(Ends)):
            raise RelprobeError(f"ends must be 'inclusive' or 'exclusive', not {self.ends!r}")

    def read(self, path: FilePath, known: Collection[str] = ()) -> Contents:
        """A file's examples, whose labels must be among `known` if any are. Notes are printed."""
        examples: list[Example] = []
        places: list[str] = []
        bad: list[BadRow] = []
        notes: list[str] = []
        renames, stopped = self.renames, []
        try:
            for place, row in self._rows(Path(path).expanduser(), notes):
                if isinstance(row, RelprobeError):
                    bad.append(BadRow(len(examples), place, str(row)))
                else:
                    examples.append(row)
                    places.append(place)
                if len(examples) + len(bad) > limits.MAX_SENTENCES:
                    raise RelprobeError(f"{place}: the limit is {limits.MAX_SENTENCES:,} sentences")
        except RelprobeError as error:
            placed = re.match(r"(line|row|record) \d", str(error))
            stopped = [f"{path}{',' if placed else ':'} {error}"]
        examples = _with_one_spelling(examples, notes)
        if renames:
            examples = _renamed(examples, renames, notes)
        if misfits := self._misfits(examples, places, known):
            bad = sorted(
                bad + [BadRow(i, places[i], cause) for i, cause in misfits.items()],
                key=lambda row: row.after,
            )
            examples = [example for i, example in enumerate(examples) if i not in misfits]
        if stopped or (bad and not (examples and self.skip_bad_rows)):
            advice = (
                f"{_counted(len(bad), 'bad row')} and {len(examples):,} good. "
                "To go on with the good ones, set `skip_bad_rows` (--skip-bad-rows)."
            )
            closing = stopped or ([advice] if examples else [])
            raise RelprobeError("\n".join(_listed(path, bad) + closing))
        if not examples:
            why = f" ({'; '.join(notes)})" if notes else ""
            raise RelprobeError(f"{path}: the file is empty: it holds no sentences{why}")
        if bad:
            print(*_listed(path, bad), sep="\n", file=sys.stderr)
            notes.append(f"skipped {_counted(len(bad), 'bad row')} and kept {len(examples):,}")
        wanted = self.negative is None and self.require_labels and not known
        if wanted and examples[0].head and all(_is_number(e.label) for e in examples):
            notes.append(
                'the labels are numbers, so none is taken to mean "no relation" and the measure is '
                "accuracy. If one means that, set `negative`, or name the labels with `label_map`"
            )
        notes = [f"{Path(path).name}: {note}." for note in notes]
        for note in notes:
            print(note, file=sys.stderr)
        return Contents(Results(examples), notes)

    def _rows(self, path: Path, notes: list[str]) -> Iterator[tuple[str, Example | RelprobeError]]:
        """Each row's place with its example or its fault. A fault of the whole file is raised."""
        records = formats.open_records(path, self.require_labels, notes)
        column_ends = cache(lambda: self.ends or _column_ends(records, notes))
        positions = Positions(self.ends == "inclusive", column_ends)
        negative = "no_relation" if self.negative is None else self.negative
        annotated = passed_over = relations = 0
        kinds: set[tuple[bool, bool]] = set()  # whether a pair is unrelated, and its head the later
        for place, record in records():
            rows: list[Example | RelprobeError]
            try:
                if tool := documents.tool(record):
                    record = documents.adapt(record, tool)
                    if record is None:
                        passed_over += 1
                        continue
                if isinstance(record, documents.Document):
                    annotated += 1
                    relations += len(record.relations or [])
                    found = list(documents.pairs(record, negative, self.both_orders))
                    kinds |= {(e.label == negative, e.spans[0] > e.spans[1]) for e in found}
                    rows = [*found]
                elif isinstance(record, RelprobeError):
                    rows = [record]
                else:
                    rows = [to_example(record, positions)]
            except RelprobeError as error:
                rows = [error]
            for row in rows:
                yield place, row
        if annotated and not relations and self.require_labels:
            raise RelprobeError("no relation is annotated in any document")
        if (True, False) in kinds and (False, True) in kinds and (True, True) not in kinds:
            notes.append(
                "unrelated pairs have the earlier entity as their head, so a later head gives a "
                "relation away. To have them in both orders, set `both_orders` (--both-orders)"
            )
        if passed_over:
            notes.append(f"left out {_counted(passed_over, 'task')} without an accepted annotation")

    @cached_property
    def renames(self) -> dict[str, str]:
        """The new label for each old one, which is written without case or spaces."""
        table: Any = self.label_map
        if isinstance(table, str | os.PathLike):
            table = _label_file(Path(table))
        if table is None:
            return {}
        try:
            items = table.items() if isinstance(table, Mapping) else enumerate(table)
            renames = {squeezed(to_label(old)): to_label(new) for old, new in items}
        except (RelprobeError, TypeError):
            renames = {}
        if not renames or not all(renames.values()):
            raise RelprobeError(
                "the label map must be a list of names, or give a new label for each old one"
            )
        return renames

    def _misfits(
        self, examples: list[Example], places: list[str], known: Collection[str]
    ) -> dict[int, str]:
        """By index, why examples that are sound alone do not fit the rest of the file."""
        causes: dict[str, str] = {}
        spellings: dict[str, str] = {}
        for label, _ in Counter(example.label for example in examples).most_common():
            if not label:
                if self.require_labels:
                    causes[label] = "the label is missing: 'relation' or 'label' is absent or empty"
            elif known and label not in known:
                causes[label] = (
                    f"the label {label!r} does not occur in the training data"
                    + nearest(label, known)
                )
            elif (twin := spellings.setdefault(squeezed(label), label)) != label:
                causes[label] = f"the label {label!r} differs only in case or spacing from {twin!r}"
        found = {i: causes[e.label] for i, e in enumerate(examples) if e.label in causes}
        kinds = Counter(example.head is None for example in examples)
        if len(kinds) > 1:
            plain = kinds.most_common()[0][0]
            usual = next(p for p, e in zip(places, examples, strict=True) if (not e.head) == plain)
            here, there = ("entities", "none") if plain else ("no entities", "them")
            cause = f"this row has {here}, but {usual} has {there}: give entities in all or none"
            found |= {i: cause for i, e in enumerate(examples) if (not e.head) != plain}
        return found


def nearest(label: str, labels: Collection[str]) -> str:
    """The end of a message that suggests one of `labels`, if one is close."""
    folded = {known.casefold(): known for known in sorted(labels)}
    close = difflib.get_close_matches(label.casefold(), folded, n=1)
    return f"; the nearest is {folded[close[0]]!r}" if close else ""


def _column_ends(records: Callable[[], formats.Records], notes: list[str]) -> Ends | None:
    """What the rows show. Failing that, TACRED's own layout has TACRED's inclusive ends."""
    if ends := columns.shown_ends(record for _, record in records()):
        return ends
    place, first = next(records())
    listed = "record" in place and isinstance(first, dict) and "subj_end" in first
    if listed and not _is_number(str(first.get("relation"))):
        notes.append(
            "entity ends were taken as inclusive, like TACRED's. If they are not, set `ends`"
        )
        return "inclusive"
    return None


def numbered_labels(path: Path) -> list[str]:
    """The names that a label map's file gives to 0, 1, 2 and so on."""
    names = Reader(path).renames
    if gaps := [n for n in range(len(names)) if str(n) not in names]:
        raise RelprobeError(f"{path} must name the labels from 0 on, and has no name for {gaps[0]}")
    return [names[str(n)] for n in range(len(names))]


def _label_file(path: Path) -> Any:
    """A JSON list or object, OpenNRE's `rel2id.json` turned round, or a name on each line."""
    try:
        text = read_text(path, []).strip()
        table = json.loads(text) if text.startswith(("[", "{")) else text.splitlines()
    except (RelprobeError, ValueError, RecursionError) as error:
        raise RelprobeError(f"the label map {path}: {error}") from None
    if isinstance(table, dict) and {int, float} & set(map(type, table.values())):
        if odd := [name for name, number in table.items() if columns.whole_number(number) is None]:
            raise RelprobeError(f"the label map {path}: {odd[0]!r} has no whole number")
        if len(set(map(columns.whole_number, table.values()))) < len(table):
            raise RelprobeError(f"the label map {path}: two names have the same number")
        return {number: name for name, number in table.items()}
    return table


def _renamed(examples: list[Example], renames: dict[str, str], notes: list[str]) -> list[Example]:
    labels = {example.label for example in examples} - {""}
    new = {label: renames[squeezed(label)] for label in labels if squeezed(label) in renames}
    if kept := sorted(labels - new.keys() - set(renames.values())):
        more = f" and {len(kept) - 5:,} more" if len(kept) > 5 else ""
        notes.append(f"the label map leaves {', '.join(map(repr, kept[:5]))}{more} unchanged")
    return [replace(e, label=new[e.label]) if e.label in new else e for e in examples]


def _with_one_spelling(examples: list[Example], notes: list[str]) -> list[Example]:
    """Entity types that differ only in case, spacing or a full stop take the commonest spelling."""
    counts = Counter(kind for e in examples for kind in (e.head_type, e.tail_type))
    usual: dict[str, str] = {}
    new = {k: usual.setdefault(squeezed(k).rstrip("."), tidy(k)) for k, _ in counts.most_common()}
    changed = [f"{old!r} as {new[old]!r}" for old in new if new[old] != old]
    if not changed:
        return examples
    notes.append(f"read the entity type {', '.join(changed)}")
    return [replace(e, head_type=new[e.head_type], tail_type=new[e.tail_type]) for e in examples]


def _is_number(label: str) -> bool:
    return label.lstrip("+-").isdecimal()


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(path: FilePath, bad: list[BadRow]) -> list[str]:
    """A line for each cause, with the places where it occurs."""
    places: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for row in bad[:LISTED]:
        places[row.cause][row.place] = None
    lines = [
        f"{path}, {first}: {cause}" + (f" (also {'; '.join(others)})" if others else "")
        for cause, (first, *others) in places.items()
    ]
    return lines + ([f"... and {len(bad) - LISTED:,} more bad rows."] if bad[LISTED:] else [])
