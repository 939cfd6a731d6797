"""The models that a run studies: trained as a stage, or the user's own."""

import importlib.util
import json
import sys
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from relprobe.data import Dataset, Example
from relprobe.errors import RelprobeError
from relprobe.models.function import FunctionModel
from relprobe.models.model import Model, white_box
from relprobe.models.storage import load, save
from relprobe.models.victim import Victim
from relprobe.runs.cache import HARDWARE, digest, stage
from relprobe.runs.settings import OwnModel
from relprobe.training.checkpoint import Epoch
from relprobe.training.relations import train
from relprobe.training.settings import Training

VERSION = 2
"""Raise it when a change to the code changes what training gives."""
RECORD = "training.json"


@dataclass(frozen=True)
class Handle:
    """Enough for any process to open a model, and to name it in a stage's key."""

    source: str
    labels: tuple[str, ...]
    fingerprint: str

    def open(self) -> Victim:
        return _open(self)


@dataclass(frozen=True, eq=False)
class Subject:
    """A model with its data set. `training` is None for a model that the user brought."""

    name: str
    data: Dataset
    handle: Handle
    training: Training | None = None
    history: Sequence[Epoch] = ()
    trained_on: str = ""
    """The kind of machine that took the seconds in `history`."""

    @property
    def model(self) -> Victim:
        return self.handle.open()

    @property
    def white_box(self) -> bool:
        return ".py:" not in self.handle.source

    @property
    def head(self) -> str | None:
        """The head, if the model was trained here, on entities."""
        return self.training.head if self.training and self.data.test[0].spans else None

    @property
    def validation(self) -> float:
        return max((epoch.validation for epoch in self.history), default=0.0)


def by_content(name: str | None) -> Any:
    """A setting as part of a key: a local file or folder counts by what it holds."""
    path = Path((name or "").removeprefix("mlm:"))
    return path if path.is_absolute() and path.exists() else name


def trained(name: str, data: Dataset, training: Training, extra: Sequence[Example] = ()) -> Subject:
    teacher = training.teaching and trained("teacher", data, training.teaching)

    def build(folder: Path, scratch: Path) -> None:
        guide = white_box(teacher.model, "Distillation") if teacher else None
        model, history = train(data, training, scratch / "checkpoint.safetensors", extra, guide)
        save(model, folder)
        weights = digest([sorted(folder.glob("*.safetensors")), data.labels])
        (folder / RECORD).write_text(json.dumps({"history": history, "fingerprint": weights}))

    inputs = [data.train, data.validation, data.measure, data.negative, extra]
    unused = {"epsilon", "steps", "tau", "rho"} if training.regime == "natural" else set()
    plan = training.model_dump(exclude=unused) | {"teacher": teacher and teacher.handle.fingerprint}
    folder = stage("model", [VERSION, plan, by_content(training.encoder), inputs], build)
    record = json.loads((folder / RECORD).read_bytes())
    handle = Handle(str(folder), tuple(data.labels), record["fingerprint"])
    machine = json.loads((folder / HARDWARE).read_bytes())
    where = "GPU" if machine["gpus"] else f"{machine['cores']} cores"
    return Subject(name, data, handle, training, [Epoch(*row) for row in record["history"]], where)


def brought(name: str, data: Dataset, own: OwnModel) -> Subject:
    """The user's model, with its outputs named as the data names them."""
    wanted = sorted({example.label for example in data.test})
    if ".py:" in own.source:
        labels = tuple(own.labels or data.labels)
        model: Victim = FunctionModel(_function(own.source), labels)
        # Nothing tells what a function depends on, so it is known by its code and its answers.
        answers = model.probabilities(data.test[:256]).round(5).tolist()
        content = [Path(own.source.rpartition(":")[0]), own.source.rpartition(":")[2], answers]
    else:
        model = load(own.source, own.labels)
        labels = tuple(own.labels or _renamed(model.labels, data.labels))
        content = [_weights(model), by_content(own.source)]
    if missing := [label for label in wanted if label not in labels]:
        raise RelprobeError(
            f"{data.name} has the label {missing[0]!r}, but the model's are: {', '.join(labels)}. "
            "Give the data's label for each of the model's outputs under model.labels."
        )
    return Subject(name, data, Handle(own.source, labels, digest([content, labels])))


def _renamed(outputs: list[str], labels: list[str]) -> list[str]:
    """Match outputs to labels by name in any case, or else by number."""
    known = {label.casefold(): label for label in labels}
    named = [
        output if output in labels else known.get(output.casefold(), output) for output in outputs
    ]
    numbers = [str(i) for i in range(len(outputs))]
    return numbers if not set(labels) & set(named) and set(labels) <= set(numbers) else named


def _weights(model: Model) -> list[int]:
    return [zlib.crc32(weight.cpu().numpy().tobytes()) for weight in model.network.parameters()]


@lru_cache(maxsize=2)
def _open(handle: Handle) -> Victim:
    if ".py:" in handle.source:
        return FunctionModel(_function(handle.source), handle.labels)
    return load(handle.source, handle.labels)


def _function(source: str) -> Any:
    file, _, name = source.rpartition(":")
    spec = importlib.util.spec_from_file_location("relprobe_own_model", file)
    if spec is None or spec.loader is None or not Path(file).is_file():
        raise RelprobeError(f"model.source: there is no file {file}.")
    sys.path.append(str(Path(file).parent))  # the file may import its neighbours
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not callable(getattr(module, name, None)):
        raise RelprobeError(f"model.source: {file} defines no function {name!r}.")
    return getattr(module, name)
