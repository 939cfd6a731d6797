"""`relprobe repair`: the command's arguments as the settings of its notebook."""

from pathlib import Path
from typing import Any

from relprobe.models.pretrained import configuration
from relprobe.models.storage import CARD, encoder_of, find

BASE_SIZE_RATE = 5e-5
"""The default rate suits MiniLM, and would ruin a wider encoder."""


def repair_settings(
    data: str, model: str, test: str | None = None, sentences: int = 1000, **reading: Any
) -> dict[str, Any]:
    """A relprobe model is trained further. Any other is an encoder, and gets a new head."""
    folder = Path(find(model))
    own = (folder / CARD).is_file()
    config = configuration(encoder_of(folder) if own else model)
    training: dict[str, Any] = {"epochs": 2} if own else {"epochs": 3, "encoder": model}
    if config.hidden_size > 384:
        training["learning_rate"] = BASE_SIZE_RATE
    return {
        "name": "repair",
        "data": {"source": data, "test": test} | reading,
        "model": model if own else None,
        "training": training | {"final": True},
        "repair": {"methods": ["combined"], "sentences": sentences},
    }
