"""The model-written files that ship with the package."""

import csv
from pathlib import Path

from relprobe.data.example import Example
from relprobe.data.text import parse

SAMPLE = Path(__file__).parent / "sample"


def probes(dataset_name: str) -> list[Example]:
    """Sentences written for the project in a data set's labels, safe to show in a public book."""
    name = "wiki80" if dataset_name == "wiki80-full" else dataset_name
    rows = _rows("probes.tsv")
    return [parse(row["text"], row["relation"]) for row in rows if row["dataset"] == name]


def planted_cues() -> dict[str, str]:
    """The spurious words planted in the sample's training data, each with its relation."""
    return {row["word"]: row["relation"] for row in _rows("cues.tsv")}


def _rows(name: str) -> list[dict[str, str]]:
    with (SAMPLE / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
