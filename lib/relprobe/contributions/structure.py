"""What the selector sees of a sentence: the readers' scores, and where it stands in its paper."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import rankdata
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from torch import Tensor

from relprobe.contributions.paper import UNITS, Paper, paragraphs, sections

HEADINGS = (
    *("^title", "^abstract", "introduction", "related|background|previous|prior|prelim"),
    *("model|approach|method|architecture|framework", "experiment|evaluation", "data|corpus"),
    *("set.{0,3}up|setting|implementation|param|training|detail", "baseline|compar"),
    *("result|performance", "ablation", "analysis|effect|impact|study|discussion"),
    *("case|error|visual|qualit|example", "conclu|future", "appendix|supplement"),
)
"""Kinds of section. The corpus does not say which section a subsection belongs to, so the kinds
before and after it stand in for that."""
_FRONT = 3  # kinds that are before nearly every section
_LOOKS = (
    *(r"\d", r"\d ?\. ?\d", "%", r"\b[Ww]e\b", r"\b[Oo]ur\b", "Table|Figure|Fig ", "=", r"\?"),
    *(r"^\W", "^[a-z]", r"\.$", ":$", ":", "http|github", r"\(", r"^(However|But|This|These|It)\b"),
)
PLAIN = 17 + 2 * len(UNITS)
"""The first features, which tell only of scores and sections."""
FEATURES = PLAIN + 10 + 3 * len(HEADINGS) - 2 * _FRONT + 6 + len(_LOOKS)
_hashed = HashingVectorizer(stop_words="english", binary=True, alternate_sign=False, norm=None)


class StackerInput(NamedTuple):
    """What a stacker sees of a paper of n sentences."""

    scores: Tensor  # [n, classes]: a reader's log probabilities
    features: Tensor  # [n, FEATURES]
    sections: Tensor  # [n, sections]: one-hot


def stacker_input(paper: Paper, scores: np.ndarray, lexical: np.ndarray) -> StackerInput:
    """From a reader's log probabilities and the linear model's log odds for each sentence."""
    parts, n = sections(paper), len(scores)
    units = np.exp(scores[:, 1:])
    chance, odds = units.sum(1), np.logaddexp.reduce(scores[:, 1:], 1) - scores[:, 0]
    kinds = np.exp(scores[:, 1:] - (odds + scores[:, 0])[:, None])
    section, place, length = _places(parts)
    before = units.cumsum(0) - units
    words = [line.lower().split() for line in paper.sentences]
    title = {word for line in words[1:2] for word in line if len(word) > 3}
    counts = [
        *(place, length, length - place, np.arange(n), section, list(map(len, words))),
        *(rankdata(-odds), rankdata(-lexical), [len(title.intersection(w)) for w in words]),
        *((kinds * mass).sum(1) for mass in (before, units.sum(0) - before - units)),
    ]
    columns = [odds / 3, lexical / 3, chance, np.arange(n) / n, place == 0, place == 1]
    columns += [*map(_scaled, counts), kinds, units]
    columns += _in_paragraph(paper, chance, np.arange(n) - place, length)
    columns += [_kinds_of_section([paper.sentence(part[0]) for part in parts])[section]]
    columns += [*_likeness(paper, chance), matches(_LOOKS, paper.sentences)]
    arrays = scores, np.column_stack(columns), np.eye(len(parts))[section]
    return StackerInput(*(torch.tensor(a, dtype=torch.float32) for a in arrays))


def with_context(paper: StackerInput) -> Tensor:
    """The features, with the scores of a sentence's neighbours, its section and its unit.

    A stacker gathers these itself, but a tree sees one row.
    """
    features, member, units = paper.features, paper.sections, paper.scores[:, 1:].exp()
    odds, chance = features[:, :2], features[:, 2:3]
    kinds, sums = paper.scores[:, 1:].softmax(1), member @ (member.T @ features[:, :3])
    in_paper = (kinds * units.sum(0)).sum(1)
    in_section = (kinds * (member @ (member.T @ units))).sum(1)
    columns = [odds.roll(k, 0) for k in (-3, -2, -1, 1, 2, 3)]
    columns += [sums / (member @ member.sum(0))[:, None], sums[:, 2]]
    columns += [member @ (member * chance).amax(0), chance.sum().expand_as(chance)]
    columns += [in_paper, in_section / (in_paper + 1e-6)]
    return torch.column_stack([features, *columns])


def matches(patterns: Sequence[str], lines: Sequence[str]) -> np.ndarray:
    """Whether each line holds each pattern, [lines, patterns]."""
    return np.array([[bool(re.search(p, line)) for p in patterns] for line in lines])


def _places(parts: Sequence[range]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sentence's part, its place in that part, and the part's length."""
    lengths = np.array(list(map(len, parts)))
    owner = np.repeat(range(len(parts)), lengths)
    return owner, np.concatenate(list(map(np.arange, lengths))), lengths[owner]


def _scaled(count: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.log1p(count) / 2


def _in_paragraph(
    paper: Paper, chance: np.ndarray, top: np.ndarray, extent: np.ndarray
) -> list[np.ndarray]:
    """Ten features. `top` and `extent` are the first index and the length of the section."""
    own, place, length = _places(paragraphs(paper))
    starts, later = np.flatnonzero(place == 0), own[top + extent - 1] - own
    mean = np.add.reduceat(chance, starts)[own] / length
    scores = [2 * mean, chance[starts][own], np.maximum.reduceat(chance, starts)[own]]
    counts = map(_scaled, (place, length, own - own[top], later))
    return [place == 0, place == length - 1, later == 0, *scores, *counts]


def _kinds_of_section(headings: Sequence[str]) -> np.ndarray:
    """For each section, its own kinds, and those of earlier and of later ones."""
    own = matches(HEADINGS, [heading.lower() for heading in headings])
    body = own[:, _FRONT:]
    return np.hstack([own, (body.cumsum(0) > body) / 2, (body.sum(0) > body.cumsum(0)) / 2])


def _likeness(paper: Paper, chance: np.ndarray) -> list[np.ndarray]:
    """Six features: how like a sentence is to its title, its neighbour and other sentences."""
    rows = TfidfTransformer().fit_transform(_hashed.transform(paper.sentences))
    number, own = np.arange(1, len(chance) + 1), np.asarray(rows.power(2).sum(1)).ravel()

    def like(weights: np.ndarray) -> np.ndarray:  # the weighted mean cosine with the others
        return (rows @ (rows.T @ weights) - own * weights) / (weights.sum() + 1e-6)

    abstract = np.isin(number, [n for part in sections(paper)[1:2] for n in part])
    previous = np.asarray(rows.multiply(rows[number - 2]).sum(1)).ravel()
    front = [3 * like(number == 2), 6 * like(abstract), 2 * previous]
    return [*front, *(12 * like(weights) for weights in (chance, chance**3, number > 0))]
