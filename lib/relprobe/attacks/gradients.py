"""First-order estimates of what word swaps would do."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from relprobe.attacks.problem import Estimate, Goal, Swap
from relprobe.models.encoding import Pieces
from relprobe.models.model import Model


def log_odds(goals: Sequence[Goal], logits: Tensor, rows: list[int]) -> Tensor:
    """The log odds of meeting each goal: what every white-box search climbs."""
    labels = torch.tensor([[goals[i].label] for i in rows], device=logits.device)
    signs = torch.tensor([goals[i].sign for i in rows], device=logits.device)
    rivals = logits.scatter(1, labels, -torch.inf).logsumexp(1)
    return signs * (logits.gather(1, labels)[:, 0] - rivals)


def estimate(model: Model, asked: Sequence[Estimate], goals: Sequence[Goal]) -> list[np.ndarray]:
    """For each request, the gain in its goal's log odds that each swap promises."""
    sentences = [model.encode(request.sentence) for request in asked]
    gains = {
        i: swap_gains(model, sentences[i], gradient, asked[i].swaps)
        for i, _, gradient in model.gradients(sentences, partial(log_odds, goals))
    }
    return [gains[i] for i in range(len(asked))]


def swap_gains(model: Model, pieces: Pieces, gradient: Tensor, swaps: Sequence[Swap]) -> np.ndarray:
    """HotFlip's score: move each of the old word's pieces to the new word's mean vector."""
    device, table = gradient.device, model.network.encoder.get_input_embeddings().weight
    new = [model.encode.split(word) for _, word in swaps]
    ids = torch.tensor([piece for word in new for piece in word], dtype=torch.long, device=device)
    starts = torch.tensor([0, *accumulate(map(len, new))][:-1], dtype=torch.long, device=device)
    wanted = F.embedding_bag(ids, table, starts, mode="mean")  # [swaps, hidden]
    positions = torch.tensor([position for position, _ in swaps], device=device)
    owned = (positions[:, None] == torch.tensor(pieces.words, device=device)).float()
    now = (gradient * model.vectors(pieces.ids)).sum(1)  # [pieces]
    return (((owned @ gradient) * wanted).sum(1) - owned @ now).cpu().numpy()
