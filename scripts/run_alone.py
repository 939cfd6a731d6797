"""Run each committed chapter as Colab would: alone, in an empty folder, with an empty cache.

The environment starts with the versions in colab.txt, which take 6 GB. The first chapter's own cell
installs relprobe from this checkout's last commit, and must replace none of them.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat

from link import write_install_cell
from relprobe import paths
from relprobe.runs import chapters

MINUTES = 15
COLAB = Path(__file__).with_name("colab.txt")


def committed(chapter: Path, changes: dict[str, object]) -> nbformat.NotebookNode:
    """The chapter as a reader gets it, with `changes` set in its parameters cell."""
    show = ["git", "-C", str(paths.root()), "show", f"HEAD:{chapter.as_posix()}"]
    notebook = nbformat.reads(subprocess.check_output(show).decode(), as_version=4)
    write_install_cell(notebook, f"git+{paths.root().as_uri()}")
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source += f"\nchanges = {changes!r}"
    return notebook


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", help="by number or name; by default all")
    parser.add_argument("--python", default="python3.12")
    parser.add_argument("--changes", type=json.loads, default={}, help="settings by key, as JSON")
    arguments, faults = parser.parse_args(), []
    chosen = [c for name in arguments.chapters for c in chapters.find(name)] or chapters.listed()
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary)
        programs = top / "venv/bin"
        os.environ.pop("PYTHONPATH", None)
        subprocess.run([arguments.python, "-m", "venv", top / "venv"], check=True)
        os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
        subprocess.run([programs / "pip", "install", "-q", "--no-compile", "-r", COLAB], check=True)
        for chapter in chosen:
            (folder := top / chapter.stem).mkdir()
            nbformat.write(committed(chapter, arguments.changes), folder / chapter.name)
            began = time.monotonic()
            done = subprocess.run(
                [programs / "jupyter-execute", chapter.name],
                cwd=folder,
                env=os.environ | {"RELPROBE_CACHE": str(top / "caches" / chapter.stem)},
                check=False,
            )
            minutes = (time.monotonic() - began) / 60
            print(f"{chapter.stem}: {minutes:.1f} minutes", flush=True)
            faults += [f"{chapter.stem} failed."] * bool(done.returncode)
            faults += [f"{chapter.stem} took over {MINUTES} minutes."] * (minutes > MINUTES)
        installed = subprocess.check_output([programs / "pip", "freeze"], text=True).split()
        pins = (line for line in COLAB.read_text().splitlines() if not line.startswith("#"))
        faults += [f"The install cell replaced {pin}." for pin in pins if pin not in installed]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
