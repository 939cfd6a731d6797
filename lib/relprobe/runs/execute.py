"""`relprobe run`: check the settings, execute the chapters with papermill, render the book."""

import errno
import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.exceptions import PapermillExecutionError, strip_color
from tqdm import tqdm

from relprobe import paths
from relprobe.errors import RelprobeError
from relprobe.files import write_atomically
from relprobe.runs import book, chapters, folder
from relprobe.runs.fingerprint import checksum, checksums
from relprobe.runs.parameters import files_named, load_settings
from relprobe.runs.settings import Settings

WIDGET = "application/vnd.jupyter.widget-view+json"
# In a kernel, libraries draw progress as widgets, which never reach the terminal.
TEXT_PROGRESS = "import tqdm.auto; tqdm.auto.tqdm = tqdm.std.tqdm; del tqdm"
FOLDER_VARIABLES = ("RELPROBE_DATA", "RELPROBE_CACHE", "HF_HOME", "HF_HUB_CACHE")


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
            for number, chapter in enumerate(chosen, start=1):
                with _announced(f"Chapter {chapter.stem} ({number} of {len(chosen)})"):
                    done[chapter.stem] = run_chapter(chapter, settings, work)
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


def run_chapter(chapter: Path, settings: Settings, work: Path) -> folder.Result:
    """Its result, with its executed notebook, which can be run again from where it lies."""
    own = folder.settings_file(chapter.stem)
    write_atomically(work / own, settings.to_yaml())
    (work / chapter).parent.mkdir(exist_ok=True)
    parameters = {"params": f"../{own}", "out": ".."}
    executed = _execute(paths.root() / chapter, parameters, (work / chapter).parent)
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


class _ThisInterpreter(AsyncKernelManager):
    """Ignores installed kernelspecs, which leaves ipykernel's own: `sys.executable`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        self.environment = _environment()

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(env=self.environment, **options)


def _execute(source: Path, parameters: dict[str, str], directory: Path) -> NotebookNode:
    """Run a notebook in a working directory, with its stderr going to ours."""
    try:
        notebook = papermill.execute_notebook(
            str(source).replace("{", "{{").replace("}", "}}"),  # papermill formats its paths
            None,
            parameters=parameters,
            resources={"metadata": {"path": str(directory)}},
            kernel_name=NATIVE_KERNEL_NAME,
            language="python",
            kernel_manager_class=_ThisInterpreter,
            extra_arguments=[
                f"--IPKernelApp.exec_lines={TEXT_PROGRESS}",
                "--IPKernelApp.log_level=CRITICAL",
            ],
            progress_bar=False,
            stderr_file=sys.stderr,
            store_widget_state=False,
            record_timing=False,
        )
    except PapermillExecutionError as error:
        raise _failure(source.stem, error) from None
    except DeadKernelError:
        raise RelprobeError(
            f"Chapter {source.stem} failed: its Python process died. "
            "The usual cause is running out of memory."
        ) from None
    _tidy(notebook)
    return notebook


def _environment() -> dict[str, str]:
    """Ours, with folders made absolute because the kernel works in another directory."""
    folders = {
        name: str(Path(value).expanduser().resolve())
        for name in FOLDER_VARIABLES
        if (value := os.environ.get(name))
    }
    # A log file keeps every redraw of a progress bar.
    pace = {} if sys.stderr.isatty() else {"TQDM_MININTERVAL": "10"}
    return {**pace, **os.environ, **folders}


def _failure(chapter: str, error: PapermillExecutionError) -> Exception:
    if os.strerror(errno.ENOSPC) in error.evalue:
        return OSError(errno.ENOSPC, f"in chapter {chapter}: {error.evalue}")
    where = f"Chapter {chapter} failed in cell In [{error.exec_count}]"
    if error.ename == RelprobeError.__name__:
        # The audit is one command to its user, not a chapter with cells.
        return RelprobeError(f"{where}: {error.evalue}" if chapter[0].isdigit() else error.evalue)
    traceback = strip_color("\n".join(error.traceback))
    return RelprobeError(f"{where}: {error.ename}: {error.evalue}\n\n{traceback}")


def _tidy(notebook: NotebookNode) -> None:
    """Drop what only made sense while running: progress, warnings, widgets and local paths."""
    notebook.metadata.papermill = {"duration": notebook.metadata.papermill["duration"]}
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.tags:
            cell.metadata.tags.append("remove-cell")
        if cell.cell_type == "code":
            cell.outputs = [
                output
                for output in cell.outputs
                if output.get("name") != "stderr"
                and WIDGET not in output.get("data", {})
                and output.get("ename") != "SystemExit"  # a chapter that has nothing to do
            ]
