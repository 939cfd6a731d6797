"""Which words a prediction rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata
from torch import Tensor

from relprobe import markup
from relprobe.data.example import Example
from relprobe.models.encoding import Tokenized
from relprobe.models.victim import Victim

TOP = 3
"""The paper calls a sentence's three most salient non-entity words "top"."""


@dataclass(frozen=True)
class Salience:
    """A score per word for the logit of `target`."""

    example: Example
    target: str
    method: str
    scores: Sequence[float]
    """The greatest L2 norm among the attribution vectors of a word's pieces."""
    error: float | None = None
    """For integrated gradients: the completeness error, as a share of the logit's change."""
    points: int | None = None
    """For integrated gradients: the gradient passes used."""

    @property
    def order(self) -> list[int]:
        """The non-entity positions, most salient first."""
        return sorted(self.example.context, key=lambda i: -self.scores[i])

    def scaled(self) -> dict[int, float]:
        """The non-entity words' scores, min-max scaled within the sentence as in the paper."""
        scores = {i: self.scores[i] for i in self.example.context}
        low, high = min(scores.values(), default=0), max(scores.values(), default=0)
        return {i: (score - low) / (high - low or 1) for i, score in scores.items()}

    def ranks(self) -> dict[int, float]:
        """The non-entity words' ranks within the sentence, from 0 (least salient) to 1."""
        context = self.example.context
        ranks = (rankdata([self.scores[i] for i in context]) - 1) / max(len(context) - 1, 1)
        return dict(zip(context, ranks.tolist(), strict=True))

    def _repr_html_(self) -> str:
        error = "" if self.error is None else f"; completeness error {self.error:.1%}"
        about = f"Salience for {self.target} by {self.method}{error}."
        words = markup.sentence(self.example.words, self.example.spans, self)
        return markup.card(words, markup.note(about), markup.legend(bool(self.example.spans)))


def targets_of(victim: Victim, examples: Sequence[Example], target: str | None) -> list[str]:
    """The label to explain: `target`, or else each sentence's own, or else the prediction."""
    return [target] * len(examples) if target else [e.label for e in victim.labelled(examples)]


def word_scores(example: Example, pieces: Tokenized, attributions: Tensor) -> list[float]:
    """From attributions, [pieces, hidden], to a score per word. A word with no pieces gets 0."""
    scores = np.zeros(len(example.words) + 1)  # the spare place takes markers and special tokens
    np.maximum.at(scores, pieces.words, attributions.norm(dim=1).cpu().numpy())
    return scores[:-1].tolist()
