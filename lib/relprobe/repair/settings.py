"""What the comparison of repairs can be told."""

from typing import Literal

from pydantic import Field, PositiveInt

from relprobe.options import Options

Method = Literal["fgm", "pgd", "fat", "random", "salience", "mined", "cues", "combined"]


class Repair(Options):
    """Which repairs chapter 6 compares. They start from the first model and the first data set."""

    methods: list[Method] = ["random", "salience"]
    """Adversarial training (`fgm`, `pgd`, `fat`), extra sentences (`random`, `salience`, `mined`,
    `cues`), or several at once (`combined`). An empty list skips the chapter."""
    seeds: PositiveInt = 1
    """How many models are trained with each method."""
    seeds_of: dict[Method, PositiveInt] = {}
    """Exceptions to `seeds`, such as fewer for a costly method."""
    sentences: PositiveInt = 300
    """How many test sentences are drawn for the attacks."""
    validation_sentences: PositiveInt = 400
    """The most validation sentences that are attacked to choose the best repair."""
    share: float = Field(default=0.5, gt=0, le=1)
    """The share of a sentence's editable words that `random` and `salience` replace."""
    unseen_substitutes: str | None = None
    """The substitutes of the attack that no repair learns from; repairs use WordNet's. By default
    `attack.substitutes`, or else `counter-fitted`."""
