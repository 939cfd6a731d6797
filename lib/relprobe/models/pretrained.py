"""Hugging Face models by name or folder, from safetensors only and with no remote code."""

import hashlib
import json
import re
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from torch import Tensor

from relprobe.errors import RelprobeError
from relprobe.models.cpu import onednn_is_quicker, tune_memory, use_onednn

MOST_PIECES = 512


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def configuration(name: str | Path) -> Any:
    """The model's config.json, read before any weight is downloaded."""
    if not Path(name).is_dir() and not _could_be_on_the_hub(name):
        raise RelprobeError(f"There is no folder {name} (the working folder is {Path.cwd()}).")
    transformers.logging.set_verbosity_error()
    try:
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError) as error:
        if Path(name).is_dir():
            raise _unreadable(name, error) from error
        raise RelprobeError(
            f"There is no folder {name}, and Hugging Face gave no model of that name. "
            "Check the name and the network."
        ) from error


def pretrained(name: str | Path, kind: str = "AutoModel", exact: bool = False) -> tuple[Any, Any]:
    """A frozen model of the `transformers` class `kind`, and its tokenizer.

    With `exact`, a stored weight that the model has no place for is an error too.
    """
    config = configuration(name)
    tune_memory()
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = _tokenizer(name) if Path(name).is_dir() else deepcopy(_from_the_hub(name))
        model, report = getattr(transformers, kind).from_pretrained(
            name,
            config=config,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # reported below
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise _unreadable(name, error) from error
    if foreign := [*report["mismatched_keys"], *(report["unexpected_keys"] if exact else ())]:
        raise RelprobeError(
            f"The weights in {str(name)!r} are another model's: "
            f"{len(foreign)} of them do not fit its config.json."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise RelprobeError(f"{str(name)!r} has no tokenizer files. Save them beside the model.")
    missing, part = sorted(report["missing_keys"]), f"head for {kind}"
    if kind == "AutoModel":  # the pooler is never read
        missing, part = [key for key in missing if not key.startswith("pooler.")], "encoder"
    if missing:
        raise RelprobeError(
            f"{str(name)!r} has no trained {part}, so its answers would be random. "
            f"It lacks: {', '.join(missing[:6])}."
        )
    if onednn_is_quicker():
        use_onednn(model)
    return model.eval().requires_grad_(False), tokenizer


def _tokenizer(name: str | Path) -> Any:
    return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)


_from_the_hub = cache(_tokenizer)
"""Transformers asks the hub eight questions each time, which takes longer than loading MiniLM."""


def weights_of(module: torch.nn.Module) -> dict[str, Tensor]:
    """Its weights by name, without an encoder's pooler, which is never read and may be random."""
    return {
        name: weight.cpu()
        for name, weight in sorted(module.state_dict().items())
        if not name.startswith(("pooler.", "encoder.pooler."))
    }


def checksum(module: torch.nn.Module, tokenizer: Any) -> str:
    """A SHA-256 of the weights' values and the vocabulary, whatever files they came from."""
    digest = hashlib.sha256(json.dumps(sorted(tokenizer.get_vocab().items())).encode())
    for weight in weights_of(module).values():
        digest.update(weight.contiguous().numpy().data)
    return digest.hexdigest()


def _unreadable(name: str | Path, error: Exception) -> RelprobeError:
    cause = str(error).strip().partition("\n")[0][:200]
    need = "It needs safetensors weights and no code of its own"
    if Path(name).is_dir():
        return RelprobeError(f"Cannot load the model in {name}. {need}. {cause}")
    return RelprobeError(f"Cannot download the model {name}. Check the network. {need}. {cause}")


def _could_be_on_the_hub(name: str | Path) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", name))


def piece_limit(model: Any, tokenizer: Any) -> int:
    """The longest input, in pieces. RoBERTa's position table begins after its padding id."""
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    if positions < 0:  # no table, as in XLNet
        return min(MOST_PIECES, tokenizer.model_max_length)
    padding = getattr(getattr(model.base_model, "embeddings", None), "padding_idx", None)
    positions -= 0 if padding is None else padding + 1
    return min(MOST_PIECES, tokenizer.model_max_length, positions)
