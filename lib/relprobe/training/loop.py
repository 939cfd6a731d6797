"""The one training loop."""

import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F
from tqdm import tqdm

from relprobe.errors import RelprobeError
from relprobe.models.batch import Batch
from relprobe.models.encoding import Pieces
from relprobe.models.networks import Network
from relprobe.training.checkpoint import Epoch, Progress
from relprobe.training.settings import Training
from relprobe.training.strategies import STRATEGIES


def fit(
    network: Network,
    sentences: Sequence[Pieces],
    labels: Sequence[int],
    validate: Callable[[], float],
    settings: Training,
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
    per_epoch = math.ceil(len(sentences) / settings.batch_size)
    total, done = settings.epochs * per_epoch, len(progress.history) * per_epoch
    strategy, targets = STRATEGIES[settings.regime], torch.tensor(labels, device=network.device)

    with tqdm(total=total, initial=done, desc=f"Training ({settings.regime})") as bar:
        for epoch in range(len(progress.history), settings.epochs):
            began, losses, steps = time.perf_counter(), 0.0, 0
            random = np.random.default_rng([settings.seed, epoch])
            torch.manual_seed(int(random.integers(2**62)))
            for part in np.array_split(random.permutation(len(sentences)), per_epoch):
                rows = sorted(part.tolist(), key=lambda i: len(sentences[i].ids))
                batch, y = Batch.of([sentences[i] for i in rows], network.device), targets[rows]
                x = network.embed(batch.ids)
                delta, taken = strategy(network.eval(), x.detach(), batch, y, settings)
                loss = F.cross_entropy(network.train()(x + delta, batch), y)
                if not loss.isfinite():
                    raise RelprobeError("Training diverged. Lower training.learning_rate.")
                loss.backward()
                torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True)
                done += 1
                rate = settings.learning_rate * _schedule(done / (total + 1), settings.warmup)
                optimizer.param_groups[0]["lr"], optimizer.param_groups[1]["lr"] = rate, 10 * rate
                optimizer.step()
                optimizer.zero_grad()
                losses, steps = losses + loss.item() * len(rows), steps + taken
                bar.update()
            seconds, n = time.perf_counter() - began, len(sentences)
            network.eval()
            progress.record(Epoch(epoch + 1, losses / n, validate(), steps / n, seconds))
    network.load_state_dict(progress.best, strict=False)
    network.eval().requires_grad_(False)
    return progress.history


def _schedule(done: float, warmup: float) -> float:
    return done / warmup if done < warmup else (1 - done) / (1 - warmup)
