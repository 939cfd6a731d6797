"""Every salience method by name. All but integrated gradients are Captum's."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import torch
from torch import Tensor

from relprobe.analysis.integrated import integrated_gradients
from relprobe.analysis.salience import Salience, targets_of, word_scores
from relprobe.analysis.settings import Integration
from relprobe.data.example import Example
from relprobe.data.limits import check_probed
from relprobe.data.text import Sentences, as_examples
from relprobe.errors import RelprobeError
from relprobe.markup import Results
from relprobe.models.batch import Batch
from relprobe.models.encoding import UNKNOWN
from relprobe.models.model import Model, white_box
from relprobe.models.victim import Victim
from relprobe.plugins import name_of, resolve

Method = Literal["integrated gradients", "gradient x input", "gradient", "occlusion"]
OwnMethod = Callable[[Victim, Example, str], Sequence[float]]
"""From a model, a sentence and the label to explain to a score for each of the sentence's words."""


def best_method(victim: Victim) -> Method:
    return "integrated gradients" if isinstance(victim, Model) else "occlusion"


def compared_methods(
    victim: Victim, settings: Integration
) -> dict[str, tuple[str | None, Integration]]:
    """By a short name, the arguments of `explain` for each method and baseline that suits it.

    The default method goes by None, so that it shares the cache with a call that names no method.
    """
    if not isinstance(victim, Model):
        return {"occlusion": ("occlusion", settings)}
    tokens = [t for t in ("mask", "pad") if getattr(victim.encode.tokenizer, f"{t}_token")]
    integrated, *others = get_args(Method)
    return {
        f"IG, {start}": (
            None if start == "auto" else integrated,
            settings.model_copy(update={"baseline": start}),
        )
        for start in ("auto", *tokens)
    } | {name: (name, settings) for name in others}


def explain(
    victim: Victim,
    examples: Sentences,
    method: str | OwnMethod | None = None,
    settings: Integration | None = None,
    target: str | None = None,
) -> list[Salience]:
    """Score how much the model's answer rests on each word, and give a `Salience` per sentence.

    `method` is a built-in's name, a function or its `file.py:name`. By default it is integrated
    gradients, or occlusion for a model that has no gradients. The label explained is `target`, or
    else the sentence's own, or else the model's prediction.
    """
    examples, method = as_examples(examples), resolve(method or best_method(victim))
    if callable(method):
        pairs = zip(examples, targets_of(victim, examples, target), strict=True)
        return Results(_own(method, victim, example, label) for example, label in pairs)
    if method not in get_args(Method):
        raise RelprobeError(
            f"Unknown method {method!r}. Choose from: {', '.join(get_args(Method))}."
        )
    if method == "integrated gradients":
        return Results(integrated_gradients(victim, examples, settings, target))
    from captum import attr  # it takes seconds to import

    labels = targets_of(victim, examples, target)
    indices = [victim.index(label) for label in labels]
    if method == "occlusion":
        scores = list(map(partial(_occlusion, attr.Occlusion, victim), examples, indices))
    else:
        kind = attr.Saliency if method == "gradient" else attr.InputXGradient
        scores = _one_gradient(kind, white_box(victim, f"The {method} method"), examples, indices)
    rows = zip(examples, labels, scores, strict=True)
    return Results(Salience(example, label, method, row) for example, label, row in rows)


def _own(method: OwnMethod, victim: Victim, example: Example, label: str) -> Salience:
    scores = [float(score) for score in method(victim, example, label)]
    if len(scores) != len(example.words):
        raise RelprobeError(
            f"The salience method {name_of(method)} must give a score for each word, but gave "
            f"{len(scores)} for {len(example.words)} words."
        )
    return Salience(example, label, name_of(method), scores)


def _one_gradient(
    kind: Any, model: Model, examples: Sequence[Example], labels: list[int]
) -> list[list[float]]:
    def total(vectors: Tensor, batch: Batch, rows: list[int]) -> Tensor:
        # Sentences do not see each other, so the sum's gradient is each one's own.
        logits = model.network(vectors[0], batch)
        return logits[range(len(rows)), [labels[i] for i in rows]].sum()[None]

    def attribute(rows: list[int], batch: Batch) -> list[list[float]]:
        vectors = model.network.embed(batch.ids)[None].requires_grad_()
        found = kind(total).attribute(vectors, additional_forward_args=(batch, rows))
        parts = zip(rows, found[0].detach().cpu().split(batch.lengths), strict=True)
        return [word_scores(examples[i], sentences[i], part) for i, part in parts]

    sentences = [model.encode(example) for example in examples]
    return model.map(sentences, attribute)


def _occlusion(kind: Any, victim: Victim, example: Example, label: int) -> list[float]:
    """The size of the change in the label's log odds when a word becomes unknown."""

    def log_odds(present: Tensor) -> Tensor:
        rows = (zip(example.words, row, strict=True) for row in present.tolist())
        words = (tuple(word if kept else UNKNOWN for word, kept in row) for row in rows)
        p = victim.probabilities([replace(example, words=row) for row in words]) + 1e-12
        return torch.from_numpy(np.log(p[:, label] / np.delete(p, label, 1).sum(1)))

    check_probed(example)
    present = torch.ones(1, len(example.words))
    found = kind(log_odds).attribute(present, (1,), perturbations_per_eval=64)
    return found[0].abs().tolist()
