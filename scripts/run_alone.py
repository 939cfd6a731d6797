"""Run each committed chapter as Colab would: alone, in an empty folder, with an empty cache.

The environment starts with only a kernel and this one's torch, and the first chapter's own cell
installs relprobe from this checkout's last commit. Name chapters to run only those.
"""

import os
import subprocess
import sys
import tempfile
import time
import venv
from importlib.metadata import distribution
from pathlib import Path

import nbformat

from link import write_install_cell
from relprobe import paths
from relprobe.runs import chapters

MINUTES = 15


def environment(folder: Path) -> Path:
    """Make it, and give its site-packages. Torch is linked from outside, beyond pip's reach."""
    venv.create(folder / "venv", with_pip=True)
    kernel = [str(folder / "venv/bin/pip"), "install", "--quiet", "ipykernel", "nbclient"]
    subprocess.run(kernel, check=True)
    [packages] = folder.glob("venv/lib/*/site-packages")
    torch, lent = distribution("torch"), folder / "lent"
    lent.mkdir()
    for name in {file.parts[0] for file in torch.files or []} - {".."}:
        (lent / name).symlink_to(str(torch.locate_file(name)))
    (packages / "lent.pth").write_text(f"{lent}\n")
    return packages


def main(wanted: list[str]) -> None:
    root, late = paths.root(), []
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary)
        programs = top / "venv/bin"
        os.environ.pop("PYTHONPATH", None)
        os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
        packages = environment(top)
        for chapter in [c for name in wanted for c in chapters.find(name)] or chapters.listed():
            committed = ["git", "-C", str(root), "show", f"HEAD:{chapter.as_posix()}"]
            notebook = nbformat.reads(subprocess.check_output(committed).decode(), as_version=4)
            write_install_cell(notebook, f"git+{root.as_uri()}")
            folder = top / chapter.stem
            folder.mkdir()
            nbformat.write(notebook, folder / chapter.name)
            began = time.monotonic()
            subprocess.run(
                [programs / "jupyter-execute", chapter.name],
                cwd=folder,
                env=os.environ | {"RELPROBE_CACHE": str(top / "caches" / chapter.stem)},
                check=True,
            )
            minutes = (time.monotonic() - began) / 60
            print(f"{chapter.stem}: {minutes:.1f} minutes", flush=True)
            late += [chapter.stem] if minutes > MINUTES else []
            if (packages / "torch").exists():
                sys.exit("The install cell replaced torch.")
    if late:
        sys.exit(f"Over {MINUTES} minutes: {', '.join(late)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
