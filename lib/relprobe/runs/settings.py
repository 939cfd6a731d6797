"""The typed settings of a run. Every default is written here or in the class that is imported."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator

from relprobe.analysis.settings import Cues, Integration
from relprobe.attacks.settings import BUILT_IN, TESTS, Attack, BehaviouralTest, RecipeName, Rules
from relprobe.contributions.settings import Pipeline
from relprobe.data.settings import Data
from relprobe.models.templates import TEMPLATES, Template
from relprobe.options import Options, Several
from relprobe.plugins import Plugin
from relprobe.repairs.settings import Repair
from relprobe.runs import yaml12
from relprobe.training.settings import Training


def _known_template(value: Any) -> Any:
    if isinstance(value, str) and value not in TEMPLATES:
        raise ValueError(f"should be one of {', '.join(TEMPLATES)}, or a form of your own")
    return Template.model_validate(value) if isinstance(value, Mapping) else value


class OwnModel(Options):
    """A model of your own, used in place of training one. A bare name stands for `source`, and a
    list gives several models."""

    source: Plugin
    """A shipped model's name, a relprobe model folder, a Hugging Face sequence classifier by name
    or folder, or a Python function as `file.py:name`."""
    labels: Several[str] | None = None
    """The data's label for each of the model's outputs, in order."""
    template: Annotated[str | Template | None, BeforeValidator(_known_template)] = None
    """How a Hugging Face classifier is shown the entities: `plain`, `tags`, `brackets`,
    `typed-punctuation`, `typed-masks`, or a form of your own. By default it is recognised from the
    tokenizer, where that is certain."""
    name: str | None = Field(default=None, pattern=r"\w", max_length=60)
    """What the book calls this model. By default the last part of `source`."""
    sentences: PositiveInt | None = None
    """For this model, in place of `attack.sentences`."""
    paper_sentences: NonNegativeInt | None = None
    """For this model, in place of `attack.paper_sentences`."""
    attacks_only: bool = False
    """Unless this model is a lead, spare it the behavioural tests and the search for cues."""
    only: str | None = None
    """Study this model only on the data set whose `source` this is."""


class TrainingPlan(Training):
    """How one model is trained. A list of blocks, or of values in a block, gives several."""

    name: str | None = Field(default=None, pattern=r"\w", max_length=60)
    """What the book calls this model. By default its head and regime."""
    only: str | None = None
    """Train this model only on the data set whose `source` this is."""


class AttackPlan(Attack):
    """Which attacks run, and the rules that they play by."""

    recipes: Several[RecipeName] | None = None
    """The attacks: `exhaustive`, `pwws`, `textfooler`, `hotflip`, `guided`, the controls `random`
    and `least-salient`, `openattack-pwws`, `-genetic`, `-pso` and `-deepwordbug`, and a search or a
    `Recipe` of your own as `file.py:name`. By default the first five, or under the `paper` rules
    the second to the seventh."""
    sentences: PositiveInt = 300
    """How many held-out sentences that a model gets right are attacked."""
    paper_recipes: list[RecipeName] = ["pwws", "textfooler", "hotflip"]
    """The attacks that also run under the `paper` rules, to stand beside the `meaning` rules. An
    empty list skips that."""
    paper_sentences: NonNegativeInt = 100
    """The most sentences that those attack."""
    strictness: list[Annotated[float, Field(ge=0, le=1)]] = [0.0, 0.9, 0.95]
    """The similarity thresholds that chapter 3 tries under the `paper` rules; an empty list skips
    them."""
    tests: list[BehaviouralTest] = TESTS
    """The behavioural tests, by default all: `seen names`, `unseen names`, `neutral clause`,
    `neutral sentence`, `other entities`, `exchange`, `typo`, `capitals`, `punctuation`, and the
    diagnostics `masked names` and `blank context`. One of your own is `file.py:name`."""
    tested_sentences: PositiveInt = 500
    """The most sentences that the behavioural tests change."""
    second_seed: bool = True
    """Train the first model again with the next seed, to set the tests beside the disagreement of
    two seeds. A model that is not trained in the run has no second seed."""
    language_model: str | None = "distilbert/distilgpt2"
    """The model whose perplexity measures fluency; `null` skips that."""

    def by_rules(self) -> dict[Rules, tuple[list[Any], int]]:
        """For the run's own rules, and then any that stand beside them: recipes and sentences."""
        usual = BUILT_IN[:5] if self.rules == "meaning" else BUILT_IN[1:7]
        plans = {self.rules: (self.recipes or usual, self.sentences)}
        if self.rules == "meaning" and self.paper_recipes and self.paper_sentences:
            plans["paper"] = self.paper_recipes, min(self.paper_sentences, self.sentences)
        return plans

    def loosened(self) -> dict[str, Attack]:
        """The `paper` rules at each level of `strictness`, and last with no constraint at all."""
        levels: dict[str, dict[str, Any]] = {
            f"cosine ≥ {least}" if least else "word rules only": {"similarity": least}
            for least in sorted(self.strictness, reverse=True)
        }
        free = {"similarity": 0, "grammar": False, "polarity": False, "max_edits": 1}
        levels |= {"no constraint": free} if levels else {}
        return {name: self.narrowed(Attack, rules="paper", **own) for name, own in levels.items()}


