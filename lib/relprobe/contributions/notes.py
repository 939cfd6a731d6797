"""How a reader tells of what it dropped or assumed."""

import sys
from collections.abc import Callable, Sequence

Note = Callable[[str], None]


def to_stderr(message: str) -> None:
    print(f"relprobe: {message}", file=sys.stderr)


def some(items: Sequence[object], shown: int = 3) -> str:
    """The first few of `items`, and how many more there are."""
    rest = f" and {len(items) - shown} more" if len(items) > shown else ""
    return "; ".join(map(str, items[:shown])) + rest
