"""One progress bar at a time, on standard error. It names its job, and leaves nothing behind."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import RLock
from typing import Any

from tqdm import tqdm

_job: ContextVar[str] = ContextVar("job", default="")
# tqdm's own lock starts a helper process. A kernel waits for that as it shuts down, and is killed
# before it has cleaned up.
tqdm.set_lock(RLock())


@contextmanager
def job(name: str) -> Iterator[None]:
    """Put this name in front of every bar that is drawn inside the block."""
    token = _job.set(f"{_job.get()}{name}: ")
    try:
        yield
    finally:
        _job.reset(token)


def bar(items: Iterable[Any] | None, title: str, total: int | None = None) -> tqdm:
    """A bar over `items`, or one to update by hand. Work of under half a second shows none."""
    layout = "{desc} {n_fmt}/{total_fmt} |{bar:10}| {elapsed}<{remaining}{postfix}"
    return tqdm(
        items, _job.get() + title, total, leave=False, delay=0.5, miniters=0, bar_format=layout
    )
