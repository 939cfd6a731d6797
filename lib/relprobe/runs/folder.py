"""The run folder: who may write to it, and keeping its contents from one set of settings."""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from relprobe.errors import RelprobeError
from relprobe.runs import provenance

FORMAT = 1
MARKER = "run.json"
SETTINGS = "settings.yml"
SUMMARY = "summary.json"
# What a run produces. Nothing else in the folder is ever removed.
OUTPUT_FOLDERS = ("html", "notebooks", "tables", "figures", "models")
OUTPUT_FILES = (SUMMARY, "adversarial.jsonl")
PARTIAL = ".relprobe-partial"


def write_atomically(path: str | Path, text: str) -> None:
    """Write UTF-8 text so that the file is either as it was or complete. Makes its folder."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        partial.write_text(text, encoding="utf-8", newline="")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def claim(path: str | Path, seed: int | None = None) -> Path:
    """Make a run folder, or accept an empty one or one of ours, and return its absolute path."""
    path = Path(path).expanduser().resolve()
    if path.exists() and not path.is_dir():
        raise RelprobeError(f"{path} is a file, so it cannot be the run folder.")
    path.mkdir(parents=True, exist_ok=True)
    if all(entry.suffix == PARTIAL for entry in path.iterdir()):
        _mark(path, seed)
    found = _read_marker(path).get("format")
    if found != FORMAT:
        raise RelprobeError(
            f"{path} is a run folder of format {found}, and this relprobe knows format {FORMAT}. "
            "Upgrade relprobe, or choose another folder."
        )
    return path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a claimed folder against other runs. The lock ends with the process."""
    try:
        held = FileLock(path / ".lock").acquire(blocking=False)
    except Timeout:
        raise RelprobeError(
            f"Another run is using {path}. Wait for it, or choose another folder with --out."
        ) from None
    with held:
        yield


def start(path: Path, settings: str, seed: int, *, keep: bool = True) -> None:
    """Record a run's settings (as YAML) in a claimed folder.

    Earlier outputs stay only if `keep` is set and the same settings and versions made them.
    """
    _protect_inputs(path, settings)
    recorded = path / SETTINGS
    if not (
        keep
        and recorded.is_file()
        and recorded.read_text(encoding="utf-8") == settings
        and _read_marker(path)["versions"] == provenance.versions()
    ):
        _clear(path)
        write_atomically(recorded, settings)
        _mark(path, seed)


def _protect_inputs(path: Path, settings: str) -> None:
    outputs = [path / name for name in (*OUTPUT_FOLDERS, *OUTPUT_FILES)]
    for token in yaml.scan(settings):
        if isinstance(token, yaml.ScalarToken) and any(
            Path(token.value).is_relative_to(output) for output in outputs
        ):
            raise RelprobeError(
                f"The settings read {token.value}, which this run would replace. "
                "Choose another run folder with --out."
            )


def _clear(path: Path) -> None:
    # The settings go first: if this is interrupted, the next run does not trust what is left.
    for name in (SETTINGS, *OUTPUT_FILES):
        (path / name).unlink(missing_ok=True)
    for name in OUTPUT_FOLDERS:
        if (path / name).exists():
            shutil.rmtree(path / name)


def _mark(path: Path, seed: int | None) -> None:
    marker = {
        "format": FORMAT,
        "versions": provenance.versions(),
        "seed": seed,
        "hardware": provenance.hardware(),
    }
    write_atomically(path / MARKER, json.dumps(marker, indent=2) + "\n")


def _read_marker(path: Path) -> dict[str, Any]:
    try:
        marker = json.loads((path / MARKER).read_bytes())
    except (FileNotFoundError, ValueError):
        marker = None
    match marker:
        case {"format": int(), "versions": {"relprobe": str()}}:
            return marker
    raise RelprobeError(
        f"{path} is not empty and is not a relprobe run folder (it has no valid {MARKER}), "
        "so it is left as it is. Choose a new or empty folder."
    )
