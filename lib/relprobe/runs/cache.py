"""Expensive work is a cached function call, keyed by its arguments and by the code that it runs."""

import inspect
import json
import re
import shutil
from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from typing import Any

from filelock import FileLock

from relprobe.paths import cache_dir
from relprobe.plugins import name_of
from relprobe.runs import provenance, serialization
from relprobe.runs.fingerprint import checksums, fingerprint

MANIFEST, HARDWARE = "checksums.json", "hardware.json"
_machines: dict[bytes, None] = {}


class cached[**P, R]:
    """The function, with its results kept on disk. Wrap a library function, or decorate your own.

    A call is computed again when an argument, a file that one names, or any code that the function
    reaches has changed. A result appears whole or not at all, and a second process that wants it
    waits for the first. If the function has a parameter `checkpoint`, it is given a path that
    outlives a killed call.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        update_wrapper(self, function)
        self.function = function

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        call = inspect.signature(self.function).bind(*args, **kwargs)
        call.apply_defaults()
        key = fingerprint(self.function, *call.arguments.values())
        folder = cache_dir() / "stages" / re.sub(r"\W", "", name_of(self.function)) / key
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not _is_sound(folder):
                self._compute(call, folder)
        _machines[(folder / HARDWARE).read_bytes()] = None
        return serialization.load(folder)

    def _compute(self, call: inspect.BoundArguments, folder: Path) -> None:
        draft, scratch = folder.with_suffix(".draft"), folder.with_suffix(".scratch")
        for stale in folder, draft:
            shutil.rmtree(stale, ignore_errors=True)
        if call.arguments.get("checkpoint", "absent") is None:
            scratch.mkdir(exist_ok=True)
            call.arguments["checkpoint"] = scratch / "checkpoint.safetensors"
        result = self.function(*call.args, **call.kwargs)
        draft.mkdir()
        serialization.dump(result, draft)
        (draft / HARDWARE).write_text(json.dumps(provenance.hardware()))
        (draft / MANIFEST).write_text(json.dumps(checksums(draft)))
        draft.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)

    def __fingerprint__(self) -> Any:
        return self.function

    def __reduce__(self) -> tuple[Any, ...]:
        return cached, (self.function,)


def machines() -> list[dict[str, Any]]:
    """The hardware that computed the results which this process has used, each kind once."""
    return [json.loads(text) for text in _machines]


def _is_sound(folder: Path) -> bool:
    try:
        found = checksums(folder)
        del found[MANIFEST]
        return json.loads((folder / MANIFEST).read_bytes()) == found
    except (FileNotFoundError, KeyError, ValueError):
        return False
