"""`relprobe audit`: execute one notebook on the user's models, and render it as a single page."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import nbformat
import vl_convert
from markdown_it import MarkdownIt

from relprobe.data.sources import NAMED, resolve
from relprobe.display.charts import MIME_TYPE
from relprobe.errors import RelprobeError
from relprobe.files import write_atomically
from relprobe.runs import folder
from relprobe.runs.execute import drafted, run_chapter
from relprobe.runs.fingerprint import checksum
from relprobe.runs.parameters import load_settings, model_settings

NOTEBOOK, PAGE = Path("notebooks/audit.ipynb"), "audit.html"
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: auto; padding: 0 1em 3em;
       color: #1a1a1a; background: #fff; overflow-wrap: break-word }
section { overflow-x: auto } pre { white-space: pre-wrap }
svg { max-width: 90%; height: auto; margin-left: 5%; overflow: visible }
table { border-collapse: collapse; margin: 1em 0 }
th, td { padding: .2em .7em; border-bottom: 1px solid #ddd }
blockquote, .colophon { margin: 2em 0; color: #444; font-size: 14px }
"""


def audit_settings(
    data: Sequence[str],
    models: Sequence[str],
    templates: Sequence[str] = (),
    outputs: Sequence[str] = (),
    train: str | None = None,
    sentences: int = 1000,
    **reading: Any,
) -> dict[str, Any]:
    """The command's arguments as the content of a parameter file."""
    for flag, given in ("--template", templates), ("--outputs", outputs):
        if given and len(given) != len(models):
            raise RelprobeError(f"Give one {flag} for each --model, in order; auto leaves one out.")
    whole = [source for source in data if source in NAMED or "test" in resolve(source).files]
    if train and whole:
        raise RelprobeError(f"{whole[0]} has its own training split: leave out --train.")
    sources = [{"source": s} if s in whole else {"source": train, "test": s} for s in data]
    auto = ["auto"] * len(models)
    return {
        "name": "audit",
        "data": [source | reading for source in sources],
        "model": list(map(model_settings, models, templates or auto, outputs or auto)),
        "attack": {"sentences": sentences},
        "salience": {"max_points": 32},  # it only shades words, and would take most of the time
    }


def audit(
    params: Mapping[str, Any], changes: Mapping[str, Any], out: str | Path | None = None
) -> tuple[Path, float | None]:
    """Run the audit. Gives its page, and its highest failure rate if anything could be tested."""
    settings = load_settings(params, changes)
    with drafted([NOTEBOOK], settings, out) as (path, work):
        result = run_chapter(NOTEBOOK, settings, work)
        write_atomically(work / PAGE, page(nbformat.read(work / NOTEBOOK, 4)))
        result.files[PAGE] = checksum(work / PAGE)
        folder.commit(path, work, {NOTEBOOK.stem: result}, settings.to_yaml(), settings.seed)
    return path / PAGE, result.metrics.get("highest_failure_rate")


def page(notebook: nbformat.NotebookNode) -> str:
    """The notebook's prose and outputs as HTML that needs no script and no other file."""
    body = "".join(f"<section>{part}</section>\n" for part in _parts(notebook))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Audit</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{STYLE}</style>\n{body}</html>\n"
    )


def _parts(notebook: nbformat.NotebookNode) -> Iterator[str]:
    markdown = MarkdownIt("commonmark", {"html": False}).render
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield markdown(cell.source)
        for data in (output.data for output in cell.get("outputs", []) if "data" in output):
            if MIME_TYPE in data:
                yield vl_convert.vegalite_to_svg(data[MIME_TYPE])
            elif "text/markdown" in data:
                yield markdown(data["text/markdown"])
            else:
                yield data.get("text/html") or f"<pre>{escape(data['text/plain'])}</pre>"
