"""First-order estimates of what word swaps would do."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from relprobe.attacks.problem import Estimate, Goal
from relprobe.models.batch import Batch
from relprobe.models.model import Model


def log_odds(goals: Sequence[Goal], logits: Tensor, rows: list[int]) -> Tensor:
    """The log odds of meeting each goal: what every white-box search climbs."""
    labels = torch.tensor([[goals[i].label] for i in rows], device=logits.device)
    signs = torch.tensor([goals[i].sign for i in rows], device=logits.device)
    rivals = logits.scatter(1, labels, -torch.inf).logsumexp(1)
    return signs * (logits.gather(1, labels)[:, 0] - rivals)


def estimate(model: Model, asked: Sequence[Estimate], goals: Sequence[Goal]) -> list[np.ndarray]:
    """For each request, the gain in its goal's log odds that each swap promises.

    This is HotFlip's score: move each of the old word's pieces to the new word's mean vector.
    """
    network, sentences = model.network, [model.encode(request.sentence) for request in asked]
    table = network.encoder.get_input_embeddings().weight

    @torch.enable_grad()
    def work(rows: list[int], batch: Batch) -> list[np.ndarray]:
        vectors = network.embed(batch.ids).requires_grad_()
        total = log_odds(goals, network(vectors, batch), rows).sum()
        [gradient] = torch.autograd.grad(total, vectors)
        swaps = [(i, position, word) for i in rows for position, word in asked[i].swaps]
        owned = defaultdict(list)  # the places in the batch of each word's pieces
        for place, word in enumerate((i, word) for i in rows for word in sentences[i].words):
            owned[word].append(place)
        old = _bags(batch, [owned[i, position] for i, position, _ in swaps])
        new = _bags(batch, [model.encode.split(word) for _, _, word in swaps])
        now = (gradient * vectors.detach()).sum(1, keepdim=True)  # [T, 1]
        moved = (old(gradient, "sum") * new(table, "mean")).sum(1)  # [swaps]
        return by_request(moved - old(now, "sum")[:, 0], [asked[i] for i in rows])

    return model.map(sentences, work)


def by_request(gains: Tensor, asked: Sequence[Estimate]) -> list[np.ndarray]:
    """The gains of several requests' swaps, laid end to end, as an array for each request."""
    return [part.numpy() for part in gains.cpu().split([len(one.swaps) for one in asked])]


def _bags(batch: Batch, bags: list[list[int]]) -> Callable[[Tensor, str], Tensor]:
    """A function that gives the sum or the mean of a table's rows in each bag."""
    rows = batch.tensor([row for bag in bags for row in bag]).long()
    starts = batch.tensor([0, *accumulate(map(len, bags))][:-1]).long()
    return lambda table, mode: F.embedding_bag(rows, table, starts, mode=mode)
