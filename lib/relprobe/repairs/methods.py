"""From a repair's ingredients to its training settings and its variants of the training data."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from relprobe.analysis.cues import find_cues
from relprobe.analysis.methods import explain
from relprobe.analysis.settings import Cues
from relprobe.attacks.constraints import constraints_of
from relprobe.attacks.recipes import attack
from relprobe.attacks.rules import allowed_edits
from relprobe.attacks.settings import Attack
from relprobe.attacks.substitutes import options, wordnet
from relprobe.data.dataset import Dataset
from relprobe.data.example import Example
from relprobe.data.limits import MAX_PROBED_WORDS
from relprobe.models.model import Model
from relprobe.repairs.families import reserved
from relprobe.repairs.settings import REGIMES, Repair, ingredients
from relprobe.training.augmentation import (
    counter_examples,
    distracted,
    reworded,
    typed_names,
)
from relprobe.training.settings import Training

REWORDINGS = ("mined", "random", "salience", "synonyms")
"""These replace words, and so are made before the variants that move them."""
NEED_A_MODEL = {"synonyms", "salience", "mined", "cues"}
"""These variants are made from what the unrepaired model does."""
CHANCE = 2 / 3
"""Where a repair has several kinds of variants, each changes this share of the copies."""
SYNONYMS = 20
"""The most that `random` and `salience` learn for one word."""


def training_of(method: str, training: Training, plan: Repair) -> Training:
    """The baseline's settings, with what the method changes."""
    parts = ingredients(method)
    changes = {
        "regime": next((regime for regime in REGIMES if regime in parts), "natural"),
        "epochs": training.epochs * (2 if "longer" in parts else 1),
        "teacher": plan.teacher if "distillation" in parts else training.teacher,
    }
    return training.model_copy(update=changes)


def copies_of(
    kind: str, data: Dataset, model: Model | None, rules: Attack, share: float, copies: int
) -> list[list[Example]]:
    """For each training sentence, so many copies with words replaced in the way `kind` names.

    No copy gains a reserved word.
    """
    train = [example for example in data.train if len(example.words) <= MAX_PROBED_WORDS]
    random, scores = np.random.default_rng(rules.seed), [[1.0] * len(e.words) for e in train]
    if kind == "mined":
        assert model
        loose = rules.model_copy(update={"rules": "paper", "substitutes": "wordnet"})
        found = {
            a.original: [a.original.apply(e for e in a.edits if not reserved(e.new))] * copies
            for a in attack(model, train, "pwws", loose)
        }
        return [found.get(example, [example] * copies) for example in data.train]
    if kind == "synonyms":
        offers, wild = [allowed.options for allowed in allowed_edits(train, rules)], []
    else:
        constraints = constraints_of(rules)
        offers = [options(example, wordnet, constraints, SYNONYMS) for example in train]
        words = {word for e in train for word in e.words if word.isalpha() and word.islower()}
        wild = _free(sorted(words))
    if kind != "random":
        assert model
        scores = [list(salience.scores) for salience in explain(model, train, "gradient")]
    found = {}
    for example, offered, salience in zip(train, offers, scores, strict=True):
        free = {i: kept for i, words in offered.items() if (kept := _free(words))}
        found[example] = [
            reworded(example, free, salience, wild, share, random) for _ in range(copies)
        ]
    return [found.get(example, [example] * copies) for example in data.train]


def _free(words: Sequence[str]) -> list[str]:
    return [word for word in words if not reserved(word)]


def augmented(
    method: str,
    data: Dataset,
    model: Model | None,
    rewordings: Sequence[list[list[Example]]],
    copies: int,
    seed: int,
) -> list[tuple[Example, Example]]:
    """Pairs of a training sentence and a variant of it, which may have several of the method's
    changes at once. `rewordings` are the results of `copies_of` for those that replace words."""
    parts, random = ingredients(method), np.random.default_rng(seed)
    changes = [typed_names(data.train)] if "names" in parts else []
    if "cues" in parts:
        assert model
        changes.append(counter_examples(find_cues(model, data, Cues())))
    if "distractors" in parts:
        changes.append(partial(distracted, data.train))
    chance, pairs = 1 if len(rewordings) + len(changes) == 1 else CHANCE, []
    for copy in range(copies if rewordings or changes else 0):
        for i, source in enumerate(data.train):
            variant = source
            for copied in rewordings:
                if random.random() < chance:
                    variant = variant.apply(source.edits_to(copied[i][copy]))
            for change in changes:
                if random.random() < chance:
                    variant = change(variant, random)
            if variant != source:
                pairs.append((source, variant))
    return pairs
