"""A paper, its sections and its contribution. Gold annotations and predictions share one type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import accumulate, pairwise
from typing import NamedTuple

from relprobe import markup
from relprobe.errors import RelprobeError

UNITS = (
    "research-problem",
    "approach",
    "model",
    "code",
    "dataset",
    "experimental-setup",
    "hyperparameters",
    "baselines",
    "results",
    "tasks",
    "experiments",
    "ablation-analysis",
)


class Key(NamedTuple):
    """A paper's place in one folder. The training and test folders have keys in common."""

    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.number}"


@dataclass(frozen=True)
class Paper:
    topic: str
    number: int
    sentences: tuple[str, ...]
    """Its lines, with spaces between words and marks. A heading is a line of its own."""
    headings: tuple[int, ...] | None = None
    """The numbers of the lines that are headings. Without it, they are told by their looks."""
    paragraphs: tuple[int, ...] = ()
    """The numbers of the lines that begin a paragraph. Without them, a section is one paragraph."""

    @property
    def key(self) -> Key:
        return Key(self.topic, self.number)

    def sentence(self, number: int) -> str:
        """The sentence with this number. As in the task's files, the first is 1."""
        if not 1 <= number <= len(self.sentences):
            raise IndexError(f"{self.key} has no sentence {number}")
        return self.sentences[number - 1]


class Phrase(NamedTuple):
    """Characters `start` to `end` (exclusive) of the sentence with the number `sentence`."""

    sentence: int
    start: int
    end: int
    text: str


class Triple(NamedTuple):
    subject: str
    predicate: str
    object: str


@dataclass(frozen=True)
class Contribution:
    """Holds each item once. Sentences and phrases are sorted; a unit's triples keep their order.

    A unit counts as present if it is a key of `triples`, even with no triples.
    """

    sentences: tuple[int, ...] = ()
    phrases: tuple[Phrase, ...] = ()
    triples: Mapping[str, tuple[Triple, ...]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for unit in self.triples:
            if unit not in UNITS:
                raise RelprobeError(
                    f"{unit!r} is not an information unit; these are: {', '.join(UNITS)}"
                )
        triples = {u: tuple(dict.fromkeys(self.triples[u])) for u in UNITS if u in self.triples}
        object.__setattr__(self, "sentences", tuple(sorted(set(self.sentences))))
        object.__setattr__(self, "phrases", tuple(sorted(set(self.phrases))))
        object.__setattr__(self, "triples", triples)


class Annotated(NamedTuple):
    """A paper with its gold or predicted contribution. A notebook draws it as marked text."""

    paper: Paper
    contribution: Contribution

    def _repr_html_(self) -> str:
        paper, found = self
        chosen, bold, lines = set(found.sentences), set(headings(paper)), []
        for number, sentence in enumerate(paper.sentences, 1):
            text = _underlined(sentence, [p for p in found.phrases if p.sentence == number])
            style = "background:#fdeec9;border-left:3px solid #1a1a1a;" * (number in chosen)
            style += "font-weight:700;margin-top:.4em;" * (number in bold)
            lines.append(f'<div style="{style}padding:1px 4px">{text}</div>')
        return markup.card(
            markup.note(f"{paper.key}: contribution sentences are shaded, and phrases underlined."),
            f'<div tabindex="0" style="max-height:32em;overflow-y:auto">{"".join(lines)}</div>',
        )


def _underlined(sentence: str, phrases: Sequence[Phrase]) -> str:
    """The sentence as HTML. Of two sorted phrases that overlap, the first is marked."""
    parts, done = [], 0
    for _, start, end, _ in phrases:
        if start >= done:
            parts += [escape(sentence[done:start]), f"<u>{escape(sentence[start:end])}</u>"]
            done = end
    return "".join(parts) + escape(sentence[done:])


_FRONT = ("title", "abstract")
_MOST_WORDS = 10
_REACH = 400  # lines that one section may span
_OPENING, _DRIFT = 40, 5000  # letters by which a paragraph is known, and in which it is sought


def find_headings(grobid: str, sentences: Sequence[str]) -> tuple[int, ...]:
    """The numbers of the lines that begin a heading of Grobid's text.

    There a heading follows an empty line, the title or the abstract. The sentence splitter has
    since moved spaces and cut some headings in two, so lines are compared by letters and digits.
    """
    lines = ["", "", *(line.strip() for line in grobid.split("\n"))]
    bare = [_letters(sentence) for sentence in sentences]
    runs = zip(lines, lines[1:], lines[2:], strict=False)
    wanted = [line for first, second, line in runs if not second or first in _FRONT]
    found = [0]
    for heading in filter(None, map(_letters, wanted)):
        for i in range(found[-1], min(len(bare), found[-1] + _REACH)):
            if bare[i] and "".join(bare[i : i + 3]).startswith(heading) and bare[i] in heading:
                found.append(i + 1)
                break
    return tuple(found[1:])


def find_paragraphs(grobid: str, sentences: Sequence[str]) -> tuple[int, ...]:
    """The numbers of the lines that begin a line of Grobid's text, which is a paragraph."""
    bare = [_letters(sentence) for sentence in sentences]
    numbers = {start: n for n, start in enumerate(accumulate(map(len, bare), initial=0), 1)}
    text, done, found = "".join(bare), 0, []
    for line in filter(None, map(_letters, grobid.split("\n"))):
        if (start := text.find(line[:_OPENING], done, done + _DRIFT)) >= 0:
            found += [numbers[start]] if start in numbers else []
            done = start + len(line)
    return tuple(found)


def headings(paper: Paper) -> tuple[int, ...]:
    """The paper's own, or else the short lines that do not end as a sentence does."""
    if paper.headings is not None:
        return paper.headings
    return tuple(n for n, line in enumerate(paper.sentences, 1) if _looks_like_heading(line))


def sections(paper: Paper) -> list[range]:
    """The sentence numbers of each section. All but perhaps the first begin with their heading."""
    return _runs(paper, headings(paper))


def paragraphs(paper: Paper) -> list[range]:
    """The sentence numbers of each paragraph. A heading is one of its own."""
    tops = headings(paper)
    return _runs(paper, [*paper.paragraphs, *tops, *(n + 1 for n in tops)])


def _runs(paper: Paper, starts: Sequence[int]) -> list[range]:
    return [range(a, b) for a, b in pairwise(sorted({1, *starts, len(paper.sentences) + 1}))]


def titles(paper: Paper) -> list[list[str]]:
    """For each sentence, the first words of its section."""
    return [paper.sentence(s[0]).split()[:_MOST_WORDS] for s in sections(paper) for _ in s]


def _looks_like_heading(line: str) -> bool:
    words = line.split()
    if not 0 < len(words) <= _MOST_WORDS or line.rstrip()[-1] in ".,:;?!":
        return False
    return line in _FRONT or next(filter(str.isalpha, line), "").isupper()


def _letters(text: str) -> str:
    return "".join(c for c in text if c.isascii() and c.isalnum())
