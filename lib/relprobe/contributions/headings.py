"""A paper's sections: from Grobid's file where the corpus has one, or else by a line's looks."""

from collections.abc import Sequence
from itertools import pairwise

from relprobe.contributions.paper import Paper

_FRONT = ("title", "abstract")
_MOST_WORDS = 10
_REACH = 400  # lines that one section may span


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


def headings(paper: Paper) -> tuple[int, ...]:
    """The paper's own, or else the short lines that do not end as a sentence does."""
    if paper.headings is not None:
        return paper.headings
    return tuple(n for n, line in enumerate(paper.sentences, 1) if _looks_like_heading(line))


def sections(paper: Paper) -> list[range]:
    """The sentence numbers of each section. All but perhaps the first begin with their heading."""
    starts = sorted({1, *headings(paper), len(paper.sentences) + 1})
    return [range(a, b) for a, b in pairwise(starts)]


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
