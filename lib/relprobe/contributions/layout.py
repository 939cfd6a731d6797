"""Where the files lie: FOLDER/TOPIC/NUMBER/{sentences.txt, entities.txt, triples/UNIT.txt}."""

import os
from pathlib import Path

from relprobe.contributions.notes import Note, some
from relprobe.contributions.paper import Key
from relprobe.errors import RelprobeError

Folder = str | os.PathLike[str]

SENTENCES, PHRASES, TRIPLES = "sentences.txt", "entities.txt", "triples"
TEXT, LAYOUT = "*-Stanza-out.txt", "*-Grobid-out.txt"


def hidden(name: str) -> bool:
    """Whether the name is one that version control, an archiver or a file manager leaves behind."""
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "desktop.ini")


def entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not hidden(path.name))


def paper_folders(folder: Folder, note: Note) -> dict[Key, Path]:
    """Each paper's folder, in order of topic and number."""
    root = Path(folder)
    if not root.is_dir():
        cause = "not a folder (an archive must be unpacked)" if root.exists() else "no such folder"
        raise RelprobeError(f"{root}: {cause}")
    found: dict[Key, Path] = {}
    skipped = []
    for path in (paper for topic in _folders(root) for paper in _folders(topic)):
        if not path.name.isdecimal():
            skipped.append(path.relative_to(root))
        elif (first := found.setdefault(Key(path.parent.name, int(path.name)), path)) != path:
            raise RelprobeError(f"{first} and {path} are the same paper: remove one")
    if not any(map(_is_paper, found.values())):
        raise RelprobeError(
            f"{root}: holds no papers. Expected TOPIC/NUMBER/ folders with {SENTENCES}, "
            f"{PHRASES} and {TRIPLES}/.{_hint(root)}"
        )
    if skipped:
        note(f"{root}: skipped folders that are not named by a paper number: {some(skipped)}")
    return dict(sorted(found.items()))


def _folders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]


def _is_paper(folder: Path) -> bool:
    return any((folder / name).exists() for name in (SENTENCES, PHRASES, TRIPLES))


def _hint(root: Path) -> str:
    """The folder that was probably meant, when `root` is a paper, a topic or one level too high."""
    for depth in (0, 1, 3):
        if files := sorted(root.resolve().glob("*/" * depth + SENTENCES)):
            meant = {file.parent.parent.parent: None for file in files}
            return f" Did you mean {' or '.join(map(str, meant))}?"
    return ""
