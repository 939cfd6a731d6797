"""What every model offers, whatever is inside it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from relprobe import markup
from relprobe.data.example import Example
from relprobe.data.text import Sentences, as_examples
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
        best = " · ".join(f"{y} {p:.1%}" for y, p in list(self.probabilities.items())[:3])
        words = markup.sentence(self.example.words, self.example.spans)
        return markup.card(words, markup.note(best))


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

    def classify(self, examples: Sentences) -> list[str]:
        """The likeliest label of each sentence."""
        return [self.labels[i] for i in self.probabilities(as_examples(examples)).argmax(1)]

    def labelled(self, examples: Sequence[Example]) -> list[Example]:
        """The sentences, with the model's prediction wherever one has no label."""
        guesses = iter(self.classify([example for example in examples if not example.label]))
        return [e if e.label else replace(e, label=next(guesses)) for e in examples]

    def predict(self, example: Example | str) -> Prediction:
        """Every label's probability for one sentence."""
        if isinstance(example, list | tuple):
            raise RelprobeError("`predict` takes one sentence. For several, use `classify`.")
        [example] = as_examples([example])
        [row] = self.probabilities([example])
        order = np.argsort(-row, kind="stable")
        return Prediction(example, {self.labels[i]: float(row[i]) for i in order})

    def __repr__(self) -> str:
        more = f" and {len(self.labels) - 12} more" if len(self.labels) > 12 else ""
        return f"{self.description}. Labels: {', '.join(self.labels[:12])}{more}."

    def _repr_html_(self) -> str:
        return markup.card(markup.note(repr(self)))

    @property
    def description(self) -> str:
        """What kind of model this is, in a few words."""
        return type(self).__name__

    def index(self, label: str) -> int:
        if label not in self.labels:
            raise RelprobeError(
                f"The model has no label {label!r}. Its labels are: {', '.join(self.labels)}."
            )
        return self.labels.index(label)


class Remembering(Victim):
    """Asks `inner` only once about these sentences, from which many tests start."""

    def __init__(self, inner: Victim, sentences: Collection[Example]) -> None:
        self.inner, self.labels, self.sentences = inner, inner.labels, set(sentences)
        self.rows: dict[Example, np.ndarray] = {}

    def probabilities(self, examples: Sequence[Example]) -> np.ndarray:
        asked = [example for example in examples if example not in self.rows]
        new = dict(zip(asked, self.inner.probabilities(asked), strict=True))
        self.rows |= {example: new[example] for example in new.keys() & self.sentences}
        rows = [new[example] if example in new else self.rows[example] for example in examples]
        return np.array(rows).reshape(-1, len(self.labels))

    def __fingerprint__(self) -> object:
        return type(self), self.inner
