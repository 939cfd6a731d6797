"""The typed settings of a run. Every default is written here or in the class that is imported."""

import io
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveInt, model_validator
from ruamel.yaml import YAML

from relprobe.analysis.settings import Cues, Integration
from relprobe.attacks.settings import Attack, RecipeName
from relprobe.contributions.settings import Pipeline
from relprobe.options import Options, Several
from relprobe.repair.settings import Repair
from relprobe.training.settings import Training


class Data(Options):
    """One data set. A bare name or path stands for `source`; a list gives several data sets."""

    source: str | None = None
    """`sample`, `wiki80`, `wiki80-full`, `semeval2010`, `tacred`, `mr`, a folder of splits, or
    one file to split."""
    test: str | None = None
    """A file that replaces the test split. Without `source`, it is all the data."""
    validation: str | None = None
    """A file that replaces the validation split."""
    negative: str | None = None
    """The label that means "no relation". By default a usual one, if the data has it."""
    limit: PositiveInt | None = None
    """The most sentences kept of each split, for a quick trial."""

    @model_validator(mode="before")
    @classmethod
    def _sample_by_default(cls, value: Any) -> Any:
        if isinstance(value, Mapping) and not (value.get("source") or value.get("test")):
            return {**value, "source": "sample"}
        return value


class OwnModel(Options):
    """A model of your own, used in place of training one. A bare name stands for `source`."""

    source: str
    """A relprobe model folder, a Hugging Face sequence classifier by name or folder, or a Python
    function as `file.py:name`."""
    labels: Several[str] | None = None
    """The data's label for each of the model's outputs, in order."""


class TrainingPlan(Training):
    """How one model is trained. A list of blocks, or of values in a block, gives several."""

    name: str | None = Field(default=None, pattern=r"\w", max_length=60)
    """What the book calls this model. By default its head and regime."""
    only: str | None = None
    """Train this model only on the data set whose `source` this is."""


class AttackPlan(Attack):
    """Which attacks run, and the rules that they play by."""

    recipes: Several[RecipeName] = [
        *("pwws", "textfooler", "hotflip", "guided", "random", "least-salient")
    ]
    """The attacks. Also `openattack-pwws`, `-genetic`, `-pso` and `-deepwordbug`."""
    sentences: PositiveInt = 300
    """How many held-out sentences that a model gets right are attacked."""
    strictness: list[Annotated[float, Field(ge=0, le=1)]] = [0.0, 0.8, 0.9, 0.95]
    """The similarity thresholds of chapter 3's sweep; an empty list skips it."""
    language_model: str | None = "distilbert/distilgpt2"
    """The model whose perplexity measures fluency; `null` skips that."""


class SaliencePlan(Integration):
    """How salience is computed and checked."""

    compared: NonNegativeInt = 60
    """How many sentences are used to compare methods and baselines."""


class DiagnosisPlan(Cues):
    """How cues are found and the detector is checked."""

    planted: bool = False
    """Plant known cues in the first data set, train once more, and score the detector."""


class Workers(Options):
    """Where trainings and shards run. Anything but the default needs the `ray` extra."""

    count: PositiveInt = 1
    """Processes of a local Ray cluster that the run starts; 1 means no Ray."""
    address: str | None = None
    """An existing Ray cluster. Its nodes need relprobe, and the cache at the same path."""


def _sourced(value: Any) -> Any:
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
    data: Several[Annotated[Data, BeforeValidator(_sourced)]] = [Data()]
    model: Annotated[OwnModel | None, BeforeValidator(_sourced)] = None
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
        sources, only = {data.source for data in self.data}, {plan.only for plan in self.training}
        if only - {None} - sources or (None not in only and sources - only):
            raise ValueError("training.only must name a data.source, and leave none untrained")
        return self

    @property
    def seed(self) -> int:
        return self.training[0].seed

    def to_yaml(self) -> str:
        text = io.StringIO()
        YAML().dump(self.model_dump(mode="json"), text)
        return text.getvalue()
