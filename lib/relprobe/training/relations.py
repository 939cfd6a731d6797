"""Training a relation extractor, or a plain classifier where the text has no entities."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from relprobe.data.dataset import Dataset
from relprobe.data.example import Example
from relprobe.data.measures import score
from relprobe.errors import RelprobeError
from relprobe.models.model import Model
from relprobe.models.networks import RelationNetwork
from relprobe.models.pretrained import pretrained
from relprobe.training.checkpoint import Epoch
from relprobe.training.lessons import Lesson, classifying
from relprobe.training.loop import fit
from relprobe.training.samplers import shuffled
from relprobe.training.settings import Training


def train(
    data: Dataset,
    settings: Training | None = None,
    checkpoint: Path | None = None,
    extra: Sequence[Example] = (),
) -> tuple[Model, list[Epoch]]:
    """The model of the epoch that scores best on validation data, and each epoch's record.

    Each epoch adds as many sentences from `extra` as the training split has.
    """
    settings = settings or Training()
    if not data.train or not data.validation:
        raise RelprobeError(
            f"{data.name} has no training and validation data. Name a model under model.source."
        )
    if len(data.labels) < 2:
        raise RelprobeError(f"{data.name} has only one label, so there is nothing to learn.")
    torch.manual_seed(settings.seed)
    encoder, tokenizer = pretrained(settings.encoder)
    head = settings.head if data.train[0].spans else "cls"
    model = Model(RelationNetwork(encoder, head, len(data.labels)), tokenizer, data.labels)
    gold = [example.label for example in data.validation]
    lessons, pool = (
        [Lesson(model.encode(e), model.index(e.label)) for e in examples]
        for examples in (data.train, extra)
    )

    def sampler(random: np.random.Generator) -> list[list[Lesson]]:
        drawn = np.resize(random.permutation(len(pool)), len(lessons)) if pool else []
        return shuffled(lessons + [pool[i] for i in drawn], settings.batch_size)(random)

    history = fit(
        model.network,
        classifying(model.network),
        sampler,
        lambda: score(data, gold, model.classify(data.validation)),
        settings,
        checkpoint,
    )
    return model, history
