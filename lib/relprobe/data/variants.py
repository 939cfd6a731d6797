"""A sentence with its names or its context changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from relprobe.data.example import Example

Name = tuple[str, ...]


def names(example: Example) -> list[Name]:
    """The words of the head and of the tail."""
    return [example.words[start:end] for start, end in example.spans]


def renamed(example: Example, new: Sequence[Name]) -> Example:
    """The sentence with new words for head and tail. Entities that overlap stay as they are."""
    if len(example.context) + sum(map(len, names(example))) != len(example.words):
        return example
    words, spans, done = list[str](), {}, 0
    for (start, end), name in sorted(zip(example.spans, new, strict=True)):
        words += example.words[done:start]
        spans[start, end], done = (len(words), len(words) + len(name)), end
        words += name
    moved: dict[str, Any] = {
        key: spans[span] for key, span in zip(("head", "tail"), example.spans, strict=False)
    }
    return replace(example, words=(*words, *example.words[done:]), **moved)


def with_other_names(examples: Sequence[Example], seed: int) -> list[Example]:
    """Each sentence with the entities of another one, drawn at random whatever its label."""
    donors = np.random.default_rng(seed).permutation(len(examples)).tolist()
    return [renamed(e, names(examples[i])) for e, i in zip(examples, donors, strict=True)]


def without_context(example: Example) -> Example:
    """Only the entities, in their order."""
    context = set(example.context)
    words = ("" if i in context else word for i, word in enumerate(example.words))
    return replace(example, words=tuple(words))
