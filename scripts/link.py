"""Point the book at its git remote: `make link`.

The address goes into _config.yml, for the Colab buttons, and into each chapter's install cell,
whose text is install_cell.txt.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import nbformat

from relprobe import paths
from relprobe.files import write_atomically

INSTALL_CELL = Path(__file__).with_name("install_cell.txt")
NO_REMOTE = (
    "This checkout has no GitHub remote, so the chapters have no Colab button. "
    "Add one, then run `make link`."
)
# Colab opens notebooks from GitHub alone. Only the owner and name are kept, never a user or token.
_GITHUB = re.compile(
    r"(?:(?:https?|ssh|git)://)?(?:[^/?#]*@)?(?:www\.|ssh\.)?github\.com(?::\d+/|[:/]/?)"
    r"([\w-]+/[\w.-]+?)(?:\.git)?/?",
    re.IGNORECASE | re.ASCII,
)


def public(remote: str) -> str:
    """The web address of a GitHub remote, or "" for any other."""
    found = _GITHUB.fullmatch(remote.strip())
    return f"https://github.com/{found[1]}" if found else ""


def of_checkout(root: Path) -> str:
    """The address of the current branch's remote, or else of `origin`. It contacts nothing."""
    # Without its own .git, git would answer for whichever repository lies around the folder.
    if not ((root / ".git").exists() and shutil.which("git")):
        return ""
    command = ["git", "-C", str(root), "ls-remote", "--get-url"]
    return public(subprocess.run(command, capture_output=True, text=True, check=False).stdout)


def link(root: Path, url: str, source: str, branch: str | None = None) -> None:
    """Give the book in `root` an address, even an empty one, and a `source` to install from."""
    config = root / "_config.yml"
    text = config.read_text(encoding="utf-8")
    text = re.sub(r"(?m)^  url:.*", f'  url: "{url}"', text, count=1)
    if branch:
        text = re.sub(r"(?m)^  branch:.*", f"  branch: {branch}", text, count=1)
    write_atomically(config, text)
    for path in root.glob("notebooks/*.ipynb"):
        notebook = nbformat.read(path, as_version=4)
        write_install_cell(notebook, source)
        write_atomically(path, nbformat.writes(notebook) + "\n")


def write_install_cell(notebook: nbformat.NotebookNode, source: str) -> None:
    """Make the cell tagged `install` install `source`, which is anything that pip takes."""
    text = INSTALL_CELL.read_text(encoding="utf-8").strip()
    for cell in notebook.cells:
        if "install" in cell.metadata.get("tags", []):
            cell.source = text.replace('SOURCE = ""', f"SOURCE = {json.dumps(source)}")


def main() -> None:
    root = paths.root()
    url = of_checkout(root)
    link(root, url, url and f"git+{url}")
    print(f"The chapters open in Colab from {url}." if url else NO_REMOTE)


if __name__ == "__main__":
    main()
