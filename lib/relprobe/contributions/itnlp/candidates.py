"""The two triple generators, and the two kinds of negative that the classifier learns from."""

from collections.abc import Callable, Sequence
from itertools import combinations, permutations

import numpy as np

from relprobe.contributions.links import HAS, UNIT, Link

Surprise = Callable[[Sequence[str]], np.ndarray]
"""How unlikely a language model finds each text."""


def combined(count: int) -> list[Link]:
    """Every three of `count` phrases in the sentence's order, and the same under the unit."""
    inside = [Link(*three) for three in combinations(range(count), 3)]
    under = [Link(UNIT, *two) for two in combinations([HAS, *range(count)], 2)]
    return inside + under


def ranked(sentences: Sequence[Sequence[str]], surprise: Surprise) -> list[list[Link]]:
    """As `combined`, for each sentence's phrases, but any three in the order that reads best."""
    links = [combined(len(phrases)) for phrases in sentences]
    places = [(i, k) for i, row in enumerate(links) for k, link in enumerate(row) if min(link) >= 0]
    orders = [[Link(*order) for order in permutations(links[i][k])] for i, k in places]
    texts = [
        " ".join(sentences[i][place] for place in order)
        for (i, _), six in zip(places, orders, strict=True)
        for order in six
    ]
    scores = np.reshape(surprise(texts) if texts else [], (-1, 6))
    for (i, k), six, row in zip(places, orders, scores, strict=True):
        links[i][k] = six[row.argmin()]
    return links


def replaced(link: Link, count: int, random: np.random.Generator) -> Link:
    """Random replacement (RR): one of the link's phrases gives way to another of the sentence."""
    others = [i for i in range(count) if i not in link]
    slot = random.choice([k for k, place in enumerate(link) if place >= 0])
    new = int(random.choice(others)) if others else link[slot]
    return Link._make((*link[:slot], new, *link[slot + 1 :]))


def selected(link: Link, count: int, random: np.random.Generator) -> Link:
    """Random selection (RS): any candidate of the sentence."""
    candidates = combined(count)
    return candidates[random.integers(len(candidates))]
