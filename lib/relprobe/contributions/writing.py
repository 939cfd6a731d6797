"""Write contributions in the task's submission layout."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from relprobe.contributions.layout import PHRASES, SENTENCES, TRIPLES, Folder, hidden
from relprobe.contributions.lines import format_line, writable
from relprobe.contributions.paper import Contribution, Key, Phrase, Triple
from relprobe.errors import RelprobeError


def write_contributions(folder: Folder, contributions: Mapping[Key, Contribution]) -> None:
    """Fill a new or empty folder: a unit's file left from other predictions would be scored."""
    root = Path(folder)
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise RelprobeError(f"{root}: already exists: write predictions to a new or empty folder")
    papers = {_folder(root, key): _files(key, value) for key, value in contributions.items()}
    for paper, files in papers.items():
        (paper / TRIPLES).mkdir(parents=True)
        for name, text in files.items():
            (paper / name).write_text(text, encoding="utf-8", newline="\n")


def _folder(root: Path, key: Key) -> Path:
    if not key.topic or Path(key.topic).name != key.topic or hidden(key.topic) or key.number < 0:
        raise RelprobeError(f"{key}: a paper needs a plain folder name as topic, and a number >= 0")
    return root / key.topic / str(key.number)


def _files(key: Key, contribution: Contribution) -> dict[str, str]:
    files = {
        SENTENCES: _text(key, contribution.sentences),
        PHRASES: _text(key, contribution.phrases),
    }
    for unit, triples in contribution.triples.items():
        files[f"{TRIPLES}/{unit}.txt"] = _text(key, triples)
    return files


def _text(key: Key, items: Iterable[int | Phrase | Triple]) -> str:
    lines = []
    for item in items:
        if not writable(item):
            raise RelprobeError(f"{key}: the task's layout cannot hold {item!r}")
        lines.append(f"{format_line(item)}\n")
    return "".join(lines)
