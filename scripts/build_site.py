"""Build what goes online, from the committed outputs and without changing the checkout.

_build/site/ is the book. _build/launch/ holds the notebooks and the wheel that they install. Colab
opens notebooks only from a branch on GitHub, so the workflow pushes that folder as `launch`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import link
from relprobe import paths
from relprobe.runs import book, chapters

BRANCH = "launch"


def build(root: Path, url: str, wheel: Path) -> None:
    """Build both folders for the GitHub repository at `url`."""
    name = url.removeprefix("https://github.com/")
    source = f"https://raw.githubusercontent.com/{name}/{BRANCH}/{wheel.name}"
    site, launch = root / "_build/site", root / "_build" / BRANCH
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary)
        for folder in "book", "notebooks", "params":
            shutil.copytree(root / folder, copy / folder, ignore=shutil.ignore_patterns("runs"))
        for file in "_config.yml", "_toc.yml":
            shutil.copy(root / file, copy)
        link.link(copy, url, source, BRANCH)
        subprocess.run([*book.JUPYTER_BOOK, "build", "--quiet", "-W", str(copy)], check=True)
        for old in site, launch:
            shutil.rmtree(old, ignore_errors=True)
        shutil.copytree(copy / "_build/html", site)
        (launch / "notebooks").mkdir(parents=True)
        for chapter in chapters.listed():
            shutil.copy(copy / chapter, launch / chapter)
    shutil.copy(wheel, launch)


def main() -> None:
    root = paths.root()
    if not (url := link.of_checkout(root)):
        sys.exit("This checkout has no GitHub remote. `jupyter-book build .` needs none.")
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder]
        subprocess.run([*pip, str(root)], check=True)
        build(root, url, *Path(folder).glob("*.whl"))
    print(f"Built _build/site and _build/{BRANCH} for {url}.")


if __name__ == "__main__":
    main()
