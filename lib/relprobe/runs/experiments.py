"""From a run's settings to its data sets and models, and the sentences that each is tested on."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, get_args

import numpy as np

from relprobe import plugins
from relprobe.attacks.attempt import Attempt
from relprobe.attacks.recipes import as_recipe
from relprobe.attacks.rules import Fits, Question, judge
from relprobe.attacks.settings import Attack, Rules, Substitution
from relprobe.attacks.substitutes import close_all
from relprobe.data import Dataset, Example, load_dataset, probes
from relprobe.data.limits import MAX_PROBED_WORDS
from relprobe.errors import RelprobeError
from relprobe.models.function import FunctionModel, LabelModel
from relprobe.models.model import Model, white_box
from relprobe.models.storage import load
from relprobe.models.victim import Victim
from relprobe.progress import bar
from relprobe.runs.cache import cached
from relprobe.runs.fingerprint import fingerprint
from relprobe.runs.run import Run
from relprobe.runs.settings import AttackPlan, OwnModel, Settings
from relprobe.training.checkpoint import Epoch
from relprobe.training.relations import train
from relprobe.training.settings import Training

BLOCK = 50
"""Sentences in one cached call of the judge."""
Grid = dict[str, tuple[Dataset, Training | OwnModel]]


@dataclass(frozen=True, eq=False)
class Experiment:
    """One model on one data set."""

    data: Dataset
    model: Victim
    training: Training | None = None
    """None for a model that was trained elsewhere."""
    history: Sequence[Epoch] = ()
    limits: Mapping[str, int] = field(default_factory=dict)
    """Its own `sentences` and `paper_sentences`, where the settings give them."""
    attacks_only: bool = False

    def limited(self, plan: AttackPlan) -> AttackPlan:
        """The run's plan as it applies to this model."""
        return plan.model_copy(update=self.limits)

    @property
    def size(self) -> int:
        """The weights of its encoder; 0 for a function."""
        return self.model.network.encoder.num_parameters() if isinstance(self.model, Model) else 0

    @property
    def head(self) -> str | None:
        """The classification head, if relprobe trained the model, on entities."""
        network = getattr(self.model, "network", None)
        return getattr(network, "head", None) if self.data.test[0].spans else None

    @property
    def validation(self) -> float:
        """The kept epoch's score on validation data; 0 if this run has measured none."""
        return max(
            (e.validation for e in self.history if not math.isnan(e.validation)), default=0.0
        )

    @property
    def white_box(self) -> bool:
        """Whether the model gives gradients."""
        return isinstance(self.model, Model)

    @property
    def label_only(self) -> bool:
        """Whether the model gives no probabilities."""
        return getattr(self.model, "label_only", False)


def load_datasets(settings: Settings) -> list[Dataset]:
    """`load_dataset` for each entry of `data`. Those of the same name are numbered."""
    loaded = [load_dataset(**data.model_dump()) for data in settings.data]
    names = [data.name for data in loaded]
    return [
        data if names.count(data.name) == 1 else replace(data, name=f"{data.name} {i}")
        for i, data in enumerate(loaded, 1)
    ]


def model_grid(settings: Settings, datasets: Sequence[Dataset]) -> Grid:
    """Each model's name, with its data set and with how to train it or where to load it from."""
    grid: Grid = {}
    for entry, data in zip(settings.data, datasets, strict=True):
        plans: list[tuple[str, Any]] = []
        for plan in settings.model or settings.training:
            if plan.only not in (None, entry.source):
                continue
            if isinstance(plan, OwnModel):
                plans.append((plan.name or Path(plugins.name_of(plan.source)).name, plan))
            else:
                training = plan.narrowed(
                    Training, **({} if data.test[0].spans else {"head": "cls"})
                )
                usual = f"{training.head} head, {plugins.name_of(training.regime)}"
                plans.append((plan.name or usual, training))
        prefix = f"{data.name}, " if len(datasets) > 1 else ""
        grid |= {prefix + name: (data, plan) for name, plan in _told_apart(plans).items()}
    return grid


def train_or_load(
    data: Dataset, plan: Training | OwnModel, extra: Sequence[Example] = ()
) -> Experiment:
    """Train a model through the cache, after its teacher if it has one, or open the user's own."""
    if isinstance(plan, OwnModel):
        limits = plan.model_dump(include={"sentences", "paper_sentences"}, exclude_none=True)
        own = own_model(plan, data)
        return Experiment(data, own, limits=limits, attacks_only=plan.attacks_only)
    teacher = teacher_of(data, plan)
    model, history = cached(train)(replace(data, test=[]), plan, extra=extra, teacher=teacher)
    return Experiment(data, model, plan, history)


