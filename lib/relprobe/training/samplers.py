"""Samplers draw one epoch's batches from that epoch's own random generator."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from relprobe.training.lessons import Lesson

T = TypeVar("T")
Sampler = Callable[[np.random.Generator], list[list[Lesson]]]
Draw = Callable[[np.random.Generator, int], Sequence[Lesson]]
"""Makes that many fresh lessons."""


def shuffled(lessons: Sequence[Lesson], size: int) -> Sampler:
    """Every lesson once, in batches of at most `size`."""
    return lambda random: _dealt(lessons, math.ceil(len(lessons) / size), random)


def with_extra(lessons: list[Lesson], pool: Sequence[Lesson], size: int) -> Sampler:
    """Every lesson once, and as many from the pool, drawn anew."""

    def sample(random: np.random.Generator) -> list[list[Lesson]]:
        drawn = np.resize(random.permutation(len(pool)), len(lessons)).tolist() if pool else []
        return shuffled(lessons + [pool[i] for i in drawn], size)(random)

    return sample


def fixed_ratio(
    positives: Sequence[Lesson], negatives: Sequence[Lesson] | Draw, ratio: int, size: int
) -> Sampler:
    """Every positive once, with `ratio` times as many negatives in each batch, drawn anew."""

    def sample(random: np.random.Generator) -> list[list[Lesson]]:
        wanted = ratio * len(positives)
        if callable(negatives):
            drawn = negatives(random, wanted)
        else:
            drawn = [negatives[i] for i in random.permutation(len(negatives))[:wanted]]
        count = math.ceil((len(positives) + len(drawn)) / size)
        pairs = zip(_dealt(positives, count, random), _dealt(drawn, count, random), strict=True)
        return [yes + no for yes, no in pairs if yes or no]

    return sample


def at_most(items: Sequence[T], most: int | None, seed: int) -> list[T]:
    """A seeded draw, in the items' order."""
    return [items[i] for i in sorted(np.random.default_rng(seed).permutation(len(items))[:most])]


def _dealt(
    lessons: Sequence[Lesson], count: int, random: np.random.Generator
) -> list[list[Lesson]]:
    parts = np.array_split(random.permutation(len(lessons)), count)
    return [[lessons[i] for i in part] for part in parts]
