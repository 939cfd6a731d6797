"""What the networks of both systems have in common."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

from relprobe.models.model import Model
from relprobe.models.networks import Network
from relprobe.models.pretrained import pretrained
from relprobe.training.settings import Fitting

T = TypeVar("T")


def untrained(build: Callable[[Any], Network], labels: Sequence[str], settings: Fitting) -> Model:
    """The pre-trained encoder under a seeded new head."""
    torch.manual_seed(settings.seed)
    encoder, tokenizer = pretrained(settings.encoder)
    return Model(build(encoder), tokenizer, labels)


def keep_last() -> float:
    """In place of validation: all epochs tie, so the loop keeps the last."""
    return 0.0


def at_most(items: Sequence[T], most: int | None, seed: int) -> list[T]:
    """A seeded draw, in the items' order."""
    return [items[i] for i in sorted(np.random.default_rng(seed).permutation(len(items))[:most])]
