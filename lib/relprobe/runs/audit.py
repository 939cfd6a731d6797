"""`relprobe audit`: the command's arguments as the settings of its notebook."""

from collections.abc import Sequence
from typing import Any

from relprobe.data.sources import NAMED, resolve
from relprobe.errors import RelprobeError
from relprobe.runs.parameters import model_settings


def audit_settings(
    data: Sequence[str],
    models: Sequence[str],
    templates: Sequence[str] = (),
    outputs: Sequence[str] = (),
    train: str | None = None,
    sentences: int = 1000,
    **reading: Any,
) -> dict[str, Any]:
    """The command's arguments as the content of a parameter file."""
    for flag, given in ("--template", templates), ("--outputs", outputs):
        if given and len(given) != len(models):
            raise RelprobeError(f"Give one {flag} for each --model, in order; auto leaves one out.")
    whole = [source for source in data if source in NAMED or "test" in resolve(source).files]
    if train and whole:
        raise RelprobeError(f"{whole[0]} has its own training split: leave out --train.")
    sources = [{"source": s} if s in whole else {"source": train, "test": s} for s in data]
    auto = ["auto"] * len(models)
    return {
        "name": "audit",
        "data": [source | reading for source in sources],
        "model": list(map(model_settings, models, templates or auto, outputs or auto)),
        "attack": {"sentences": sentences},
        "salience": {"max_points": 32},  # it only shades words, and would take most of the time
    }
