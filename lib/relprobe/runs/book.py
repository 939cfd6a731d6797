"""Render a run folder's executed chapters, with the prose pages, as HTML."""

import errno
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat

from relprobe import paths
from relprobe.errors import RelprobeError
from relprobe.files import write_atomically
from relprobe.runs import chapters, folder, provenance, yaml12
from relprobe.runs.settings import Settings

RESULTS = "book/results.json"
"""The summary of the run that the pages are about."""
JUPYTER_BOOK = (sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()")
AGAIN = "Repeat the `relprobe run` command with `--only {name}`, or without `--only`."


def render(run: Path, settings: Settings, scratch: Path) -> Path:
    """Build the book under `scratch` from a run folder's results, and return its html folder.

    A chapter that was run with other settings than these, or whose inputs have changed since,
    says so at its top, and gives no figure to the other pages.
    """
    root, staging, results = paths.root(), scratch / "book", folder.results(run)
    shutil.copytree(root / "book", staging / "book", ignore=shutil.ignore_patterns("tables"))
    shutil.copytree(root / "params", staging / "params")
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(root / name, staging / name)
    metrics: dict[str, float] = {}
    for chapter in chapters.listed():
        result = results.get(chapter.stem)
        if result and (run / chapter).is_file():
            notebook = nbformat.read(run / chapter, as_version=4)
            warning = _outdated(result, run / folder.settings_file(chapter.stem), settings)
            metrics |= {} if warning else result.metrics
            _copy_tables(run, result, staging / "book" / "tables" / chapter.stem)
        else:
            notebook = _without_outputs(nbformat.read(root / chapter, as_version=4))
            warning = "This chapter has not been run for this book, so it shows no results."
        if warning:
            _warn(notebook, f"{warning} {AGAIN.format(name=chapter.stem)}")
        write_atomically(staging / chapter, nbformat.writes(notebook))
    write_atomically(staging / RESULTS, json.dumps(metrics))
    _build(staging)
    return staging / "_build" / "html"


def _outdated(result: folder.Result, used: Path, settings: Settings) -> str:
    """Why a chapter's result is not what these settings would give now, if it is not."""
    if changed := provenance.changed_inputs(result.inputs):
        names = ", ".join(re.sub(r"[^\w .'-]", "-", name).replace("_", "\\_") for name in changed)
        return f"**These results are out of date.** Changed since this chapter ran: {names}."
    if not result.inputs:
        return "These results come from an earlier version of relprobe."
    then = yaml12.parse(used.read_bytes(), str(used))[0] if used.is_file() else {}
    now = settings.model_dump(mode="json", exclude={"name", "workers"})
    if other := [f"`{key}`" for key, value in now.items() if (then or {}).get(key) != value]:
        return (
            f"This chapter was run with **other settings** than the latest run, under "
            f"{', '.join(other)}. Its own are at the foot of the page."
        )
    return ""


def _copy_tables(run: Path, result: folder.Result, target: Path) -> None:
    target.mkdir(parents=True)
    for path in result.files:
        if Path(path).match("tables/*.csv") and (run / path).is_file():
            shutil.copy(run / path, target)


def _without_outputs(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    return notebook


def _warn(notebook: nbformat.NotebookNode, warning: str) -> None:
    """Put the warning under the title, and keep the chapter's outputs off the other pages."""
    opening = next(cell for cell in notebook.cells if cell.cell_type == "markdown")
    title, _, rest = opening.source.partition("\n")
    opening.source = f"{title}\n\n```{{warning}}\n{warning}\n```\n{rest}"
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata.tags = [
            tag for tag in tags if tag.startswith(("remove-", "hide-", "install"))
        ]


def _build(staging: Path) -> None:
    built = subprocess.run(
        [*JUPYTER_BOOK, "build", "--quiet", str(staging)],
        capture_output=True,
        text=True,
        check=False,
    )
    # Sphinx only warns when it cannot write a page.
    if os.strerror(errno.ENOSPC) in built.stderr:
        raise OSError(errno.ENOSPC, f"while rendering the book in {staging.parents[1]}")
    if built.returncode:
        raise RelprobeError(f"The book could not be rendered:\n{built.stderr}")
    sys.stderr.write(built.stderr)
