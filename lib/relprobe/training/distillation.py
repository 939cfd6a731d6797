"""Distillation: a student learns a teacher's probabilities, on sentences that need no label."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from relprobe.data.example import Example
from relprobe.data.variants import names, renamed
from relprobe.models.batch import Batch
from relprobe.models.encoding import UNKNOWN
from relprobe.models.model import Model
from relprobe.training.loop import precision
from relprobe.training.losses import Criterion, Losses, classification_loss
from relprobe.training.settings import Hyperparameters

TEMPERATURE = 4
HIDDEN = 0.25
"""The share of words that are hidden in a sentence without entities."""


def soft_labels(
    teacher: Model, examples: Sequence[Example], settings: Hyperparameters
) -> list[np.ndarray]:
    """The teacher's softened probabilities, computed in the precision of training."""
    network = teacher.network

    @torch.no_grad()
    def ask(_: list[int], batch: Batch) -> np.ndarray:
        with precision(settings, network.device):
            logits = network(network.embed(batch.ids), batch)
        return (logits.float() / TEMPERATURE).softmax(1).cpu().numpy()

    distinct = list(dict.fromkeys(examples))
    answers = dict(zip(distinct, teacher.map([*map(teacher.encode, distinct)], ask), strict=True))
    return [answers[example] for example in examples]


def distillation_loss(student: Callable[[Tensor, Batch], Tensor]) -> Criterion:
    cooled = classification_loss(lambda vectors, batch: student(vectors, batch) / TEMPERATURE)

    def criterion(vectors: Tensor, batch: Batch, targets: Sequence[Any]) -> Losses:
        loss, margin = cooled(vectors, batch, targets)
        return Losses(loss * TEMPERATURE**2, margin * TEMPERATURE)

    return criterion


def transfer_set(train: Sequence[Example], copies: int, seed: int) -> list[Example]:
    """New questions for the teacher: each sentence with other names, or about another name."""
    random, alike = np.random.default_rng(seed), defaultdict(list)
    for example in train:
        alike[example.label].append(example)

    def pick(items: Sequence[Any]) -> Any:
        return items[int(random.integers(len(items)))]

    def variant(example: Example) -> Example:
        if not example.spans:
            words = (UNKNOWN if random.random() < HIDDEN else word for word in example.words)
            return replace(example, words=tuple(words))
        if random.random() < 0.5:
            new = [names(pick(alike[example.label]))[k] for k in (0, 1)]
            head, tail = names(example)
            return renamed(example, pick([new, [head, new[1]], [new[0], tail]]))
        if spans := _other_names(example):
            return replace(example, **{pick(["head", "tail"]): pick(spans)})
        return example.exchanged()

    return [variant(example) for _ in range(copies) for example in train]


def _other_names(example: Example) -> list[tuple[int, int]]:
    """Runs of capitalised words outside the entities. The first word does not count."""
    context = set(example.context) - {0}
    marks = ("A" if i in context and w[:1].isupper() else "." for i, w in enumerate(example.words))
    return [run.span() for run in re.finditer("A+", "".join(marks))]
