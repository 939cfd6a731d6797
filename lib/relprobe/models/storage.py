"""Models on disk: whole or as a difference from a public encoder, in safetensors and JSON."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from relprobe.errors import RelprobeError
from relprobe.models.classifiers import load_classifier
from relprobe.models.differences import Levels, add_difference, difference
from relprobe.models.model import Card, Model
from relprobe.models.networks import Network, RelationNetwork
from relprobe.models.pretrained import checksum, pretrained, weights_of
from relprobe.models.templates import Template, template_of
from relprobe.paths import located, root

FORMAT = 2
CARD, MANIFEST = "relprobe.json", "weights.json"
HEAD, DIFFERENCE = "head.safetensors", "difference.safetensors"


def shipped_folder() -> Path:
    """Where the shipped models lie, in a wheel or in a checkout."""
    return root() / "published" / "models"


def shipped() -> list[str]:
    """The names of the relation models that `load` opens with no folder."""
    return sorted(card.parent.name for card in shipped_folder().glob(f"*/{CARD}"))


def save(model: Model, folder: str | Path) -> None:
    """Write a model that relprobe trained into a new or empty folder."""
    folder, network = Path(folder), model.network
    if not isinstance(network, RelationNetwork):
        raise RelprobeError("Only a model that relprobe trained can be saved.")
    check_empty(folder, "model")
    save_weights(model, folder)
    card = {"format": FORMAT, "head": network.head, "labels": model.labels}
    (folder / CARD).write_text(json.dumps(card, indent=1), encoding="utf-8")


def check_empty(folder: Path, what: str) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise RelprobeError(f"{folder} is not empty. Save the {what} into a new folder.")


def save_weights(model: Model, folder: Path) -> None:
    """The encoder and tokenizer as Hugging Face stores them, and the other weights beside them."""
    model.network.encoder.save_pretrained(folder)
    model.encode.tokenizer.save_pretrained(folder)
    own = {k: v for k, v in model.network.state_dict().items() if not k.startswith("encoder.")}
    save_file(own, folder / HEAD)
    _write_manifest(folder, {"spacing": model.encode.spacing})


def compress(source: Path, folder: Path, encoder: str, levels: Levels) -> None:
    """Copy what `save` or `save_weights` wrote into a new folder, as a rounded difference from
    the public `encoder` that training began with. `load` and `load_weights` open the copy.
    """
    check_empty(folder, "model")
    with _damage_reported(source):
        spacing = _read_manifest(source)["spacing"]
    (tuned, _), (base, tokenizer) = pretrained(source), pretrained(encoder)
    new, old = weights_of(tuned), weights_of(base)
    if {k: v.shape for k, v in new.items()} != {k: v.shape for k, v in old.items()}:
        raise RelprobeError(f"The model in {source} was not trained from the encoder {encoder}.")
    folder.mkdir(parents=True, exist_ok=True)
    save_file(difference(new, old, levels), folder / DIFFERENCE)
    shutil.copy(source / HEAD, folder)
    if (source / CARD).is_file():
        card = json.loads((source / CARD).read_text(encoding="utf-8")) | {"format": FORMAT}
        (folder / CARD).write_text(json.dumps(card, indent=1), encoding="utf-8")
    pinned = {"encoder": encoder, "checksum": checksum(base, tokenizer), "levels": levels}
    _write_manifest(folder, {"spacing": spacing, "difference": pinned})


def load_weights(folder: Path, build: Callable[[Any], Network], labels: Sequence[str]) -> Model:
    """The inverse of `save_weights`. `build` makes the network around its encoder."""
    with _damage_reported(folder):
        manifest = _read_manifest(folder)
        if pinned := manifest.get("difference"):
            encoder, tokenizer = pretrained(pinned["encoder"])
            if checksum(encoder, tokenizer) != pinned["checksum"]:
                raise RelprobeError(
                    f"The model in {folder} is a difference from the encoder {pinned['encoder']}, "
                    "but the encoder found under that name has other weights or another "
                    "vocabulary. Remove any folder of that name here, or its copy in Hugging "
                    "Face's cache, so that it is downloaded again."
                )
            add_difference(weights_of(encoder), load_file(folder / DIFFERENCE), pinned["levels"])
        else:
            encoder, tokenizer = pretrained(folder, exact=True)
        network, own = build(encoder), load_file(folder / HEAD)
        wanted = {k: v for k, v in network.state_dict().items() if not k.startswith("encoder.")}
        if {k: v.shape for k, v in own.items()} != {k: v.shape for k, v in wanted.items()}:
            raise ValueError(f"{HEAD} holds the weights of another model")
        network.load_state_dict(own, strict=False)
        return Model(network, tokenizer, labels, manifest["spacing"])


def load(
    source: str | Path,
    labels: Sequence[str] | None = None,
    template: str | Template | Mapping[str, Any] | None = None,
) -> Model:
    """A relprobe model folder, a shipped model, or a Hugging Face sequence classifier by name or
    folder. A folder comes before a name.

    `labels` renames the model's outputs, in their order. `template` is a classifier's input form,
    by name or by its fields.
    """
    source = find(source)
    if (Path(source) / CARD).is_file():
        if template is not None:
            raise RelprobeError(
                f"{source} marks entities as relprobe trained it to: set no template."
            )
        model = _own(Path(source))
    else:
        model = load_classifier(source, None if template is None else template_of(template))
    if labels is not None:
        if len(set(labels)) != len(labels) or len(labels) != len(model.labels):
            raise RelprobeError(
                f"The model has {len(model.labels)} outputs ({', '.join(model.labels)}), "
                f"so it needs as many different labels, not: {', '.join(labels)}."
            )
        model.labels = list(labels)
    return model


def find(source: str | Path) -> str | Path:
    """The folder of that name, else the shipped model's, else the name, for Hugging Face."""
    if located(source).is_dir():
        return located(source)
    return shipped_folder() / source if str(source) in shipped() else source


def encoder_of(folder: Path) -> str | Path:
    """What holds a saved model's encoder: the folder, or the public one that it differs from."""
    with _damage_reported(folder):
        return _read_manifest(folder).get("difference", {}).get("encoder", folder)


def _own(folder: Path) -> Model:
    with _damage_reported(folder):
        card = json.loads((folder / CARD).read_text(encoding="utf-8"))
        if card["format"] > FORMAT:
            raise RelprobeError(f"{folder} was saved by a newer relprobe. Upgrade to open it.")
        if card["format"] > 1 and not (folder / MANIFEST).is_file():
            raise ValueError(f"{MANIFEST} is missing")
        head, labels = card["head"], card["labels"]
        model = load_weights(folder, lambda e: RelationNetwork(e, head, len(labels)), labels)
        if "card" in card:
            model.card = Card(**card["card"])
        return model


@contextmanager
def _damage_reported(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise RelprobeError(f"The model in {folder} is damaged: {error}") from error


def _write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    files = {path.name: _sha256(path) for path in sorted(folder.glob("*.safetensors"))}
    text = json.dumps(manifest | {"files": files}, indent=1)
    (folder / MANIFEST).write_text(text, encoding="utf-8")


def _read_manifest(folder: Path) -> dict[str, Any]:
    """The folder's manifest, once its weight files have passed their checksums.

    Format 1 had none, and put a space before every word.
    """
    if not (folder / MANIFEST).exists():
        return {"spacing": "words"}
    manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    for name, expected in manifest["files"].items():
        if _sha256(folder / name) != expected:
            raise ValueError(f"{name} fails its checksum: it has changed, or is another model's")
    return manifest


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
