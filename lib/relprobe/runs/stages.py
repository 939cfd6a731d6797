"""The expensive steps on a model, each cached by what decides it. Any worker can run one."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from relprobe.analysis.cues import find_cues
from relprobe.analysis.methods import Method, explain
from relprobe.analysis.settings import Cues, Integration
from relprobe.analysis.unseen import failed_substitutions, vocabulary_of
from relprobe.attacks.attempt import Attempt
from relprobe.attacks.meaning import perplexity
from relprobe.attacks.recipes import RECIPES, engine_for
from relprobe.attacks.settings import Attack
from relprobe.attacks.substitutes import NEIGHBOURS
from relprobe.data import Dataset, Example, fetch
from relprobe.models.victim import Victim
from relprobe.runs.cache import cached
from relprobe.runs.subjects import Handle, Subject, by_content

VERSIONS = {"predictions": 1, "attack": 2, "salience": 1, "cues": 2, "fluency": 1, "failures": 1}
"""Raise one when a change to the code changes what that stage gives."""
Records = list[dict[str, Any]]


def predictions(model: Handle, examples: list[Example]) -> list[str]:
    key = [VERSIONS["predictions"], model.fingerprint, examples]
    return cached("predictions", key, lambda: model.open().classify(examples))


class Remembered(Victim):
    """A model whose answers to a whole list of sentences are a stage. It opens only if it must."""

    def __init__(self, model: Handle) -> None:
        self.handle = model
        self.labels = list(model.labels)

    def probabilities(self, examples: Sequence[Example]) -> np.ndarray:
        key = [VERSIONS["predictions"], self.handle.fingerprint, list(examples)]
        rows = cached("answers", key, lambda: self.handle.open().probabilities(examples).tolist())
        return np.array(rows).reshape(len(examples), len(self.labels))


def attack(model: Handle, examples: list[Example], recipe: str, rules: Attack) -> Records:
    def compute() -> Records:
        attempts = engine_for(model.open(), recipe, rules).run(examples)
        return [attempt.to_record() for attempt in attempts]

    source = rules.substitutes or RECIPES[recipe].substitutes
    words = fetch(NEIGHBOURS) if source == "counter-fitted" else by_content(source)
    files = [words, by_content(rules.sentence_encoder)]
    key = [VERSIONS["attack"], model.fingerprint, examples, recipe, rules, files]
    return cached("attack", key, compute)


def salience(model: Handle, examples: list[Example], method: Method, how: Integration) -> Records:
    def compute() -> Records:
        found = explain(model.open(), examples, method, how)
        return [{k: v for k, v in asdict(one).items() if k != "example"} for one in found]

    key = [VERSIONS["salience"], model.fingerprint, examples, method, how]
    return cached("salience", key, compute)


def cues(model: Handle, data: Dataset, settings: Cues) -> dict[str, Any]:
    key = [VERSIONS["cues"], model.fingerprint, data.train, data.validation, settings]
    return cached("cues", key, lambda: find_cues(model.open(), data, settings).to_dict("list"))


def failures(subject: Subject, won: list[Attempt], rules: Attack, seed: int) -> dict[str, Any]:
    def compute() -> dict[str, Any]:
        model, known = subject.model, vocabulary_of(subject.data.train)
        options = engine_for(model, won[0].attack, rules).options
        return failed_substitutions(model, won, options, known, seed).to_dict("list")

    attempts = [attempt.to_record() for attempt in won]
    key = [VERSIONS["failures"], subject.handle.fingerprint, attempts, rules, seed]
    return cached("failures", key, compute)


def fluency(language_model: str, examples: list[Example]) -> list[float]:
    key = [VERSIONS["fluency"], by_content(language_model), examples]
    return cached("fluency", key, lambda: perplexity(examples, language_model).tolist())
