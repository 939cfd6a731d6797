"""What a repair is made of, and which repairs are compared."""

from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from relprobe.options import Options
from relprobe.training.settings import Hyperparameters

REGIMES = ("fgm", "pgd", "fat")
AUGMENTATIONS = ("mined", "random", "salience", "synonyms", "names", "cues", "distractors")
INGREDIENTS = ("longer", *REGIMES, *AUGMENTATIONS, "consistency", "distillation")
COMBINED = "random+names+distractors+consistency+longer"
"""What `combined` is short for: the winner of the published comparison."""


def ingredients(method: str) -> set[str]:
    """The parts of a method such as `names+fgm`. The baseline, `natural`, has none."""
    parts = {part.strip() for part in method.replace("combined", COMBINED).split("+")} - {"natural"}
    if unknown := sorted(parts - set(INGREDIENTS)):
        known = ", ".join([*INGREDIENTS, "combined"])
        raise ValueError(f"{unknown[0]!r} is no repair. Choose from {known}, or join some with +")
    if len(parts & set(REGIMES)) > 1:
        raise ValueError(f"a repair can have only one of {', '.join(REGIMES)}")
    if "consistency" in parts and not parts & set(AUGMENTATIONS):
        raise ValueError("consistency needs variants to compare, as in names+consistency")
    return parts


def baseline_of(method: str) -> str:
    """The same recipe without the repair. A teacher stays, so that its gain is not the repair's."""
    return "distillation" if "distillation" in ingredients(method) else "natural"


def _checked(method: str) -> str:
    ingredients(method)
    return method


Method = Annotated[str, AfterValidator(_checked)]


class Repair(Options):
    """Which repairs chapter 6 compares. They start from the first model and the first data set."""

    methods: list[Method] = ["fat", "combined"]
    """Each is any of these, joined with `+`: `longer`; `fgm`, `pgd` or `fat`; the variants
    `synonyms`, `names`, `distractors`, `cues`, `random`, `salience` and `mined`; `consistency`;
    `distillation`. `combined` is short for `random+names+distractors+consistency+longer`. An empty
    list skips the chapter."""
    seeds: PositiveInt = 1
    """How many models of the best repair, FAT and their baselines are tested. All repairs are
    screened with one."""
    seeds_of: dict[Method, PositiveInt] = {}
    """Exceptions to `seeds`, such as fewer for a costly method. One named here is always tested."""
    sentences: PositiveInt = 300
    """How many test sentences are drawn for the attacks."""
    validation_sentences: PositiveInt = 400
    """The most validation sentences that are attacked to choose the best repair."""
    validation_share: float | None = Field(default=None, gt=0, lt=1)
    """Split the training and validation data anew, and hold out this share, where the validation
    split is too small to choose on."""
    variants: PositiveInt = 8
    """The most variants of a sentence from each behavioural test."""
    share: float = Field(default=0.5, gt=0, le=1)
    """The share of a sentence's editable words that `synonyms`, `random` and `salience` replace."""
    unseen_substitutes: str | None = None
    """The source of the synonyms that test a repair. By default `attack.substitutes`."""
    teacher: Hyperparameters = Hyperparameters(
        encoder="FacebookAI/roberta-base", learning_rate=5e-5, epochs=5
    )
    """The teacher of `distillation`."""
