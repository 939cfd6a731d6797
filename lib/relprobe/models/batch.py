"""Sentences laid end to end with no padding, and such batches run side by side on a CPU."""

import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from threading import Barrier
from typing import Any

import torch
from torch import Tensor

from relprobe.models.encoding import Tokenized

MOST_WORKERS = 4
"""Batches in the works at once. It bounds memory."""


@dataclass(frozen=True)
class Batch:
    """B sentences of T pieces in all. Word vectors for it have the shape [T, hidden]."""

    ids: Tensor  # [T]
    lengths: list[int]  # B
    segments: Tensor | None = None  # [T]

    @classmethod
    def of(cls, sentences: Sequence[Tokenized], device: torch.device) -> "Batch":
        ids = [piece for sentence in sentences for piece in sentence.ids]
        kinds = [kind for sentence in sentences for kind in sentence.segments or ()]
        segments = torch.tensor(kinds).to(device, non_blocking=True) if kinds else None
        lengths = [len(sentence.ids) for sentence in sentences]
        return cls(torch.tensor(ids).to(device, non_blocking=True), lengths, segments)

    def tensor(self, values: Any) -> Tensor:
        """The values on this batch's device, without waiting for a GPU to finish its work."""
        return torch.as_tensor(values).to(self.ids.device, non_blocking=True)

    @cached_property
    def owner(self) -> Tensor:
        """The sentence of each piece, [T]."""
        return torch.repeat_interleave(self.tensor(self.lengths), output_size=len(self.ids))

    @cached_property
    def starts(self) -> Tensor:
        """Where each sentence begins, [B]."""
        lengths = self.tensor(self.lengths)
        return lengths.cumsum(0) - lengths

    @cached_property
    def positions(self) -> Tensor:
        """The place of each piece in its sentence, [T]."""
        return torch.arange(len(self.ids), device=self.ids.device) - self.starts[self.owner]

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        """Each run of equally long sentences: how many they are, and their length."""
        return [(len(list(run)), length) for length, run in groupby(self.lengths)]

    @cached_property
    def grid(self) -> tuple[Tensor, Tensor]:
        """Each piece's flat place in the padded batch, [T], and which are real, [B, longest]."""
        longest = max(self.lengths)
        real = torch.arange(longest, device=self.ids.device) < self.tensor(self.lengths)[:, None]
        return self.owner * longest + self.positions, real

    def select(self, keep: Tensor) -> "Batch":
        """The sentences where the mask `keep`, [B], is true."""
        lengths = [n for n, kept in zip(self.lengths, keep.tolist(), strict=True) if kept]
        pieces = keep[self.owner]
        segments = None if self.segments is None else self.segments[pieces]
        return Batch(self.ids[pieces], lengths, segments)

    def norms(self, vectors: Tensor) -> Tensor:
        """Each sentence's L2 norm over all its pieces, repeated for each piece, [T, 1]."""
        squares = vectors.new_zeros(len(self.lengths))
        return squares.index_add(0, self.owner, vectors.square().sum(1)).sqrt()[self.owner, None]

    def padded(self, vectors: Tensor) -> Tensor:
        """[T, hidden] as [B, longest, hidden]."""
        places, real = self.grid
        flat = vectors.new_zeros(real.numel(), vectors.shape[1]).index_copy(0, places, vectors)
        return flat.unflatten(0, real.shape)

    def pad(self, vectors: Tensor) -> dict[str, Tensor]:
        """The padded arguments that a Hugging Face model takes."""
        return {"inputs_embeds": self.padded(vectors), "attention_mask": self.grid[1].long()}


def by_length(lengths: Sequence[int], device: torch.device, workers: int = 1) -> list[list[int]]:
    """Indices in length-sorted groups. On a CPU a group's activations stay in the cache.

    Where one group is not enough, they are made equally large, and as many for each worker.
    """
    capacity = 640 if device.type == "cpu" else 8192
    groups = list(_filled(lengths, capacity))
    if workers == 1 or len(groups) < 2:
        return groups
    count = workers * math.ceil(len(groups) / workers)
    least = bisect_left(range(capacity), True, key=lambda c: len([*_filled(lengths, c)]) <= count)
    return list(_filled(lengths, least))


def _filled(lengths: Sequence[int], capacity: int) -> Iterator[list[int]]:
    group: list[int] = []
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[i] > capacity:
            yield group
            group = []
        group.append(i)
    if group:
        yield group


def workers_on(device: torch.device) -> int:
    return min(torch.get_num_threads(), MOST_WORKERS) if device.type == "cpu" else 1


def side_by_side[T, R](
    work: Callable[[T], R], items: Sequence[T], device: torch.device
) -> Iterator[R]:
    """`map(work, items)` on threads, which beats splitting each small operation across cores.

    torch's gradient mode and autocast are per thread, so `work` must set its own.
    """
    cores, workers = torch.get_num_threads(), workers_on(device)
    if workers < 2 or len(items) < workers:
        yield from map(work, items)
        return
    pool = _pool(workers, cores)
    pending: deque[Future[R]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > 2 * workers:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)


@cache
def _pool(workers: int, cores: int) -> ThreadPoolExecutor:
    def take_share(_: int) -> None:
        torch.get_num_threads()  # or the thread's first operation would reset its count
        torch.set_num_threads(cores // workers)
        everyone.wait()

    everyone, pool = Barrier(workers), ThreadPoolExecutor(workers)
    list(pool.map(take_share, range(workers)))
    torch.set_num_threads(cores)  # the default for threads that start later
    return pool
