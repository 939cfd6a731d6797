"""The one training loop."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from relprobe.errors import RelprobeError
from relprobe.models.batch import Batch
from relprobe.models.networks import Network
from relprobe.models.states import dropout_seed
from relprobe.models.threads import side_by_side, workers_on
from relprobe.training.checkpoint import Epoch, Progress
from relprobe.training.lessons import Judge, Lesson
from relprobe.training.samplers import Sampler
from relprobe.training.settings import Fitting
from relprobe.training.strategies import STRATEGIES, Targets

RAMP = 1 / 3
"""The share of training over which epsilon rises from zero. A model that meets the full
perturbation before it knows anything can settle for ignoring its input."""


def fit(
    network: Network,
    judge: Judge,
    sampler: Sampler,
    validate: Callable[[], float],
    settings: Fitting,
    checkpoint: Path | None = None,
) -> list[Epoch]:
    """Train in place and keep the epoch that validates best. Resumes from `checkpoint`.

    The vocabulary's word vectors stay frozen: words seen in training then do not drift away
    from their unseen synonyms, and a step is quicker.
    """
    network.requires_grad_(True)
    network.encoder.get_input_embeddings().requires_grad_(False)
    weights = {name: w for name, w in network.named_parameters() if w.requires_grad}
    groups = [
        {"params": [w for name, w in weights.items() if name.startswith("encoder.") == old]}
        for old in (True, False)
    ]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.01, fused=True)
    progress = Progress(weights, optimizer, checkpoint)
    for epoch in range(len(progress.history), settings.epochs):
        began, losses, steps = time.perf_counter(), 0.0, 0
        random = np.random.default_rng([settings.seed, epoch])
        torch.manual_seed(int(random.integers(2**62)))
        batches = sampler(random)
        title = f"Training ({settings.regime}), epoch {epoch + 1} of {settings.epochs}"
        for done, lessons in enumerate(tqdm(batches, title, leave=False), 1):
            share = (epoch * len(batches) + done) / (settings.epochs * len(batches) + 1)
            now = settings.model_copy(update={"epsilon": settings.epsilon * min(1, share / RAMP)})
            loss, taken = _backward(network, judge, lessons, now)
            if not loss.isfinite():
                raise RelprobeError("Training diverged. Lower training.learning_rate.")
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True)
            rate = settings.learning_rate * _schedule(share, settings.warmup)
            optimizer.param_groups[0]["lr"], optimizer.param_groups[1]["lr"] = rate, 10 * rate
            optimizer.step()
            optimizer.zero_grad()
            losses, steps = losses + loss.item(), steps + taken
        seconds, n = time.perf_counter() - began, sum(map(len, batches))
        network.eval()
        progress.record(Epoch(epoch + 1, losses / n, validate(), steps / n, seconds))
    network.load_state_dict(progress.best, strict=False)
    network.eval().requires_grad_(False)
    return progress.history


def _schedule(done: float, warmup: float) -> float:
    return done / warmup if done < warmup else (1 - done) / (1 - warmup)


def _backward(
    network: Network, judge: Judge, lessons: list[Lesson], settings: Fitting
) -> tuple[Tensor, int]:
    """Accumulate one update's gradients. Gives the summed loss and the inner steps taken."""
    device, strategy = network.device, STRATEGIES.get(settings.regime)
    mixed = settings.precision == "mixed" or settings.precision == "auto" and _has_bfloat16(device)
    precision = partial(torch.autocast, device.type, torch.bfloat16, enabled=mixed)
    weights = [weight for weight in network.parameters() if weight.requires_grad]

    def prepare(share: list[Lesson]) -> _Share:
        sentences, y = zip(*share, strict=True)
        batch, taken = Batch.of(sentences, device), 0
        with torch.enable_grad(), precision():
            x = network.embed(batch.ids)
            if strategy:
                delta, taken = strategy(judge, x.detach(), batch, y, settings)
                x = x + delta
        return _Share(x, batch, y, taken)

    @torch.enable_grad()
    def learn(k: int) -> tuple[Tensor, Sequence[Tensor | None]]:
        with precision(), dropout_seed(seeds[k]):
            loss = judge(shares[k].vectors, shares[k].batch, shares[k].targets).loss.sum()
        if k == 0:  # only one thread writes gradients, so that sums keep their order
            (loss / len(lessons)).backward()
            return loss.detach(), ()
        return loss.detach(), torch.autograd.grad(loss / len(lessons), weights, allow_unused=True)

    lessons = sorted(lessons, key=lambda lesson: len(lesson.pieces.ids))
    total, steps = torch.zeros((), device=device), 0
    workers = workers_on(device) if network.thread_safe else 1
    for rows in np.array_split(range(len(lessons)), min(settings.accumulation, len(lessons))):
        if strategy:
            network.eval()  # perturbations are found without dropout
        shares = list(side_by_side(prepare, _shared([lessons[i] for i in rows], workers), device))
        if not network.training:
            network.train()
        seeds = torch.randint(2**62, [len(shares)]).tolist() if workers > 1 else [None]
        for loss, gradients in list(side_by_side(learn, range(len(shares)), device)):
            total += loss
            for weight, gradient in zip(weights, gradients, strict=False):
                if weight.grad is not None and gradient is not None:
                    weight.grad += gradient
        steps += sum(share.steps for share in shares)
    return total, steps


class _Share(NamedTuple):
    """One thread's sentences, perturbed."""

    vectors: Tensor
    batch: Batch
    targets: Targets
    steps: int


def _shared(lessons: list[Lesson], workers: int) -> list[list[Lesson]]:
    """Length-sorted lessons as shares with about equally many pieces, each still sorted."""
    shares: list[list[Lesson]] = [[] for _ in range(min(workers, len(lessons)))]
    for lesson in reversed(lessons):
        min(shares, key=lambda share: sum(len(one.pieces.ids) for one in share)).insert(0, lesson)
    return shares


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_amx_tile_supported()