class SaliencePlan(Integration):
    """How salience is computed and checked."""

    method: Plugin | None = None
    """The method that chapters 4 and 5 rest on: a built-in's name, or your own as `file.py:name`.
    By default integrated gradients, or occlusion for a model that has no gradients."""
    compared: NonNegativeInt = 60
    """How many sentences are used to compare methods and baselines."""


class DiagnosisPlan(Cues):
    """How cues are found and the detector is checked."""

    planted: bool = False
    """Plant known cues in the first data set, train once more, and score the detector."""


class Workers(Options):
    """Where trainings and shards run."""

    count: PositiveInt = 1
    """Processes on this machine."""
    address: str | None = None
    """A Ray cluster, which needs the `ray` extra. Its nodes need relprobe, and the cache at the
    same path."""


def _sourced(value: Any) -> Any:
    if callable(value):
        return {"source": value}
    return {"source": str(value)} if isinstance(value, str | Path) else value


def _swept(value: Any) -> Any:
    """A block whose values are lists stands for every combination of them."""
    blocks = []
    for block in value if isinstance(value, list) else [value]:
        if not isinstance(block, Mapping):
            return value
        choices = [v if isinstance(v, list) and v else [v] for v in block.values()]
        for chosen in product(*choices):
            blocks.append(dict(zip(block, chosen, strict=True)))
            if len(blocks) > 100:
                raise ValueError("a sweep can hold at most 100 models")
    return blocks


class Settings(Options):
    """Everything that a parameter file can say."""

    name: str = Field("run", pattern=r"^\w[\w. -]*$", max_length=100)
    """The run folder's name under `runs/`. By default the parameter file's own name."""
    examples: Literal["corpus", "probes"] = "corpus"
    """Worked examples come from the test split, or are the project's own probe sentences, which
    keeps licensed text out of pages that you publish."""
    records: str | None = None
    """A folder in which the shipped models' results for test sentences are kept, so that only
    missing ones are computed. They outlive a change of code, so this is for publishing."""
    data: Several[Annotated[Data, BeforeValidator(_sourced)]] = [Data()]
    model: Several[Annotated[OwnModel, BeforeValidator(_sourced)]] | None = None
    training: Annotated[list[TrainingPlan], BeforeValidator(_swept), Field(min_length=1)] = [
        TrainingPlan()
    ]
    attack: AttackPlan = AttackPlan()
    salience: SaliencePlan = SaliencePlan()
    diagnosis: DiagnosisPlan = DiagnosisPlan()
    repair: Repair = Repair()
    pipeline: Pipeline = Pipeline()
    workers: Workers = Workers()

    @model_validator(mode="after")
    def _every_data_set_has_a_model(self) -> Self:
        sources = {data.source for data in self.data}
        only = {plan.only for plan in self.model or self.training}
        if only - {None} - sources or (None not in only and sources - only):
            key = "model" if self.model else "training"
            raise ValueError(f"{key}.only must name a data.source, and leave none without a model")
        return self

    @property
    def seed(self) -> int:
        return self.training[0].seed

    def to_yaml(self) -> str:
        return yaml12.dump(self.model_dump(mode="json"))
