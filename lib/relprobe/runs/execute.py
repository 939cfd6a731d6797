"""A whole run: check the settings, execute the chapters, render the book."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat
from tqdm import tqdm

from relprobe.runs import book, chapters, folder, kernel, resources
from relprobe.runs.parameters import load_settings


def run(
    params: str | Path,
    changes: Mapping[str, Any] | None = None,
    only: str | None = None,
    out: str | Path | None = None,
) -> Path:
    """Run every chapter, or `only` one, and return the path of the book's first page."""
    settings = load_settings(params, changes)
    chosen = chapters.listed() if only is None else [chapters.find(only)]
    path = folder.claim(out or Path("runs", settings.name), settings.seed)
    with folder.locked(path):
        # A full run keeps nothing, since equal settings may name a data file that was edited.
        folder.start(path, settings.to_yaml(), settings.seed, keep=only is not None)
        for number, chapter in enumerate(chosen, start=1):
            with _announced(f"Chapter {chapter.stem} ({number} of {len(chosen)})"):
                executed = kernel.execute(resources.root() / chapter, path)
                folder.write_atomically(path / chapter, nbformat.writes(executed) + "\n")
        with _announced("Rendering the book"):
            return book.render(path)


@contextmanager
def _announced(step: str) -> Iterator[None]:
    print(f"{step} ...", file=sys.stderr, flush=True)
    started = time.monotonic()
    yield
    taken = tqdm.format_interval(time.monotonic() - started)
    print(f"{step} took {taken}", file=sys.stderr, flush=True)
