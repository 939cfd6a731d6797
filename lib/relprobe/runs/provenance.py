"""The software and hardware that make a run."""

import platform
import shutil
import subprocess
from functools import cache
from importlib.metadata import version
from typing import Any

import psutil

PACKAGES = ("relprobe", "torch", "transformers", "captum", "numpy", "scipy", "pandas", "altair")


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def hardware() -> dict[str, Any]:
    return {
        "system": platform.system(),
        "machine": platform.machine(),
        "cores": psutil.cpu_count(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30, 1),
        "gpus": _gpus(),
    }


@cache
def _gpus() -> list[str]:
    """Ask the driver, because importing torch only for this takes seconds."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return answer.stdout.splitlines() if answer.returncode == 0 else []
