"""A system's answers in one small file, as line numbers and offsets, with no sentence in it.

The file is gzipped JSON Lines. Its first line says how the answers were made, and each other line
is a paper's. A place is `[sentence, start, end]`. A triple's part is the index of one of the
paper's phrases, a place, or text that its sentences do not hold, such as a unit's name.
"""

import gzip
import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from relprobe.contributions.extraction import Extraction, Finding
from relprobe.contributions.paper import Contribution, Key, Paper, Phrase, Triple
from relprobe.errors import RelprobeError
from relprobe.files import write_atomically

FILES = {
    "nothing": "answers.jsonl.gz",
    "sentences": "given-sentences.jsonl.gz",
    "phrases": "given-phrases.jsonl.gz",
}
"""The files in a system's folder, by the gold input that it was given."""
Row = dict[str, Any]


def write_answers(
    path: Path, header: Mapping[str, Any], answers: Iterable[tuple[Paper, Extraction]]
) -> None:
    """Write each paper's answer after the `header`. Confidences keep three digits."""
    lines = [header, *(_row(paper, answer) for paper, answer in answers)]
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    write_atomically(path, gzip.compress(text.encode(), mtime=0))


def read_answers(path: Path, papers: Sequence[Paper]) -> tuple[Row, dict[Key, Extraction]]:
    """The header, and the answers with their text put back from the `papers`."""
    texts, found, number = {paper.key: paper for paper in papers}, {}, 1
    try:
        first, *lines = gzip.decompress(path.read_bytes()).splitlines()
        header = json.loads(first)
        for line in lines:
            number += 1
            row = json.loads(line)
            key = Key(row["topic"], row["number"])
            if key not in texts or _checksum(texts[key]) != row["text"]:
                raise RelprobeError(
                    f"{path}, line {number}: the gold papers lack the {key} that this answers. "
                    "The training and the test folder use the same names for different papers."
                )
            found[key] = _answer(texts[key], row)
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise RelprobeError(f"{path}, line {number}: not a file of answers: {error}") from None
    return header, found


def _row(paper: Paper, answer: Extraction) -> Row:
    found = answer.contribution
    indices = {phrase.text: i for i, phrase in enumerate(found.phrases)}

    def part(text: str, numbers: Sequence[int]) -> int | list[int] | str:
        if text in indices:
            return indices[text]
        starts = ((n, paper.sentence(n).find(text)) for n in numbers)
        return next(([n, start, start + len(text)] for n, start in starts if start >= 0), text)

    return {
        "topic": paper.topic,
        "number": paper.number,
        "text": _checksum(paper),
        "sentences": found.sentences,
        # A few gold phrases differ from the text at their place.
        "phrases": [p[:3] if _at(paper, *p[:3]) == p else p for p in found.phrases],
        "units": {
            unit: [
                [*(part(text, f.sentences) for text in f.triple), f.sentences]
                + [round(f.confidence, 3)]
                for f in answer.findings
                if f.unit == unit
            ]
            for unit in found.triples
        },
    }


def _answer(paper: Paper, row: Row) -> Extraction:
    phrases = [_at(paper, *p) if len(p) == 3 else Phrase(*p) for p in row["phrases"]]

    def text(part: int | list[int] | str) -> str:
        if isinstance(part, str):
            return part
        return (phrases[part] if isinstance(part, int) else _at(paper, *part)).text

    findings = tuple(
        Finding(unit, Triple(*map(text, parts)), tuple(numbers), confidence)
        for unit, rows in dict(row["units"]).items()
        for *parts, numbers, confidence in rows
    )
    triples = {unit: tuple(f.triple for f in findings if f.unit == unit) for unit in row["units"]}
    return Extraction(Contribution(tuple(row["sentences"]), tuple(phrases), triples), findings)


def _at(paper: Paper, number: int, start: int, end: int) -> Phrase:
    return Phrase(number, start, end, paper.sentence(number)[start:end])


def _checksum(paper: Paper) -> int:
    return zlib.crc32("\n".join(paper.sentences).encode())
