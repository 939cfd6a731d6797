"""`relprobe run`: check the settings, execute the chapters with papermill, render the book."""

import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import nbformat
from tqdm import tqdm

from relprobe import paths
from relprobe.files import write_atomically
from relprobe.runs import book, chapters, folder
from relprobe.runs.fingerprint import checksum, checksums
from relprobe.runs.kernel import Kernel
from relprobe.runs.parameters import files_named, load_settings
from relprobe.runs.settings import Settings


def run(
    params: str | Path,
    changes: Mapping[str, Any] | None = None,
    only: str | None = None,
    out: str | Path | None = None,
) -> Path:
    """Run every chapter, or `only` one, and return the path of the book's first page.

    The chapters work in a draft, and replace their earlier results only once all have finished.
    """
    settings = load_settings(params, changes)
    chosen = chapters.listed() if only is None else chapters.find(only)
    with drafted(chosen, settings, out) as (path, work):
        done = {}
        try:
            with Kernel() as kernel:
                for number, chapter in enumerate(chosen, start=1):
                    with _announced(f"Chapter {chapter.stem} ({number} of {len(chosen)})"):
                        done[chapter.stem] = run_chapter(chapter, settings, work, kernel)
        except BaseException:
            if unopposed := {name: done[name] for name in done.keys() - folder.results(path)}:
                folder.commit(path, work, unopposed, settings.to_yaml(), settings.seed)
            raise
        folder.commit(path, work, done, settings.to_yaml(), settings.seed)
        with _announced("Rendering the book"):
            html = book.render(path, settings, work.parent)
            pages = folder.Result(files={f"html/{p}": c for p, c in checksums(html).items()})
            folder.commit(
                path, html.parent, {folder.BOOK: pages}, settings.to_yaml(), settings.seed
            )
    return path / "html" / "index.html"


@contextmanager
def drafted(
    notebooks: Sequence[Path], settings: Settings, out: str | Path | None
) -> Iterator[tuple[Path, Path]]:
    """The run folder, held against other runs, and a temporary one for the notebooks to work in."""
    path = folder.claim(out or paths.workspace() / "runs" / settings.name)
    folder.check_inputs(path, [notebook.stem for notebook in notebooks], files_named(settings))
    with folder.locked(path), closing(folder.Draft(path)) as draft:
        yield path, folder.claim(draft.path / "run")


def run_chapter(
    chapter: Path, settings: Settings, work: Path, kernel: Kernel | None = None
) -> folder.Result:
    """Its result, with its executed notebook, which can be run again from where it lies."""
    own = folder.settings_file(chapter.stem)
    write_atomically(work / own, settings.to_yaml())
    (work / chapter).parent.mkdir(exist_ok=True)
    parameters = {"params": f"../{own}", "out": ".."}
    with nullcontext(kernel) if kernel else Kernel() as running:
        executed = running.execute(paths.root() / chapter, parameters, (work / chapter).parent)
    write_atomically(work / chapter, nbformat.writes(executed) + "\n")
    result = folder.results(work).get(chapter.stem, folder.Result())
    result.files |= {path: checksum(work / path) for path in (chapter.as_posix(), own)}
    return result


@contextmanager
def _announced(step: str) -> Iterator[None]:
    print(f"{step} ...", file=sys.stderr, flush=True)
    started = time.monotonic()
    yield
    taken = tqdm.format_interval(time.monotonic() - started)
    print(f"{step} took {taken}", file=sys.stderr, flush=True)