def teacher_of(data: Dataset, plan: Training) -> Model | None:
    """The teacher that the settings describe, if any, trained through the cache."""
    if not plan.teaching:
        return None
    return white_box(train_or_load(data, plan.teaching).model, "Distillation")


def own_model(own: OwnModel, data: Dataset) -> Victim:
    """The user's model, which must know the test split's labels."""
    model = open_model(own, data.labels, data.test)
    if missing := sorted({example.label for example in data.test} - set(model.labels)):
        raise RelprobeError(
            f"{data.name} has the label {missing[0]!r}, but the model's are: "
            f"{', '.join(model.labels)}. Give the data's label for each of the model's outputs "
            "under model.labels, or in a file after --outputs."
        )
    return model


def open_model(own: OwnModel, labels: list[str], sentences: list[Example]) -> Victim:
    """The user's model for these sentences, with its outputs named as the data's `labels` are."""
    if callable(own.source) or plugins.is_place(own.source):
        return _OwnFunction(own.source, own.labels or labels, sentences)
    model = load(own.source, own.labels, own.template)
    model.labels = own.labels or _matched(model.labels, labels)
    model.classify(sentences[0])  # an input form that does not suit the data stops all work here
    return model


def best_on_validation(experiments: Mapping[str, Experiment]) -> dict[str, Experiment]:
    """For each data set, the model that validated best, or the first of equals."""
    groups: dict[str, list[str]] = {}
    for name, experiment in experiments.items():
        groups.setdefault(experiment.data.name, []).append(name)
    chosen = (max(names, key=lambda n: experiments[n].validation) for names in groups.values())
    return {name: experiments[name] for name in chosen}


def best_by_head(experiments: Mapping[str, Experiment]) -> dict[str, Experiment]:
    """The same for each head, but the largest of equals: the paper's "BERT" and "MTB"."""
    heads = dict.fromkeys(e.head for e in experiments.values() if e.head)
    by_size = sorted(experiments.items(), key=lambda item: -item[1].size)
    groups = ({name: e for name, e in by_size if e.head == head} for head in heads)
    return {name: e for group in groups for name, e in best_on_validation(group).items()}


def leads_of(experiments: Mapping[str, Experiment], plan: AttackPlan) -> list[tuple[str, Rules]]:
    """For each data set and set of rules, the best model's name among those attacked under it."""

    def best_under(rules: Rules) -> dict[str, Experiment]:
        attacked = {n: e for n, e in experiments.items() if rules in e.limited(plan).by_rules()}
        return best_on_validation(attacked)

    found = {rules: best_under(rules) for rules in get_args(Rules)}
    return [(name, rules) for name in experiments for rules in found if name in found[rules]]


def predict_test_splits(run: Run, experiments: Mapping[str, Experiment]) -> dict[str, list[str]]:
    """Each model's label for each of its test sentences."""
    jobs = {name: (e.model, e.data.test) for name, e in experiments.items()}
    return run.map(cached(Victim.classify), jobs, shard=1000)


def draw(examples: Iterable[Example], most: int | None, seed: int) -> list[Example]:
    """A seeded draw of distinct sentences that are short enough to attack."""
    distinct = list(dict.fromkeys(examples))
    random.Random(seed).shuffle(distinct)
    return [example for example in distinct if len(example.words) <= MAX_PROBED_WORDS][:most]


def attack_targets(
    experiment: Experiment, predictions: Sequence[str], plan: AttackPlan
) -> list[Example]:
    """A draw of the test sentences that are predicted rightly and occur in no other split."""
    data, most = experiment.data, experiment.limited(plan).sentences
    pairs = zip(data.test, predictions, strict=True)
    fit = {e for e, label in pairs if label == e.label != plan.target} & set(data.unseen_test)
    return [e for e in draw(data.test, None, plan.seed) if e in fit][:most]


def attack_jobs(
    experiments: Mapping[str, Experiment],
    sentences: Mapping[str, list[Example]],
    plan: AttackPlan,
    fits: Mapping[str, Fits] | None = None,
) -> dict[tuple[str, str, str], tuple[Any, ...]]:
    """The arguments of `attack` for each model's name, set of rules and recipe's name.

    A recipe that needs gradients is left out for a model that gives none.
    """
    return {
        (name, rules, recipe.name): (
            e.model,
            sentences[name][:most],
            recipe,
            plan.narrowed(Attack, rules=rules),
            (fits or {}).get(name) if rules == "meaning" else None,
        )
        for name, e in experiments.items()
        for rules, (recipes, most) in e.limited(plan).by_rules().items()
        for recipe in map(as_recipe, recipes)
        if e.white_box or not recipe.white_box
    }


