"""Which units a paper has: a logistic model of how much its sentences speak for each."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from relprobe.contributions.paper import UNITS

_KINDS = 3
PENALTY = 3.0


def evidence(chances: np.ndarray) -> Tensor:
    """From a paper's [sentences, classes] to [units, kinds of evidence]."""
    units = chances[:, 1:]
    kinds = np.log(units.sum(0) + 0.02), np.log(units.max(0) + 0.02), 2 * units.max(0)
    return torch.tensor(np.stack(kinds, 1), dtype=torch.float32)


class Presence(nn.Module):
    """All units weigh their own evidence alike. A unit may also tell for or against another."""

    def __init__(self) -> None:
        super().__init__()
        self.own = nn.Parameter(torch.zeros(_KINDS))
        self.others = nn.Parameter(torch.zeros(len(UNITS), len(UNITS)))
        self.bias = nn.Parameter(torch.zeros(len(UNITS)))

    def forward(self, evidence: Tensor) -> Tensor:
        return evidence @ self.own + evidence[..., 0] @ self.others + self.bias


def train_presence(chances: Sequence[np.ndarray], units: Sequence[Collection[str]]) -> Presence:
    presence, x = Presence(), torch.stack([evidence(paper) for paper in chances])
    y = torch.tensor([[unit in found for unit in UNITS] for found in units], dtype=torch.float32)
    optimizer = torch.optim.LBFGS(
        presence.parameters(), max_iter=100, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = F.binary_cross_entropy_with_logits(presence(x), y, reduction="sum")
        total = total + PENALTY * presence.others.square().sum()
        total = total + 0.05 * (presence.own.square().sum() + presence.bias.square().sum())
        total.backward()
        return total

    optimizer.step(loss)
    return presence.requires_grad_(False)
