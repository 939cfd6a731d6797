"""Where relprobe keeps what it can fetch or compute again."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """`RELPROBE_CACHE` if it is set, otherwise the user's cache folder."""
    chosen = os.environ.get("RELPROBE_CACHE")
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("relprobe")
