"""Training a relation extractor, or a plain classifier where the text has no entities."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from relprobe.data.dataset import Dataset
from relprobe.data.example import Example
from relprobe.data.measures import score
from relprobe.errors import RelprobeError
from relprobe.models.model import Model
from relprobe.models.networks import RelationNetwork
from relprobe.options import listed
from relprobe.training.checkpoint import Epoch
from relprobe.training.distillation import distillation_loss, soft_labels, transfer_set
from relprobe.training.loop import fit, untrained
from relprobe.training.losses import Instance, Variant, classification_loss, consistency_loss
from relprobe.training.prompting import start_from_means
from relprobe.training.samplers import with_extra
from relprobe.training.settings import Training


def train(
    data: Dataset,
    settings: Training | None = None,
    checkpoint: Path | None = None,
    extra: Sequence[Example] = (),
    teacher: Model | Sequence[Model] | None = None,
    sources: Sequence[Example] = (),
    start: Model | None = None,
) -> tuple[Model, list[Epoch]]:
    """The model of the epoch that scores best on validation data, and each epoch's record.

    With `settings.final` it is the last epoch's model, and the validation scores are NaN.
    Each epoch adds as many sentences from `extra` as the training split has. Given `sources`, the
    sentence that each of `extra` is a variant of, the model also learns to answer the two alike.
    `teacher` is a trained model to distil, or an ensemble of them, in place of training the one
    that `settings.teacher` describes. Its answer for a source stands for the variant too. With
    `start`, a copy of that model is trained further.
    """
    settings = settings or Training()
    if not data.train or not (data.validation or settings.final):
        raise RelprobeError(
            f"{data.name} has no training and validation data. Name a model under model.source."
        )
    if len(data.labels) < 2:
        raise RelprobeError(f"{data.name} has only one label, so there is nothing to learn.")
    if teacher is None and settings.teaching:
        teacher = train(data, settings.teaching)[0]
    teachers = listed(teacher or [])
    if any(one.labels != (start or data).labels for one in teachers):
        raise RelprobeError(f"The teacher's labels are not those of {data.name}, in their order.")
    if settings.final:
        data = replace(data, train=data.train + data.validation, validation=[])
    model = copy.deepcopy(start) if start else _new(data, settings)
    model.card = None
    examples, n = [*data.train, *extra], len(data.train)
    targets: list[Any] = [model.index(example.label) for example in examples]
    if teachers:
        examples += transfer_set(data.train, settings.epochs, settings.seed)
        asked = [*data.train, *sources, *examples[n + len(sources) :]]
        targets = list(np.mean([soft_labels(one, asked, settings) for one in teachers], 0))
    supervised = distillation_loss if teachers else classification_loss
    if sources:
        encoded = {source: model.encode(source) for source in dict.fromkeys(sources)}
        origins = dict(enumerate(map(encoded.get, sources), n))
        targets = [Variant(target, origins.get(i)) for i, target in enumerate(targets)]
    instances = list(map(Instance, map(model.encode, examples), targets))
    gold = [example.label for example in data.validation]
    history = fit(
        model.network,
        consistency_loss(model.network, supervised) if sources else supervised(model.network),
        with_extra(instances[:n], instances[n:], settings.batch_size),
        lambda: score(data, gold, model.classify(data.validation)) if gold else math.nan,
        settings,
        checkpoint,
    )
    return model, history


def _new(data: Dataset, settings: Training) -> Model:
    head = settings.head if data.train[0].spans else "cls"
    model = untrained(lambda e: RelationNetwork(e, head, len(data.labels)), data.labels, settings)
    if head == "prompt":
        start_from_means(model, data.train, settings.seed)
    return model
