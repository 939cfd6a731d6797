"""Adversarial training regimes. Each one only says how to perturb the word vectors."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import torch
from torch import Tensor

from relprobe.models.batch import Batch
from relprobe.training.lessons import Judge
from relprobe.training.settings import Fitting, Regime

Targets = Sequence[Any]


class Perturbation(NamedTuple):
    delta: Tensor  # [T, hidden]
    steps: int
    """Inner steps taken, summed over the batch's sentences."""


Strategy = Callable[[Judge, Tensor, Batch, Targets, Fitting], Perturbation]


def _unit(gradient: Tensor, batch: Batch) -> Tensor:
    return gradient / batch.norms(gradient).clamp_min(1e-20)


def _uphill(loss: Tensor, x: Tensor, batch: Batch) -> Tensor:
    return _unit(torch.autograd.grad(loss.sum(), x)[0], batch)


def fgm(f: Judge, x: Tensor, batch: Batch, y: Targets, settings: Fitting) -> Perturbation:
    """One step of length epsilon along the gradient."""
    x = x.detach().requires_grad_()
    return Perturbation(settings.epsilon * _uphill(f(x, batch, y).loss, x, batch), len(y))


def fgsm(f: Judge, x: Tensor, batch: Batch, y: Targets, settings: Fitting) -> Perturbation:
    """One step along the gradient's signs, scaled so that epsilon is an L2 norm here too."""
    signs = fgm(f, x, batch, y, settings).delta.sign()
    return Perturbation(settings.epsilon * _unit(signs, batch), len(y))


def fat(f: Judge, x: Tensor, batch: Batch, y: Targets, settings: Fitting) -> Perturbation:
    """Projected steps that stop, for each sentence, tau steps after it is misclassified."""
    epsilon, size = settings.epsilon, settings.epsilon * min(1, 1.5 / settings.steps)
    delta, steps = torch.zeros_like(x), 0
    past = batch.tensor([0] * len(y))  # steps since the first misclassification, that one included
    for _ in range(settings.steps):
        active = past <= settings.tau
        part, pieces = batch.select(active), active[batch.owner]
        moved = (x + delta)[pieces].detach().requires_grad_()
        loss, margin = f(moved, part, list(compress(y, active.tolist())))
        past[active] += (margin > settings.rho) | (past[active] > 0)
        going = past[active] <= settings.tau
        if not going.any():
            break
        new = delta[pieces] + size * _uphill(loss, moved, part) * going[part.owner, None]
        delta[pieces] = new * (epsilon / part.norms(new).clamp_min(epsilon))
        steps += int(going.sum())
    return Perturbation(delta, steps)


def pgd(f: Judge, x: Tensor, batch: Batch, y: Targets, settings: Fitting) -> Perturbation:
    """FAT that never stops early."""
    return fat(f, x, batch, y, settings.model_copy(update={"tau": settings.steps}))


STRATEGIES: dict[Regime, Strategy] = {
    "fgsm": fgsm,
    "fgm": fgm,
    "pgd": pgd,
    "fat": fat,
}
"""Natural training has none."""
