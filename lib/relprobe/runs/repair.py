"""`relprobe repair`: the command's arguments as the settings of its notebook."""

from typing import Any

from relprobe.models.pretrained import configuration
from relprobe.models.storage import CARD, load, shipped
from relprobe.paths import located
from relprobe.repairs.settings import RECOMMENDED

BASE_SIZE_RATE = 5e-5
"""The default rate suits MiniLM, and would ruin a wider encoder."""


def repair_settings(
    data: str, model: str, test: str | None = None, sentences: int = 1000, **reading: Any
) -> dict[str, Any]:
    """A relprobe model is trained further. Any other is an encoder, and gets a new head."""
    folder = located(model)
    own = (folder / CARD).is_file() or (not folder.is_dir() and model in shipped())
    config = load(model).network.encoder.config if own else configuration(model)
    training: dict[str, Any] = {"epochs": 3, "final": True} | ({} if own else {"encoder": model})
    if config.hidden_size > 384:
        training["learning_rate"] = BASE_SIZE_RATE
    return {
        "name": "repair",
        "data": {"source": data, "test": test} | reading,
        "model": model if own else None,
        "training": training,
        "repair": {"methods": [RECOMMENDED], "sentences": sentences},
    }
