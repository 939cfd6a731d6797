"""The book's chapters, as its table of contents lists them."""

from pathlib import Path

import yaml

from relprobe import paths
from relprobe.errors import RelprobeError


def listed() -> list[Path]:
    """Each chapter's notebook, in reading order, relative to the book or to a run folder."""
    toc = yaml.safe_load((paths.root() / "_toc.yml").read_text(encoding="utf-8"))
    entries = (entry for part in toc["parts"] for entry in part["chapters"])
    pages = [
        Path(page["file"]) for entry in entries for page in (entry, *entry.get("sections", []))
    ]
    return [page.with_suffix(".ipynb") for page in pages if page.parts[0] == "notebooks"]


def find(wanted: str) -> list[Path]:
    """The notebook that `attack` or `03_attack` stands for, or all of those with the number `3`."""
    chapters, found = listed(), []
    for chapter in chapters:
        number, _, name = chapter.stem.partition("_")
        if Path(wanted).stem in (number, number.lstrip("0"), name, chapter.stem):
            found.append(chapter)
    if found:
        return found
    names = ", ".join(chapter.stem for chapter in chapters)
    raise RelprobeError(f"There is no chapter {wanted!r}. Give the number or name of: {names}.")
