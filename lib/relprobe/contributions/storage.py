"""A trained system on disk: safetensors weights, with its settings beside them as JSON."""

import json
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from relprobe.contributions.joint.network import ParserNetwork
from relprobe.contributions.joint.passages import PassageNetwork
from relprobe.contributions.joint.selector import Selector
from relprobe.contributions.joint.settings import Joint
from relprobe.contributions.joint.system import JointSystem
from relprobe.contributions.layout import Folder
from relprobe.contributions.links import CLASSES
from relprobe.contributions.paper import UNITS
from relprobe.errors import RelprobeError
from relprobe.models.storage import check_empty, load_weights, save_weights

FORMAT = 1
CARD, SELECTOR = "system.json", "selector.safetensors"


def save_system(system: JointSystem, folder: Folder) -> None:
    """Write system `relprobe` into a new or empty folder."""
    root = Path(folder)
    check_empty(root, "system")
    for kind, models in ("reader", system.readers), ("parser", system.parsers):
        for k, model in enumerate(models):
            save_weights(model, root / f"{kind}-{k}")
    save_file(system.selector.state_dict(), root / SELECTOR)
    card = {"format": FORMAT, "settings": system.settings.model_dump()}
    (root / CARD).write_text(json.dumps(card, indent=1), encoding="utf-8")


def load_system(folder: Folder) -> JointSystem:
    """The system that `save_system` wrote, as chapter 7 does into `models/contributions`."""
    root = Path(folder)
    settings = saved_settings(root)
    try:
        folders = (root / f"reader-{k}" for k in range(settings.folds))
        readers = [load_weights(_there(path), PassageNetwork, CLASSES) for path in folders]
        folders = (root / f"parser-{k}" for k in range(len(settings.parsers)))
        parsers = [load_weights(_there(path), ParserNetwork, UNITS) for path in folders]
        selector = load_selector(root)
    except (OSError, RuntimeError, SafetensorError) as error:
        raise RelprobeError(f"The system in {root} is damaged: {error}") from error
    return JointSystem(readers, selector, parsers, settings)


def load_selector(folder: Path) -> Selector:
    selector = Selector()
    selector.load_state_dict(load_file(folder / SELECTOR))
    return selector


def saved_settings(folder: Path) -> Joint:
    """A saved system's settings, with the thresholds that it uses. No weights are read."""
    if not (folder / CARD).is_file():
        raise RelprobeError(f"{folder} holds no trained system: it has no {CARD}.")
    try:
        card = json.loads((folder / CARD).read_bytes())
        if card["format"] > FORMAT:
            raise RelprobeError(f"{folder} was saved by a newer relprobe. Upgrade to open it.")
        return Joint.model_validate(card["settings"])
    except (ValueError, KeyError, TypeError) as error:
        raise RelprobeError(f"The system in {folder} is damaged: {CARD}: {error}") from error


def _there(folder: Path) -> Path:
    """A missing folder's name would be looked up on the Hugging Face hub."""
    if not folder.is_dir():
        raise FileNotFoundError(f"it has no folder {folder.name}")
    return folder
