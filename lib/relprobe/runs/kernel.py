"""Execute notebooks with papermill, in a kernel of this interpreter."""

import errno
import os
import sys
from pathlib import Path
from typing import Any, Self

import papermill
from jupyter_client.kernelspec import NATIVE_KERNEL_NAME, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.exceptions import PapermillExecutionError, strip_color

from relprobe.errors import RelprobeError

WIDGET = "application/vnd.jupyter.widget-view+json"
# In a kernel, libraries draw progress as widgets, which never reach the terminal.
TEXT_PROGRESS = "import tqdm.auto; tqdm.auto.tqdm = tqdm.std.tqdm; del tqdm"
# IPython answers a chapter that ends early with advice on how to quit.
QUIET_END = "__import__('warnings').filterwarnings('ignore', 'To exit')"
FOLDER_VARIABLES = ("RELPROBE_DATA", "RELPROBE_CACHE", "HF_HOME", "HF_HUB_CACHE")
FORGET = "get_ipython().reset(); __import__('gc').collect()"


class Kernel(AsyncKernelManager):
    """One Python process for several notebooks, so that its imports are paid for once.

    Each notebook starts with no variable of the one before. Installed kernelspecs are ignored,
    which leaves ipykernel's own: `sys.executable`.
    """

    def __init__(self) -> None:
        specs = KernelSpecManager(kernel_dirs=[])
        super().__init__(kernel_name=NATIVE_KERNEL_NAME, kernel_spec_manager=specs)
        self.clients: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.has_kernel:
            run_sync(self.shutdown_kernel)(now=not run_sync(self.is_alive)())

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(env=_environment(), **options)

    def client(self, **options: Any) -> Any:
        self.clients.append(super().client(**options))
        return self.clients[-1]

    def execute(self, source: Path, parameters: dict[str, str], directory: Path) -> NotebookNode:
        """Run a notebook with its stderr going to ours. The first one sets the working folder."""
        try:
            notebook = papermill.execute_notebook(
                str(source).replace("{", "{{").replace("}", "}}"),  # papermill formats its paths
                None,
                parameters=parameters,
                resources={"metadata": {"path": str(directory)}},
                kernel_name=NATIVE_KERNEL_NAME,
                language="python",
                km=self,
                extra_arguments=[
                    f"--IPKernelApp.exec_lines={TEXT_PROGRESS}; {QUIET_END}",
                    "--IPKernelApp.log_level=CRITICAL",
                ],
                progress_bar=False,
                stderr_file=sys.stderr,
                store_widget_state=False,
                record_timing=False,
            )
            run_sync(self.clients[-1].execute_interactive)(FORGET, silent=True)
        except PapermillExecutionError as error:
            raise _failure(source.stem, error) from None
        except DeadKernelError:
            raise RelprobeError(
                f"Chapter {source.stem} failed: its Python process died. "
                "The usual cause is running out of memory."
            ) from None
        finally:
            while self.clients:  # papermill leaves them open when the kernel is not its own
                self.clients.pop().stop_channels()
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
