"""A report: one notebook, executed in a run folder and rendered as a single page."""

from collections.abc import Iterator, Mapping
from html import escape
from pathlib import Path
from typing import Any

import nbformat
import vl_convert
from markdown_it import MarkdownIt

from relprobe.display.charts import MIME_TYPE
from relprobe.files import write_atomically
from relprobe.runs import folder
from relprobe.runs.execute import drafted, run_chapter
from relprobe.runs.fingerprint import checksum
from relprobe.runs.parameters import load_settings

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 56em; margin: auto; padding: 0 1em 3em;
       color: #1a1a1a; background: #fff; overflow-wrap: break-word }
section { overflow-x: auto } pre { white-space: pre-wrap }
svg { max-width: 90%; height: auto; margin-left: 5%; overflow: visible }
table { border-collapse: collapse; margin: 1em 0 }
th, td { padding: .2em .7em; border-bottom: 1px solid #ddd }
blockquote, .colophon { margin: 2em 0; color: #444; font-size: 14px }
"""


def report(
    name: str, params: Mapping[str, Any], changes: Mapping[str, Any], out: str | Path | None
) -> tuple[Path, dict[str, float]]:
    """Execute `notebooks/<name>.ipynb`. Gives its page, `<name>.html`, and its metrics."""
    notebook, file = Path(f"notebooks/{name}.ipynb"), f"{name}.html"
    settings = load_settings(params, changes)
    with drafted([notebook], settings, out) as (path, work):
        result = run_chapter(notebook, settings, work)
        write_atomically(work / file, page(nbformat.read(work / notebook, 4), name.capitalize()))
        result.files[file] = checksum(work / file)
        folder.commit(path, work, {name: result}, settings.to_yaml(), settings.seed)
    return path / file, result.metrics


def page(notebook: nbformat.NotebookNode, title: str) -> str:
    """The notebook's prose and outputs as HTML that needs no script and no other file."""
    body = "".join(f"<section>{part}</section>\n" for part in _parts(notebook))
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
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
