"""Adversarial training regimes. Each one only says how to perturb the word vectors."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from relprobe.models.batch import Batch
from relprobe.training.settings import Regime, Training

Forward = Callable[[Tensor, Batch], Tensor]


class Perturbation(NamedTuple):
    delta: Tensor  # [T, hidden]
    steps: int
    """Inner steps taken, summed over the batch's sentences."""


Strategy = Callable[[Forward, Tensor, Batch, Tensor, Training], Perturbation]


def margin(logits: Tensor, labels: Tensor) -> Tensor:
    """How far the best wrong logit lies above the right one, [B]."""
    wrong = logits.scatter(1, labels[:, None], -torch.inf).amax(1)
    return wrong - logits.gather(1, labels[:, None])[:, 0]


def _gradient(logits: Tensor, labels: Tensor, x: Tensor) -> Tensor:
    return torch.autograd.grad(F.cross_entropy(logits, labels, reduction="sum"), x)[0]


def _unit(gradient: Tensor, batch: Batch) -> Tensor:
    return gradient / batch.norms(gradient).clamp_min(1e-20)


def natural(f: Forward, x: Tensor, batch: Batch, y: Tensor, settings: Training) -> Perturbation:
    return Perturbation(torch.zeros_like(x), 0)


def fgm(f: Forward, x: Tensor, batch: Batch, y: Tensor, settings: Training) -> Perturbation:
    """One step of length epsilon along the gradient."""
    x = x.detach().requires_grad_()
    return Perturbation(settings.epsilon * _unit(_gradient(f(x, batch), y, x), batch), len(y))


def fgsm(f: Forward, x: Tensor, batch: Batch, y: Tensor, settings: Training) -> Perturbation:
    """One step along the gradient's signs, scaled so that epsilon is an L2 norm here too."""
    signs = fgm(f, x, batch, y, settings).delta.sign()
    return Perturbation(settings.epsilon * _unit(signs, batch), len(y))


def fat(f: Forward, x: Tensor, batch: Batch, y: Tensor, settings: Training) -> Perturbation:
    """Projected steps that stop, for each sentence, tau steps after it is misclassified."""
    epsilon, size = settings.epsilon, settings.epsilon * min(1, 1.5 / settings.steps)
    delta, steps = torch.zeros_like(x), 0
    active = torch.ones_like(y, dtype=torch.bool)
    past = torch.zeros_like(y)  # steps since the first misclassification, that one included
    for _ in range(settings.steps):
        part, pieces = batch.select(active), active[batch.owner]
        moved = (x + delta)[pieces].detach().requires_grad_()
        logits = f(moved, part)
        past[active] += (margin(logits, y[active]) > settings.rho) | (past[active] > 0)
        going = past[active] <= settings.tau
        if not going.any():
            break
        step = size * _unit(_gradient(logits, y[active], moved), part)
        new = delta[pieces] + step * going[part.owner, None]
        delta[pieces] = new * (epsilon / part.norms(new).clamp_min(epsilon))
        active, steps = past <= settings.tau, steps + int(going.sum())
    return Perturbation(delta, steps)


def pgd(f: Forward, x: Tensor, batch: Batch, y: Tensor, settings: Training) -> Perturbation:
    """FAT that never stops early."""
    return fat(f, x, batch, y, settings.model_copy(update={"tau": settings.steps}))


STRATEGIES: dict[Regime, Strategy] = {
    "natural": natural,
    "fgsm": fgsm,
    "fgm": fgm,
    "pgd": pgd,
    "fat": fat,
}
