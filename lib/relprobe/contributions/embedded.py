"""The model-written papers that ship with the package. sample/README.md gives their notation."""

import re
from collections import Counter
from pathlib import Path

from relprobe.contributions.links import DIRECT, NAMES, ROOT
from relprobe.contributions.paper import Annotated, Contribution, Paper, Phrase, Triple

SAMPLE = Path(__file__).parent / "sample"

_PHRASE = re.compile(r"\[(.+?)\]")


def sample_papers(split: str) -> list[Annotated]:
    """The papers of `train` or `test`."""
    papers, topic = [], ""
    numbers: Counter[str] = Counter()
    for block in (SAMPLE / f"{split}.txt").read_text(encoding="utf-8").split("\n\n"):
        lines = block.splitlines()
        if lines[0].startswith("= "):
            topic = lines.pop(0).removeprefix("= ")
        papers.append(_annotated(topic, numbers[topic], lines))
        numbers[topic] += 1
    return papers


def _annotated(topic: str, number: int, lines: list[str]) -> Annotated:
    sentences: list[str] = []
    phrases: list[Phrase] = []
    triples: dict[str, tuple[Triple, ...]] = {}
    for line in lines:
        marked, *labels = line.removeprefix("# ").split(" | ")
        sentences.append(_PHRASE.sub(r"\1", marked))
        for count, found in enumerate(_PHRASE.finditer(marked)):
            start = found.start() - 2 * count
            phrases.append(Phrase(len(sentences), start, start + len(found[1]), found[1]))
        if labels:
            here, before = (
                [phrase.text for phrase in phrases if phrase.sentence == len(sentences) - back]
                for back in (0, 1)
            )
            triples[labels[0]] = (*triples.get(labels[0], ()), *_triples(here, before, *labels))
    chosen = tuple(phrase.sentence for phrase in phrases)
    headings = tuple(n for n, line in enumerate(lines, start=1) if line.startswith("# "))
    paper = Paper(topic, number, tuple(sentences), headings)
    return Annotated(paper, Contribution(chosen, tuple(phrases), triples))


def _triples(here: list[str], before: list[str], unit: str, links: str = "") -> list[Triple]:
    if unit in DIRECT:
        return [Triple(ROOT, DIRECT[unit], text) for text in here]
    names = {"U": NAMES[unit], "has": "has", "name": "name"}
    names |= {str(number): text for number, text in enumerate(here, start=1)}
    names |= {f"^{number}": text for number, text in enumerate(before, start=1)}
    return [
        Triple(ROOT, "has", NAMES[unit]),
        *(Triple(*(names[key] for key in link.split())) for link in links.split(", ")),
    ]
