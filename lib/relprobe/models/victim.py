"""What every model offers, whatever is inside it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from relprobe.data.example import Example
from relprobe.errors import RelprobeError


@dataclass(frozen=True)
class Prediction:
    """A model's answer for one sentence."""

    example: Example
    probabilities: dict[str, float]
    """By label, the likeliest first."""

    @property
    def label(self) -> str:
        return next(iter(self.probabilities))

    def _repr_html_(self) -> str:
        from relprobe.display import sentences

        return sentences.prediction(self)


class Victim(ABC):
    """A model that can be asked for probabilities."""

    labels: list[str]
    screens = False
    """Whether `screen` is quicker than `probabilities`."""

    @abstractmethod
    def probabilities(self, examples: Sequence[Example]) -> np.ndarray:
        """[sentences, labels], at full precision."""

    def screen(self, examples: Sequence[Example]) -> np.ndarray:
        """Rough probabilities, fit only for ranking candidates."""
        return self.probabilities(examples)

    def visible(self, example: Example) -> Collection[int]:
        """The positions of the words that the model reads."""
        return range(len(example.words))

    def classify(self, examples: Sequence[Example]) -> list[str]:
        return [self.labels[i] for i in self.probabilities(examples).argmax(1)]

    def labelled(self, examples: Sequence[Example]) -> list[Example]:
        """The sentences, with the model's prediction wherever one has no label."""
        guesses = iter(self.classify([example for example in examples if not example.label]))
        return [e if e.label else replace(e, label=next(guesses)) for e in examples]

    def predict(self, example: Example) -> Prediction:
        [row] = self.probabilities([example])
        order = np.argsort(-row, kind="stable")
        return Prediction(example, {self.labels[i]: float(row[i]) for i in order})

    def index(self, label: str) -> int:
        if label not in self.labels:
            raise RelprobeError(
                f"The model has no label {label!r}. Its labels are: {', '.join(self.labels)}."
            )
        return self.labels.index(label)
