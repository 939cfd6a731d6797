"""What training remembers between epochs, in memory and on disk."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor


class Epoch(NamedTuple):
    epoch: int
    loss: float
    validation: float
    """The data set's official measure on validation data."""
    inner_steps: float
    """Adversarial steps per sentence."""
    seconds: float


class Progress:
    """The history, the averaged and best weights and, if `path` is given, what resuming needs."""

    def __init__(
        self,
        weights: dict[str, torch.nn.Parameter],
        optimizer: torch.optim.Optimizer,
        averaging: float,
        path: Path | None,
    ) -> None:
        self.weights, self.optimizer, self.path = weights, optimizer, path
        self.history: list[Epoch] = []
        self.best: dict[str, Tensor] = {}
        self.averaging = averaging
        self.average = {name: w.detach().clone() for name, w in weights.items() if averaging}
        if path and path.exists():
            with suppress(SafetensorError, ValueError, KeyError):  # damaged: start afresh
                self._resume(path)

    def step(self) -> None:
        if self.average:
            now = [weight.detach() for weight in self.weights.values()]
            torch._foreach_lerp_(list(self.average.values()), now, 1 - self.averaging)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Put the average, if there is one, in the weights' place for a while."""
        now = {name: self.weights[name].data for name in self.average}
        for name, average in self.average.items():
            self.weights[name].data = average
        yield
        for name, weight in now.items():
            self.weights[name].data = weight

    def record(self, epoch: Epoch) -> None:
        if all(epoch.validation >= earlier.validation for earlier in self.history):
            self.best = {k: w.detach().clone() for k, w in (self.average or self.weights).items()}
        self.history.append(epoch)
        if self.path is None:
            return
        tensors: dict[str, Tensor] = {}
        for name, weight in self.weights.items():
            parts = {
                "now": weight.detach(),
                "best": self.best[name],
                **({"average": self.average[name]} if self.average else {}),
                **self.optimizer.state[weight],
            }
            tensors |= {f"{name}/{part}": tensor.cpu() for part, tensor in parts.items()}
        history = json.dumps(self.history)
        draft = self.path.with_suffix(".draft")
        save_file(tensors, draft, {"history": history, "checksum": _checksum(tensors, history)})
        draft.replace(self.path)

    def _resume(self, path: Path) -> None:
        with safe_open(path, "pt") as file:
            notes = file.metadata() or {}
            tensors = {key: file.get_tensor(key).clone() for key in sorted(file.keys())}
        if notes["checksum"] != _checksum(tensors, notes["history"]):
            raise ValueError("damaged checkpoint")
        stored = {key: tensor.shape for key, tensor in tensors.items() if key.endswith("/now")}
        if stored != {f"{name}/now": weight.shape for name, weight in self.weights.items()}:
            raise ValueError("another network's checkpoint")
        self.history = [Epoch(*row) for row in json.loads(notes["history"])]
        for key, tensor in tensors.items():
            name, part = key.split("/")
            weight = self.weights[name]
            if part == "now":
                weight.data.copy_(tensor)
            elif part == "best":
                self.best[name] = tensor
            elif part == "average":
                self.average[name].copy_(tensor)
            else:
                self.optimizer.state[weight][part] = tensor.to(weight.device)


def _checksum(tensors: dict[str, Tensor], history: str) -> str:
    total = zlib.crc32(history.encode())
    for key in sorted(tensors):
        total = zlib.crc32(key.encode() + tensors[key].numpy().tobytes(), total)
    return str(total)
