"""AdamW, with a learning rate for each depth and a linear rise and fall."""

import re
from collections import defaultdict

import torch

from relprobe.training.settings import Fitting

NEW = 10
"""Weights that were not pre-trained learn this many times as fast."""


def optimizer_for(weights: dict[str, torch.nn.Parameter], settings: Fitting) -> torch.optim.AdamW:
    found = {name: re.match(r"encoder\..*?\.(\d+)\.", name) for name in weights}
    layers = {name: int(match[1]) for name, match in found.items() if match}
    top = max(layers.values(), default=0)
    groups = defaultdict(list)
    for name, weight in weights.items():
        depth = top - layers.get(name, -1 if "embeddings" in name else top)
        groups[settings.layer_decay**depth if name.startswith("encoder.") else NEW].append(weight)
    return torch.optim.AdamW(
        [{"params": part, "peak": k * settings.learning_rate} for k, part in groups.items()],
        weight_decay=0.01,
        fused=True,
    )


def set_rates(optimizer: torch.optim.Optimizer, done: float, warmup: float) -> None:
    """Set the rates for the point where the share `done` of all updates is made."""
    for group in optimizer.param_groups:
        group["lr"] = group["peak"] * (
            done / warmup if done < warmup else (1 - done) / (1 - warmup)
        )
