"""Stages: expensive work, kept under a key made of everything that decides its result."""

import dataclasses
import hashlib
import json
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel

from relprobe.paths import cache_dir
from relprobe.runs.provenance import hardware

MANIFEST, HARDWARE = "checksums.json", "hardware.json"
_machines: dict[bytes, None] = {}


def digest(key: Any) -> str:
    """A hash of settings, examples and JSON values. A `Path` counts by its content."""

    def content(value: Any) -> Any:
        if isinstance(value, BaseModel):
            return value.model_dump()
        if isinstance(value, Path):
            return _checksums(value)
        return [getattr(value, field.name) for field in dataclasses.fields(value)]

    text = json.dumps(key, default=content, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def stage(name: str, key: Any, build: Callable[[Path, Path], None]) -> Path:
    """The stage's folder. If it is missing or damaged, `build(folder, scratch)` fills it first.

    The folder appears whole or not at all. `scratch` outlives a killed build, for checkpoints.
    Another process that wants the same stage waits, then uses the result.
    """
    folder = cache_dir() / "stages" / name / digest([version("relprobe"), key])
    draft, scratch = folder.with_suffix(".draft"), folder.with_suffix(".scratch")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not _sound(folder):
            for stale in folder, draft:
                shutil.rmtree(stale, ignore_errors=True)
            draft.mkdir()
            scratch.mkdir(exist_ok=True)
            build(draft, scratch)
            (draft / HARDWARE).write_text(json.dumps(hardware()))
            (draft / MANIFEST).write_text(json.dumps(_checksums(draft)))
            draft.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)
    _machines[(folder / HARDWARE).read_bytes()] = None
    return folder


def machines() -> list[dict[str, Any]]:
    """The hardware that computed the stages which this process has used, each kind once."""
    return [json.loads(text) for text in _machines]


def cached(name: str, key: Any, compute: Callable[[], Any]) -> Any:
    """A stage whose result is a JSON value."""

    def build(folder: Path, _: Path) -> None:
        (folder / "value.json").write_text(json.dumps(compute()))

    return json.loads((stage(name, key, build) / "value.json").read_bytes())


def _sound(folder: Path) -> bool:
    try:
        sums = _checksums(folder)
        sums.pop(MANIFEST, None)
        return HARDWARE in sums and json.loads((folder / MANIFEST).read_bytes()) == sums
    except (FileNotFoundError, ValueError):
        return False


def _checksums(path: Path) -> dict[str, str]:
    """Of a file, or of every file under a folder. Hidden ones, such as `.git`, are left out."""
    if not path.is_dir():
        return {path.name: _checksum(path)}
    names = {file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file()}
    return {name: _checksum(path / name) for name in sorted(names) if "/." not in f"/{name}"}


def _checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
