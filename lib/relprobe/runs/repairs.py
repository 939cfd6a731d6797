"""Chapter 6's models: the run's first, retrained in several ways, each as a cached stage."""

import random
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from relprobe.attacks.constraints import constraints_of
from relprobe.attacks.substitutes import options, wordnet
from relprobe.data import Example
from relprobe.data.limits import MAX_PROBED_WORDS
from relprobe.repair.augment import counter_examples, reworded
from relprobe.runs.cache import cached
from relprobe.runs.run import Run
from relprobe.runs.subjects import Subject, trained
from relprobe.runs.workers import spread

VERSION = 1
"""Raise it when a change to the code changes the extra sentences."""
METHODS: dict[str, tuple[str, str | None]] = {
    "natural": ("natural", None),
    **{regime: (regime, None) for regime in ("fgm", "pgd", "fat")},
    **{kind: ("natural", kind) for kind in ("random", "salience", "mined", "cues")},
    "combined": ("fgm", "both"),
}
"""Each method's regime, and its kind of extra sentences."""
SYNONYMS = 20
"""The most that a repair learns for one word."""


class Repairs:
    def __init__(self, run: Run) -> None:
        self.run, self.plan, self.data = run, run.settings.repair, run.datasets[0]
        self.training, *_ = run.trainings(self.data).values()
        self.train = _probed(self.data.train)
        self.unseen = self.plan.unseen_substitutes or run.rules.substitutes or "counter-fitted"

    @cached_property
    def natural(self) -> Subject:
        """The model whose salience, weak spots and cues the repairs learn from."""
        return trained(*self.job("natural", 0))

    @cached_property
    def models(self) -> dict[str, list[Subject]]:
        """Each method's model for each seed. Natural training comes first."""
        plan, seeds = self.plan, {"natural": self.plan.seeds}
        for name in plan.methods:
            seeds[name] = plan.seeds_of.get(name, plan.seeds)
        jobs = [self.job(method, k) for method in seeds for k in range(seeds[method])]
        done = iter(spread(trained, jobs, self.run.settings.workers))
        return {method: list(islice(done, count)) for method, count in seeds.items()}

    def job(self, method: str, k: int) -> tuple[Any, ...]:
        """The arguments of `trained` for a method's `k`th seed."""
        regime, kind = METHODS[method]
        changes = {"regime": regime, "seed": self.training.seed + k}
        training = self.training.model_copy(update=changes)
        return f"repair {method}", self.data, training, self.extra(kind) if kind else ()

    def extra(self, kind: str) -> list[Example]:
        """The pool of extra sentences of one kind. All come from the training split."""
        run, copies = self.run, range(self.training.epochs)
        if kind == "both":
            return self.extra("salience") + self.extra("mined") * len(copies)
        if kind == "mined":
            attempts = run.attempts(self.natural, "pwws", self.train, substitutes="wordnet")
            return [attempt.final for attempt in attempts if attempt.edits]

        def compute() -> list[dict[str, Any]]:
            draws = np.random.default_rng(self.training.seed)
            if kind == "cues":
                cues = run.cues(self.natural)
                pool = [e for _ in copies for e in counter_examples(self.train, cues, draws)]
                return [example.to_record() for example in pool]
            scores = {e: [1.0] * len(e.words) for e in self.train}
            if kind == "salience":
                found = run.salience(self.natural, self.train, "gradient")
                scores = {e: list(one.scores) for e, one in found.items()}
            offered = {e: options(e, wordnet, constraints_of(run.rules), SYNONYMS) for e in scores}
            words = sorted({w for e in self.train for w in e.words if w.isalpha() and w.islower()})
            return [
                reworded(e, offered[e], scores[e], words, self.plan.share, draws).to_record()
                for _ in copies
                for e in self.train
            ]

        rules = run.settings.diagnosis if kind == "cues" else [self.plan.share, run.rules]
        key = [VERSION, kind, self.natural.handle.fingerprint, rules]
        return [Example.from_record(row) for row in cached("extra", key, compute)]

    @cached_property
    def validation(self) -> list[Example]:
        return _drawn(self.data.validation, self.plan.validation_sentences, self.run.rules.seed)

    @cached_property
    def test(self) -> list[Example]:
        """Test sentences that are in no other split, whether or not a model gets them right."""
        return _drawn(self.data.unseen_test, self.plan.sentences, self.run.rules.seed)

    def right(self, method: str, examples: Sequence[Example]) -> np.ndarray:
        """Whether each of a method's models gives each sentence its label, [seeds, sentences]."""
        gold = [example.label for example in examples]
        return np.array(
            [np.equal(self.run.predictions(s, examples), gold) for s in self.models[method]]
        )

    def broken(
        self, method: str, examples: Sequence[Example], recipe: str, substitutes: str
    ) -> np.ndarray:
        """Whether a fresh attack on each of a method's models succeeds, [seeds, sentences]."""
        rules = {"substitutes": substitutes, "target": None}
        runs = (self.run.attempts(s, recipe, examples, **rules) for s in self.models[method])
        won = [{attempt.original for attempt in attempts if attempt.success} for attempts in runs]
        return np.array([[example in found for example in examples] for found in won], dtype=bool)


def _probed(examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if len(example.words) <= MAX_PROBED_WORDS]


def _drawn(examples: Sequence[Example], most: int, seed: int) -> list[Example]:
    distinct = list(dict.fromkeys(_probed(examples)))
    random.Random(seed).shuffle(distinct)
    return distinct[:most]
