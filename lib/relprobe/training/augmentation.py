"""Extra training sentences. Each function varies one sentence, and keeps its label."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from relprobe.analysis.cues import context_words
from relprobe.attacks import english
from relprobe.data.example import Example
from relprobe.data.variants import Name, names, renamed

Random = np.random.Generator
Augmentation = Callable[[Example, Random], Example]
WILD = 0.5
"""The share of swaps that bring in any word, so that a repair is not tied to one dictionary."""
SAME_LABEL = 0.95
"""The share of new names that come from a sentence of the same relation. The others make a model
read the context, but many of them cost accuracy under the consistency loss."""


def reworded(
    example: Example,
    offered: Mapping[int, Sequence[str]],
    salience: Sequence[float],
    vocabulary: Sequence[str],
    share: float,
    random: Random,
) -> Example:
    """Swap a share of the editable words, drawn by their squared salience."""
    if not offered:
        return example
    weights = np.square([salience[i] for i in offered]) + 1e-12
    count = max(1, round(share * len(offered)))
    for i in random.choice(list(offered), count, replace=False, p=weights / weights.sum()).tolist():
        words = vocabulary if vocabulary and random.random() < WILD else offered[i]
        example = example.swap(i, words[int(random.integers(len(words)))])
    return example


def typed_names(train: Sequence[Example]) -> Augmentation:
    """Replaces one proper name, or both, by another of its type from the training sentences.

    Where the data gives no types, a name comes from the same role in the same relation.
    """
    donors: dict[Hashable, list[Name]] = defaultdict(list)

    def kinds(example: Example, k: int) -> list[Hashable]:
        kind = (example.head_type, example.tail_type)[k]
        return [(example.label, k, kind), kind or (example.label, k, kind)]

    def proper(example: Example) -> list[int]:
        pairs = enumerate(zip(names(example), example.spans, strict=True))
        return [k for k, (name, (start, _)) in pairs if english.is_proper(name, start == 0)]

    for example in train:
        for k in proper(example):
            for kind in set(kinds(example, k)):
                donors[kind].append(names(example)[k])

    def rename(example: Example, random: Random) -> Example:
        new, named = names(example), proper(example)
        for k in random.permutation(named)[: random.integers(1, 3)].tolist():
            offered = donors[kinds(example, k)[random.random() >= SAME_LABEL]] or [new[k]]
            new[k] = offered[random.integers(len(offered))]
        return renamed(example, new) if named else example

    return rename


def distracted(train: Sequence[Example], example: Example, random: Random) -> Example:
    """Put another training sentence after this one, or a few of its words before the last stop.

    Without marked entities that could change the label, so such a sentence stays as it is.
    """
    if not example.spans:
        return example
    other, words = train[int(random.integers(len(train)))].words[:40], example.words
    if random.random() < 0.5:
        return replace(example, words=(*words, *other))
    start = int(random.integers(len(other)))
    end = len(words) - (words[-1] == "." and len(words) - 1 in example.context)
    clause = other[start : start + int(random.integers(3, 9))]
    return replace(example, words=(*words[:end], ",", *clause, *words[end:]))


def counter_examples(cues: pd.DataFrame) -> Augmentation:
    """Puts a cue for some other label into the context. `cues` is what `find_cues` gave."""
    labels = cues[cues.cue].groupby("word").label.agg(set).to_dict()

    def insert(example: Example, random: Random) -> Example:
        present = context_words(example)
        others = [w for w, own in labels.items() if example.label not in own and w not in present]
        if not (others and example.context):
            return example
        word = others[random.integers(len(others))]
        return example.insert(int(random.choice(example.context)), word)

    return insert
