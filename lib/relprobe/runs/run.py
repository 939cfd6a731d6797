"""What a chapter asks of its run: data, models, and stages that are computed if missing."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from pydantic import BaseModel

from relprobe.analysis.methods import Method
from relprobe.analysis.salience import Salience
from relprobe.analysis.settings import Cues, Integration
from relprobe.attacks.attempt import Attempt
from relprobe.attacks.recipes import RECIPES, check_candidates
from relprobe.attacks.settings import Attack
from relprobe.data import Dataset, Example, load_dataset, probes
from relprobe.data.limits import MAX_PROBED_WORDS
from relprobe.models.victim import Victim
from relprobe.runs import folder, stages
from relprobe.runs.outputs import Outputs
from relprobe.runs.parameters import load_settings
from relprobe.runs.subjects import Subject, brought, trained
from relprobe.runs.workers import spread
from relprobe.training.settings import Training

SHARD = 100
"""Sentences in one stage of attacks or salience: the most that an interruption loses."""
T = TypeVar("T", bound=BaseModel)


class Run:
    """A run's settings and its folder. `params` and `changes` are as for `relprobe run`."""

    def __init__(
        self, params: str | Path, changes: Mapping[str, Any], out: str | Path | None = None
    ) -> None:
        self.settings = settings = load_settings(params, changes)
        path = folder.claim(out or Path("runs", settings.name), settings.seed)
        folder.start(path, settings.to_yaml(), settings.seed)
        self.save = Outputs(path)
        self.rules = _narrowed(settings.attack, Attack)
        self._targets: dict[Subject, list[Example]] = {}

    @cached_property
    def datasets(self) -> list[Dataset]:
        loaded = [load_dataset(**data.model_dump()) for data in self.settings.data]
        names = [data.name for data in loaded]
        return [
            data if names.count(data.name) == 1 else replace(data, name=f"{data.name} {i}")
            for i, data in enumerate(loaded, 1)
        ]

    @cached_property
    def subjects(self) -> list[Subject]:
        """Every model on every data set, trained now unless the cache has it."""
        own = self.settings.model
        if own is not None:
            name = Path(own.source).name
            return [brought(self._name(data, name), data, own) for data in self.datasets]
        jobs = [
            (self._name(data, name), data, training)
            for data in self.datasets
            for name, training in self.trainings(data).items()
        ]
        return spread(trained, jobs, self.settings.workers)

    def trainings(self, data: Dataset) -> dict[str, Training]:
        """The distinct models to train on one of the run's data sets, by name."""
        source = self.settings.data[self.datasets.index(data)].source
        plain = {} if data.test[0].spans else {"head": "cls"}
        plans = (plan for plan in self.settings.training if plan.only in (None, source))
        given = {_narrowed(plan, Training, **plain): plan.name for plan in plans}
        return dict(zip(_names(given), given, strict=True))

    @property
    def leads(self) -> list[Subject]:
        """For each data set, the model that is best on validation data. Close-ups show it."""
        groups = ([s for s in self.subjects if s.data.name == d.name] for d in self.datasets)
        return [max(group, key=lambda subject: subject.validation) for group in groups]

    def recipes(self, subject: Subject) -> list[str]:
        """The attacks asked for, less those that need gradients which the model lacks."""
        asked = dict.fromkeys(self.settings.attack.recipes)
        return [name for name in asked if subject.white_box or not RECIPES[name].white_box]

    def predictions(self, subject: Subject, examples: Sequence[Example] | None = None) -> list[str]:
        """The model's labels, by default for the test split."""
        examples = subject.data.test if examples is None else examples
        return self._sharded(stages.predictions, subject, examples, "Predicting", size=2000)

    def remembered(self, subject: Subject) -> Victim:
        """The model, with its answers kept in the cache."""
        return stages.Remembered(subject.handle)

    def targets(self, subject: Subject) -> list[Example]:
        """The test sentences to attack: answered rightly, not too long, and in no other split."""
        if subject not in self._targets:
            self._targets[subject] = self._choose_targets(subject)
        return self._targets[subject]

    def _choose_targets(self, subject: Subject) -> list[Example]:
        data = subject.data
        unseen = set(data.unseen_test)
        rows = list(dict(zip(data.test, self.predictions(subject), strict=True)).items())
        random.Random(self.rules.seed).shuffle(rows)
        right = (e for e, label in rows if label == e.label != self.rules.target)
        fit = (e for e in right if e in unseen and len(e.words) <= MAX_PROBED_WORDS)
        return list(islice(fit, self.settings.attack.sentences))

    def attempts(
        self,
        subject: Subject,
        recipe: str,
        examples: Sequence[Example] | None = None,
        **changes: Any,
    ) -> list[Attempt]:
        """One recipe's attempts, by default on `targets` and under the run's own rules."""
        examples = self.targets(subject) if examples is None else examples
        rules = _narrowed(self.rules, Attack, **changes)
        rows = self._sharded(stages.attack, subject, examples, recipe, recipe, rules)
        attempts = [Attempt.from_record(row) for row in rows if row["outcome"] != "skipped"]
        check_candidates(attempts)
        return attempts

    def successes(self, subject: Subject) -> list[Attempt]:
        """The successful attempts of every recipe."""
        return [a for r in self.recipes(subject) for a in self.attempts(subject, r) if a.success]

    def worked_examples(self, subject: Subject, most: int) -> list[Attempt]:
        """Successes whose sentences may be shown, each sentence once and the recipes in turn."""
        shown = None
        if self.settings.examples == "probes" and not subject.data.is_sample:
            shown = [e for e in probes(subject.data.name) if e.label in subject.handle.labels]
        lists = [
            [a for a in self.attempts(subject, recipe, shown) if a.success]
            for recipe in self.recipes(subject)
        ]
        first: dict[Example, Attempt] = {}
        for turn in zip_longest(*lists):
            for attempt in filter(None, turn):
                first.setdefault(attempt.original, attempt)
        return list(first.values())[:most]

    def salience(
        self,
        subject: Subject,
        examples: Sequence[Example],
        method: Method | None = None,
        **changes: Any,
    ) -> dict[Example, Salience]:
        """Salience for each sentence's gold label."""
        method = method or ("integrated gradients" if subject.white_box else "occlusion")
        how, distinct = (
            _narrowed(self.settings.salience, Integration, **changes),
            [*dict.fromkeys(examples)],
        )
        rows = self._sharded(stages.salience, subject, distinct, method, method, how)
        return {e: Salience(e, **row) for e, row in zip(distinct, rows, strict=True)}

    def cues(self, subject: Subject) -> pd.DataFrame:
        settings = _narrowed(self.settings.diagnosis, Cues)
        return pd.DataFrame(stages.cues(subject.handle, subject.data, settings)).astype(
            {"cue": bool}
        )

    def failures(self, subject: Subject, successes: Sequence[Attempt]) -> pd.DataFrame:
        """The control for each of one recipe's successes: random edits that did not flip it."""
        seed = self.settings.diagnosis.seed
        return pd.DataFrame(stages.failures(subject, list(successes), self.rules, seed))

    def _sharded(
        self,
        stage: Callable[..., list[Any]],
        subject: Subject,
        examples: Sequence[Example],
        doing: str,
        *arguments: Any,
        size: int = SHARD,
    ) -> list[Any]:
        shards = (list(examples[i : i + size]) for i in range(0, len(examples), size))
        jobs = [(subject.handle, shard, *arguments) for shard in shards]
        done = spread(stage, jobs, self.settings.workers, f"{doing}: {subject.name}")
        return [row for rows in done for row in rows]

    def _name(self, data: Dataset, model: str) -> str:
        return model if len(self.datasets) == 1 else f"{data.name}, {model}"


def _narrowed(plan: BaseModel, kind: type[T], **changes: Any) -> T:
    """Only the settings that `kind` knows, so that the others stay out of a stage's key."""
    return kind.model_validate(plan.model_dump(include=set(kind.model_fields)) | changes)


def _names(plans: dict[Training, str | None]) -> list[str]:
    """Each model's given name or its head and regime, and whatever else tells them apart."""
    names = [name or f"{plan.head} head, {plan.regime}" for plan, name in plans.items()]
    for key in Training.model_fields:
        values = [getattr(plan, key) for plan in plans]
        if len(set(zip(names, values, strict=True))) > len(set(names)):
            short = [Path(v).name if key == "encoder" else f"{key} {v}" for v in values]
            tell = short if len(set(short)) == len(set(values)) else values
            names = [f"{name}, {part}" for name, part in zip(names, tell, strict=True)]
    return names
