"""An executed chapter's results, moved into the committed notebook without the noise of a run."""

import copy
import re

from nbformat import NotebookNode

from relprobe.errors import RelprobeError
from relprobe.runs.kernel import WIDGET

_PROGRESS = re.compile(r"(?m)^.*(?:\d%\||\[\d[\d:]+(?:<[\d:?]+)?, .*/.*\]).*\n?")


def transplant(source: NotebookNode, executed: NotebookNode) -> NotebookNode:
    """`source` with the outputs of `executed`. None of the run's cells or metadata come along."""
    notebook = copy.deepcopy(source)
    cells, done = _code(notebook), _code(executed)
    if [cell.source for cell in cells] != [cell.source for cell in done]:
        raise RelprobeError("its code has changed since the run")
    for count, (cell, other) in enumerate(zip(cells, done, strict=True), start=1):
        cell.execution_count = count
        cell.outputs = [kept for output in other.outputs if (kept := _quiet(output, count))]
    return notebook


def _code(notebook: NotebookNode) -> list[NotebookNode]:
    """The install cell is left out: it has no output, and `make link` may have changed it."""
    return [
        cell
        for cell in notebook.cells
        if cell.cell_type == "code"
        and not {"install", "injected-parameters"} & set(cell.metadata.get("tags", []))
    ]


def _quiet(output: NotebookNode, count: int) -> NotebookNode | None:
    output = copy.deepcopy(output)
    if output.output_type == "stream":
        output.text = _PROGRESS.sub("", output.text)
        return output if output.name == "stdout" and output.text.strip() else None
    if len(output.get("data", {})) > 1:
        output.data.pop("text/plain", None)  # an object's repr, where something better is shown
    if "execution_count" in output:
        output.execution_count = count
    return None if WIDGET in output.get("data", {}) else output
