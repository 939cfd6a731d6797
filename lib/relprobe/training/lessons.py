"""What the loop learns from: sentences with targets, and a judge that scores them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from relprobe.models.batch import Batch
from relprobe.models.encoding import Pieces
from relprobe.models.networks import Network

IGNORED = -100
"""The tag of a piece that is not judged, such as a special token or a word's later pieces."""


class Lesson(NamedTuple):
    pieces: Pieces
    target: Any
    """Whatever the judge needs: a label, a tag for each piece, or more."""


class Verdict(NamedTuple):
    loss: Tensor  # [B]
    margin: Tensor  # [B]
    """How far the best wrong logit lies above the right one, in the sentence's worst decision."""


Judge = Callable[[Tensor, Batch, Sequence[Any]], Verdict]
"""From word vectors, their batch and each sentence's target to a verdict on each sentence."""


def verdict(logits: Tensor, labels: Tensor, owner: Tensor, sentences: int) -> Verdict:
    """Judge D decisions, of which `owner`, [D], gives the sentence. Their losses add up.

    `logits` is [D, classes]. `labels` is [D], with `IGNORED` allowed, or probabilities.
    """
    logits = logits.float()
    losses = F.cross_entropy(logits, labels, reduction="none", ignore_index=IGNORED)
    with torch.no_grad():
        best = labels.argmax(1) if labels.is_floating_point() else labels
        right = best.clamp_min(0)[:, None]
        margins = logits.scatter(1, right, -torch.inf).amax(1) - logits.gather(1, right)[:, 0]
        margins = margins.masked_fill(best == IGNORED, -torch.inf)
        worst = margins.new_full([sentences], -torch.inf).scatter_reduce(0, owner, margins, "amax")
    return Verdict(losses.new_zeros(sentences).index_add(0, owner, losses), worst)


def classifying(network: Callable[[Tensor, Batch], Tensor]) -> Judge:
    """One decision a sentence. A target is a label's index, or an array of probabilities."""

    def judge(vectors: Tensor, batch: Batch, targets: Sequence[Any]) -> Verdict:
        labels, owner = batch.tensor(np.array(targets)), batch.tensor(np.arange(len(targets)))
        return verdict(network(vectors, batch), labels, owner, len(targets))

    return judge


def tagging(network: Network) -> Judge:
    """One decision a piece. A target is a list of tags, as long as the sentence's pieces."""

    def judge(vectors: Tensor, batch: Batch, targets: Sequence[Any]) -> Verdict:
        tags = batch.tensor(np.concatenate(targets))
        return verdict(network(vectors, batch), tags, batch.owner, len(targets))

    return judge