def judge_targets(
    experiments: Mapping[str, Experiment], targets: Mapping[str, list[Example]], settings: Settings
) -> dict[str, Fits]:
    """For each model, what the judge says of its targets.

    Whole blocks of the draw are judged, right or wrong, so that all models share them in the cache.
    A run with `records` may need few of them, so it judges nothing in advance.
    """
    plan = settings.attack
    fits: dict[str, dict[Question, float]] = {name: {} for name in experiments}
    for name, e in experiments.items() if plan.rules == "meaning" and not settings.records else ():
        drawn, wanted = draw(e.data.test, None, plan.seed), set(targets[name])
        blocks = (drawn[start : start + BLOCK] for start in range(0, len(drawn), BLOCK))
        for block in bar([b for b in blocks if wanted.intersection(b)], "Judging sentences"):
            fits[name] |= cached(judge)(block, plan.narrowed(Substitution))
    close_all()  # the judge takes 600 MB, and has said all that these targets need
    return dict(fits)


def showable(
    experiment: Experiment, targets: list[Example], settings: Settings
) -> tuple[list[Example], str]:
    """Sentences for worked examples, and a remark for each card that says where it comes from.

    They are `targets`, or under `examples: probes` the project's own, which may be published.
    """
    if settings.examples == "corpus" or experiment.data.is_sample:
        return targets, "A test sentence."
    own = [e for e in probes(experiment.data.name) if e.label in experiment.model.labels]
    return own, "A probe: a model-written sentence that is not in the corpus, and in no rate."


def quickest(experiments: Mapping[str, Experiment]) -> tuple[str, Experiment]:
    """The name of the model with the smallest encoder, and its experiment: for a sweep."""
    best_first = best_on_validation(experiments) | dict(experiments)
    return min(best_first.items(), key=lambda item: item[1].size)


def varied_successes(lists: Iterable[Sequence[Attempt]], most: int) -> list[Attempt]:
    """Successes from each list in turn, with each sentence at most once."""
    first: dict[Example, Attempt] = {}
    for turn in zip_longest(*([a for a in attempts if a.success] for attempts in lists)):
        for attempt in filter(None, turn):
            first.setdefault(attempt.original, attempt)
    return list(first.values())[:most]


class _OwnFunction(Victim):
    """A function may read files or call a server, so the cache knows it by its code and also by
    its answers for some sentences. Workers open it from its file."""

    def __init__(self, source: Any, labels: Sequence[str], sentences: list[Example]) -> None:
        if not callable(plugins.resolve(source)):
            raise RelprobeError(f"model.source: {source} is not a function.")
        ask = partial(_ask, source)
        first = ask([sentences[0].marked])
        self.label_only = isinstance(first, Sequence) and any(isinstance(a, str) for a in first)
        if isinstance(first, Sequence) and first and isinstance(first[0], Mapping):
            more = [label for label in map(str, first[0]) if label not in labels]
            if not labels or len(more) < len(first[0]):  # it knows labels that the data lacks
                labels = [*labels, *more]
        if not labels:
            raise RelprobeError("The data has no labels: name the function's with --outputs.")
        self.inner = (LabelModel if self.label_only else FunctionModel)(ask, labels)
        self.labels = self.inner.labels
        answers = self.probabilities(sentences[: 8 if self.label_only else 256])  # calls may cost
        self.identity = fingerprint(source), fingerprint(answers.round(5))

    @property
    def description(self) -> str:
        return f"A function that gives {'only labels' if self.label_only else 'probabilities'}"

    def probabilities(self, examples: Sequence[Example]) -> np.ndarray:
        return self.inner.probabilities(examples)

    def __fingerprint__(self) -> Any:
        return type(self.inner), self.identity, self.labels


def _ask(source: Any, texts: list[str]) -> Any:
    return plugins.resolve(source)(texts)


def _matched(outputs: list[str], labels: list[str]) -> list[str]:
    """Match outputs to labels by name in any case, or else by number."""
    known = {label.casefold(): label for label in labels}
    named = [
        output if output in labels else known.get(output.casefold(), output) for output in outputs
    ]
    numbers = [str(i) for i in range(len(outputs))]
    by_number = labels and not set(labels) & set(named) and set(labels) <= set(numbers)
    return numbers if by_number else named


def _told_apart(plans: list[tuple[str, Any]]) -> dict[str, Any]:
    """Plans by name. Where names are alike, the settings that differ are added to them."""
    names = [name for name, _ in plans]
    for key in type(plans[0][1]).model_fields if plans else ():
        values = [str(getattr(plan, key)) for _, plan in plans]
        if len(set(zip(names, values, strict=True))) > len(set(names)):
            short = [Path(v).name if key == "encoder" else f"{key} {v}" for v in values]
            tell = short if len(set(short)) == len(set(values)) else values
            names = [f"{name}, {part}" for name, part in zip(names, tell, strict=True)]
    return dict(zip(names, (plan for _, plan in plans), strict=True))
