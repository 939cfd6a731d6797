"""The repository's address: one setting in _config.yml, which each install cell repeats."""

import re
import shutil
import subprocess
from pathlib import Path

import nbformat
import yaml

from relprobe.runs import chapters
from relprobe.runs.folder import write_atomically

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


def colab(root: Path, notebook: str) -> str:
    """Where Colab opens a notebook of the book, or "" if the book has no address."""
    setting = yaml.safe_load((root / "_config.yml").read_bytes())["repository"]
    name = public(setting["url"] or "").removeprefix("https://github.com/")
    page = f"{name}/blob/{setting['branch']}/{notebook}"
    return name and f"https://colab.research.google.com/github/{page}"


def link(root: Path) -> str:
    """Write the checkout's address, even an empty one, into the setting and the notebooks."""
    url, config = of_checkout(root), root / "_config.yml"
    text = config.read_text(encoding="utf-8")
    write_atomically(config, re.sub(r"(?m)^  url:.*", f'  url: "{url}"', text, count=1))
    for chapter in chapters.listed():
        notebook = nbformat.read(root / chapter, as_version=4)
        point(notebook, url)
        write_atomically(root / chapter, nbformat.writes(notebook) + "\n")
    return url


def point(notebook: nbformat.NotebookNode, url: str) -> None:
    """Make the notebook's install cell install from `url`."""
    for cell in notebook.cells:
        if "install" in cell.metadata.get("tags", []):
            cell.source = re.sub(r"(?m)^REPOSITORY = .*", f'REPOSITORY = "{url}"', cell.source)
