"""Batches side by side on a CPU, which beats splitting each small operation across its cores."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from threading import Barrier
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")
MOST = 4
"""Batches in the works at once. It bounds memory."""


def workers_on(device: torch.device) -> int:
    return min(torch.get_num_threads(), MOST) if device.type == "cpu" else 1


def side_by_side(work: Callable[[T], R], items: Sequence[T], device: torch.device) -> Iterator[R]:
    """`map(work, items)`. torch's gradient mode is per thread, so `work` must set its own."""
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
