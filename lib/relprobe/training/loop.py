"""The one training loop."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from relprobe.errors import RelprobeError
from relprobe.models.batch import Batch
from relprobe.models.networks import Network
from relprobe.training.checkpoint import Epoch, Progress
from relprobe.training.lessons import Judge, Lesson
from relprobe.training.optimizer import optimizer_for, set_rates
from relprobe.training.samplers import Sampler
from relprobe.training.settings import Fitting
from relprobe.training.strategies import STRATEGIES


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
    optimizer = optimizer_for(weights, settings)
    progress = Progress(weights, optimizer, settings.averaging, checkpoint)
    for epoch in range(len(progress.history), settings.epochs):
        began, losses, steps = time.perf_counter(), 0.0, 0
        random = np.random.default_rng([settings.seed, epoch])
        torch.manual_seed(int(random.integers(2**62)))
        batches = sampler(random)
        title = f"Training ({settings.regime}), epoch {epoch + 1} of {settings.epochs}"
        for done, lessons in enumerate(tqdm(batches, title, leave=False), 1):
            loss, taken = _backward(network, judge, lessons, settings)
            if not loss.isfinite():
                raise RelprobeError("Training diverged. Lower training.learning_rate.")
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True)
            share = (epoch * len(batches) + done) / (settings.epochs * len(batches) + 1)
            set_rates(optimizer, share, settings.warmup)
            optimizer.step()
            optimizer.zero_grad()
            progress.step()
            losses, steps = losses + loss.item(), steps + taken
        seconds, n = time.perf_counter() - began, sum(map(len, batches))
        network.eval()
        with progress.averaged():
            score = validate()
        progress.record(Epoch(epoch + 1, losses / n, score, steps / n, seconds))
    network.load_state_dict(progress.best, strict=False)
    network.eval().requires_grad_(False)
    return progress.history


def _backward(
    network: Network, judge: Judge, lessons: list[Lesson], settings: Fitting
) -> tuple[Tensor, int]:
    """Accumulate one update's gradients. Gives the summed loss and the inner steps taken."""
    device, strategy = network.device, STRATEGIES.get(settings.regime)
    mixed = settings.precision == "mixed" or settings.precision == "auto" and _has_bfloat16(device)
    lessons = sorted(lessons, key=lambda lesson: len(lesson.pieces.ids))
    total, steps = torch.zeros((), device=device), 0
    for rows in np.array_split(range(len(lessons)), min(settings.accumulation, len(lessons))):
        sentences, y = zip(*(lessons[i] for i in rows), strict=True)
        batch = Batch.of(sentences, device)
        with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
            x = network.embed(batch.ids)
            if strategy:
                network.eval()  # perturbations are found without dropout
                delta, taken = strategy(judge, x.detach(), batch, y, settings)
                x, steps = x + delta, steps + taken
            if not network.training:
                network.train()
            loss = judge(x, batch, y).loss.sum()
        (loss / len(lessons)).backward()
        total += loss.detach()
    return total, steps


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_amx_tile_supported()
