"""Render a run folder's executed chapters, with the prose pages, as HTML."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat

from relprobe.errors import RelprobeError
from relprobe.runs import chapters, resources
from relprobe.runs.folder import SUMMARY

RESULTS = "book/results.json"
"""The summary of the run that the pages are about."""
JUPYTER_BOOK = (sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()")
NOT_RUN = """\
```{{warning}}
This chapter has not been run with this run's settings, so it shows no results.
Repeat the `relprobe run` command with `--only {name}`, or without `--only`.
```"""


def render(folder: Path) -> Path:
    """Replace the folder's html/ and return the path of its first page."""
    staging, html = folder / ".staging", folder / "html"
    shutil.rmtree(staging, ignore_errors=True)
    try:
        _stage(folder, staging)
        _build(staging)
        shutil.rmtree(html, ignore_errors=True)
        (staging / "_build" / "html").rename(html)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return html / "index.html"


def _stage(folder: Path, staging: Path) -> None:
    """Lay the book out as in the checkout, with this run's results for the committed ones."""
    root = resources.root()
    for name in ("book", "params"):
        shutil.copytree(root / name, staging / name)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copyfile(root / name, staging / name)
    (staging / RESULTS).unlink(missing_ok=True)
    if (folder / SUMMARY).is_file():
        shutil.copyfile(folder / SUMMARY, staging / RESULTS)
    (staging / "notebooks").mkdir()
    for chapter in chapters.listed():
        if (folder / chapter).is_file():
            shutil.copyfile(folder / chapter, staging / chapter)
        else:
            nbformat.write(_without_results(root / chapter), staging / chapter)


def _without_results(source: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(source, as_version=4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(outputs=[], execution_count=None)
    opening = next(cell for cell in notebook.cells if cell.cell_type == "markdown")
    title, _, rest = opening.source.partition("\n")
    opening.source = "\n\n".join([title, NOT_RUN.format(name=source.stem), rest])
    return notebook


def _build(staging: Path) -> None:
    built = subprocess.run(
        [*JUPYTER_BOOK, "build", "--quiet", str(staging)],
        capture_output=True,
        text=True,
        check=False,
    )
    # Sphinx only warns when it cannot write a page.
    if os.strerror(errno.ENOSPC) in built.stderr:
        raise OSError(errno.ENOSPC, f"while rendering the book in {staging.parent}")
    if built.returncode:
        raise RelprobeError(f"The book could not be rendered:\n{built.stderr}")
    sys.stderr.write(built.stderr)
