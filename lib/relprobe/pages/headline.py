"""The `headline` directive: the run's main chart, for the opening page."""

from collections.abc import Iterable
from typing import Any

import nbformat
from docutils.nodes import Node
from sphinx.util.docutils import SphinxDirective

from relprobe.display.charts import MIME_TYPE
from relprobe.pages import vega


def headline(notebooks: Iterable[nbformat.NotebookNode]) -> dict[str, Any] | None:
    """The last chart that a cell tagged `headline` has drawn."""
    charts = [
        output.data[MIME_TYPE]
        for notebook in notebooks
        for cell in notebook.cells
        if "headline" in cell.metadata.get("tags", [])
        for output in cell.outputs
        if MIME_TYPE in output.get("data", {})
    ]
    return charts[-1] if charts else None


class Headline(SphinxDirective):
    def run(self) -> list[Node]:
        paths = sorted(self.env.srcdir.glob("notebooks/*.ipynb"))
        for path in paths:
            self.env.note_dependency(str(path))
        chart = headline(nbformat.read(path, as_version=4) for path in paths)
        return [vega.element(chart)] if chart else []
