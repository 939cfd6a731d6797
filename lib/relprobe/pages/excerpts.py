"""Directives that repeat a chapter's output in a prose page: `headline` and `excerpt`."""

from collections.abc import Iterable, Iterator
from typing import Any

import nbformat
from docutils.nodes import Node
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective

from relprobe.display.charts import MIME_TYPE
from relprobe.pages import vega


def last_output(notebooks: Iterable[nbformat.NotebookNode], tag: str, mime_type: str) -> Any:
    """The last output of this type from a cell with this tag, or None."""
    found = [
        output.data[mime_type]
        for notebook in notebooks
        for cell in notebook.cells
        if tag in cell.metadata.get("tags", [])
        for output in cell.outputs
        if mime_type in output.get("data", {})
    ]
    return found[-1] if found else None


def _chapters(env: BuildEnvironment) -> Iterator[nbformat.NotebookNode]:
    for path in sorted(env.srcdir.glob("notebooks/*.ipynb")):
        env.note_dependency(str(path))
        yield nbformat.read(path, as_version=4)


class Headline(SphinxDirective):
    """The run's main chart."""

    def run(self) -> list[Node]:
        chart = last_output(_chapters(self.env), "headline", MIME_TYPE)
        return [vega.element(chart)] if chart else []


class Excerpt(SphinxDirective):
    """What a cell with the given tag said last."""

    required_arguments = 1

    def run(self) -> list[Node]:
        text = last_output(_chapters(self.env), self.arguments[0], "text/markdown")
        return self.parse_text_to_nodes(text or "")
