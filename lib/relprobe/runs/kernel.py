"""Execute one chapter with papermill, in this interpreter."""

import errno
import os
import sys
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.exceptions import PapermillExecutionError, strip_color

from relprobe.errors import RelprobeError
from relprobe.runs.folder import SETTINGS

WIDGET = "application/vnd.jupyter.widget-view+json"
# In a kernel, libraries draw progress as widgets, which never reach the terminal.
TEXT_PROGRESS = "import tqdm.auto; tqdm.auto.tqdm = tqdm.std.tqdm; del tqdm"
FOLDER_VARIABLES = ("RELPROBE_DATA", "RELPROBE_CACHE", "HF_HOME", "HF_HUB_CACHE")


class _ThisInterpreter(AsyncKernelManager):
    """Ignores installed kernelspecs, which leaves ipykernel's own: `sys.executable`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
        self.environment = _environment()

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(env=self.environment, **options)


def execute(source: Path, folder: Path) -> NotebookNode:
    """Run a notebook in a run folder, with its stderr going to ours, and return it executed."""
    try:
        notebook = papermill.execute_notebook(
            str(source).replace("{", "{{").replace("}", "}}"),  # papermill formats its paths
            None,
            parameters={"params": SETTINGS, "changes": {}, "out": "."},
            resources={"metadata": {"path": str(folder)}},  # the kernel's working directory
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
        return RelprobeError(f"{where}: {error.evalue}")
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
                if output.get("name") != "stderr" and WIDGET not in output.get("data", {})
            ]
