"""Samplers draw one epoch's batches from that epoch's own random generator."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from relprobe.training.losses import Instance

Sampler = Callable[[np.random.Generator], list[list[Instance]]]
Draw = Callable[[np.random.Generator, int], Sequence[Instance]]
"""Makes that many fresh instances."""


def shuffled(instances: Sequence[Instance], size: int) -> Sampler:
    """Every instance once, in batches of at most `size`."""
    return lambda random: _dealt(instances, math.ceil(len(instances) / size), random)


def with_extra(instances: list[Instance], pool: Sequence[Instance], size: int) -> Sampler:
    """Every instance once, and as many from the pool, drawn anew."""

    def sample(random: np.random.Generator) -> list[list[Instance]]:
        drawn = np.resize(random.permutation(len(pool)), len(instances)).tolist() if pool else []
        return shuffled(instances + [pool[i] for i in drawn], size)(random)

    return sample


def fixed_ratio(
    positives: Sequence[Instance], negatives: Sequence[Instance] | Draw, ratio: int, size: int
) -> Sampler:
    """Every positive once, with `ratio` times as many negatives in each batch, drawn anew."""

    def sample(random: np.random.Generator) -> list[list[Instance]]:
        wanted = ratio * len(positives)
        if callable(negatives):
            drawn = negatives(random, wanted)
        else:
            drawn = [negatives[i] for i in random.permutation(len(negatives))[:wanted].tolist()]
        count = math.ceil((len(positives) + len(drawn)) / size)
        pairs = zip(_dealt(positives, count, random), _dealt(drawn, count, random), strict=True)
        return [yes + no for yes, no in pairs if yes or no]

    return sample


def at_most[T](items: Sequence[T], most: int | None, seed: int) -> list[T]:
    """A seeded draw, in the items' order."""
    drawn = np.random.default_rng(seed).permutation(len(items))[:most]
    return [items[i] for i in sorted(drawn.tolist())]


def _dealt(
    instances: Sequence[Instance], count: int, random: np.random.Generator
) -> list[list[Instance]]:
    parts = np.array_split(random.permutation(len(instances)), count)
    return [[instances[i] for i in part.tolist()] for part in parts]
