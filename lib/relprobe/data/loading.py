"""From a source to three checked splits."""

import re
from dataclasses import replace
from pathlib import Path

from relprobe.data.columns import Ends
from relprobe.data.dataset import Dataset, Measure
from relprobe.data.download import fetch
from relprobe.data.example import Example
from relprobe.data.measures import undirected
from relprobe.data.reading import FilePath, LabelMap, Reader, nearest
from relprobe.data.sources import NAMED, Source, resolve, stem
from relprobe.data.splitting import hold_out, subset
from relprobe.errors import RelprobeError
from relprobe.markup import Results

SHARES = {"test": 0.2, "validation": 0.1}
"""What a split without a file takes from the training data, in this order."""

NEGATIVES = ("norelation", "norel", "na", "none", "other")
"""Labels that mean "no relation", without case or punctuation. An earlier one wins."""


def load_dataset(
    source: FilePath | None,
    *,
    test: FilePath | None = None,
    validation: FilePath | None = None,
    negative: str | None = None,
    limit: int | None = None,
    label_map: LabelMap | None = None,
    ends: Ends | None = None,
    skip_bad_rows: bool = False,
    both_orders: bool = False,
) -> Dataset:
    """A named data set, a folder of split files, or one file to split.

    `test` and `validation` are files that replace the source's own splits; with no source, `test`
    is the whole data set. `negative` is the label that means "no relation": by default a usual
    one such as `no_relation`, if present, and with "" none. `limit` keeps at most so many
    sentences of each split. The other options are those of `read`.
    """
    if limit is not None and limit < 1:
        raise RelprobeError(f"limit must be at least 1, not {limit}")
    if source is not None:
        origin = resolve(source)
    elif test is not None:
        origin = Source(stem(Path(test)))
    else:
        raise RelprobeError("There is no data: name a data set or a test file.")
    given = {"validation": validation, "test": test}
    files = origin.files | {split: Path(path) for split, path in given.items() if path is not None}
    paths = {split: fetch(file) if isinstance(file, str) else file for split, file in files.items()}

    if "validation" in paths and "train" not in paths:
        raise RelprobeError(f"{paths['validation']}: validation data needs training data")

    own = Reader(label_map, ends, negative, skip_bad_rows, both_orders)
    splits: dict[str, list[Example]] = {"train": [], "validation": [], "test": []}
    notes: list[str] = []
    for split in (split for split in splits if split in paths):
        # A named data set's ends are known: the setting is for the files that come with it.
        named = source in NAMED and source != "tacred" and given.get(split) is None
        reader = replace(own, ends=None) if named else own
        splits[split], said = reader.read(paths[split], {e.label for e in splits["train"]})
        notes += said
    if "train" in paths:
        splits = _completed(splits, paths)

    labels = sorted({example.label for example in splits["train"] or splits["test"]})
    negative = _negative(labels, negative)
    if limit is not None:
        splits = _limited(splits, limit)
    measure = origin.measure if origin.measure and negative else _measure(labels, negative)
    train, held_out, scored = (Results(splits[name]) for name in ("train", "validation", "test"))
    return Dataset(
        origin.name, train, held_out, scored, negative, measure, origin.credit, tuple(notes)
    )


def _completed(
    splits: dict[str, list[Example]], paths: dict[str, Path]
) -> dict[str, list[Example]]:
    """The splits, with those that have no file taken from the training data."""
    train, held_out = splits["train"], {}
    for split, share in SHARES.items():
        if split not in paths:
            train, held_out[split] = hold_out(train, share, split)
            if not held_out[split]:
                raise RelprobeError(
                    f"{paths['train']}: too few sentences for each label to set {split} data "
                    f"aside: add sentences, or give a {split} file"
                )
        elif (splits[split][0].head is None) != (train[0].head is None):
            marked, plain = ("train", split) if train[0].head else (split, "train")
            raise RelprobeError(f"{paths[marked]} has entities, but {paths[plain]} has none")
    return splits | held_out | {"train": train}


def _limited(splits: dict[str, list[Example]], limit: int) -> dict[str, list[Example]]:
    """Subsets of the splits. Labels that the training subset has no room for leave them all."""
    train = subset(splits["train"], limit)
    labels = {example.label for example in train or splits["test"]}
    limited = {"train": train}
    for split in SHARES:
        limited[split] = subset([e for e in splits[split] if e.label in labels], limit)
        if splits[split] and not limited[split]:
            raise RelprobeError(f"a limit of {limit} leaves no {split} data: raise it")
    return limited


def _negative(labels: list[str], chosen: str | None) -> str | None:
    if chosen is None:
        plain = {re.sub(r"[\W_]+", "", label.casefold()): label for label in labels}
        return next((plain[name] for name in NEGATIVES if name in plain), None)
    if chosen and chosen not in labels:
        raise RelprobeError(
            f"the negative label {chosen!r} does not occur in the data{nearest(chosen, labels)}"
        )
    return chosen or None


def _measure(labels: list[str], negative: str | None) -> Measure:
    if negative is None:
        return "accuracy"
    directed = all(undirected(label) != label for label in labels if label != negative)
    return "macro_f1" if directed else "micro_f1"
