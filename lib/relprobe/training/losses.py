"""Training instances, and the criteria that turn their logits into losses."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from relprobe.models.batch import Batch
from relprobe.models.encoding import Tokenized
from relprobe.models.networks import Network

IGNORED = -100
"""The tag of a piece that has no loss, such as a special token or a word's later pieces."""

CONSISTENCY = 4.0
"""The weight of the consistency loss beside the supervised one."""


class Instance(NamedTuple):
    pieces: Tokenized
    target: Any
    """Whatever the criterion needs: a label, a tag for each piece, or more."""


class Losses(NamedTuple):
    loss: Tensor  # [B]
    margin: Tensor  # [B]
    """How far the best wrong logit lies above the right one, in the sentence's worst decision."""


Criterion = Callable[[Tensor, Batch, Sequence[Any]], Losses]
"""From word vectors, their batch and each sentence's target to each sentence's loss."""


def cross_entropy(logits: Tensor, labels: Tensor, owner: Tensor, sentences: int) -> Losses:
    """The losses of D decisions, summed by sentence. `owner`, [D], gives each one's sentence.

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
    return Losses(losses.new_zeros(sentences).index_add(0, owner, losses), worst)


def classification_loss(network: Callable[[Tensor, Batch], Tensor]) -> Criterion:
    """One decision a sentence. A target is a label's index, or an array of probabilities."""

    def criterion(vectors: Tensor, batch: Batch, targets: Sequence[Any]) -> Losses:
        labels, owner = batch.tensor(np.array(targets)), batch.tensor(np.arange(len(targets)))
        return cross_entropy(network(vectors, batch), labels, owner, len(targets))

    return criterion


class Variant(NamedTuple):
    """The target of a changed sentence, and the sentence that it was made from, if any."""

    target: Any
    source: Tokenized | None


def consistency_loss(network: Network, supervised: Callable[[Any], Criterion]) -> Criterion:
    """The supervised loss, plus the symmetric KL divergence between a variant and its source."""

    def criterion(vectors: Tensor, batch: Batch, targets: Sequence[Variant]) -> Losses:
        logits = network(vectors, batch).float()
        loss, margin = supervised(lambda *_: logits)(vectors, batch, [t.target for t in targets])
        if sources := {i: t.source for i, t in enumerate(targets) if t.source}:
            rows, originals = (
                batch.tensor([*sources]),
                Batch.of([*sources.values()], network.device),
            )
            p = network(network.embed(originals.ids), originals).float().log_softmax(1)
            q = logits[rows].log_softmax(1)
            divergence = ((p.exp() - q.exp()) * (p - q)).sum(1) / 2
            loss = loss.index_add(0, rows, CONSISTENCY * divergence)
        return Losses(loss, margin)

    return criterion


def tagging_loss(network: Network) -> Criterion:
    """One decision a piece. A target is a list of tags, as long as the sentence's pieces."""

    def criterion(vectors: Tensor, batch: Batch, targets: Sequence[Any]) -> Losses:
        tags = batch.tensor(np.concatenate(targets))
        return cross_entropy(network(vectors, batch), tags, batch.owner, len(targets))

    return criterion
