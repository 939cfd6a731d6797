"""System `relprobe` as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from relprobe.contributions.extraction import Extraction, check_given
from relprobe.contributions.folds import folds
from relprobe.contributions.joint.beliefs import Beliefs, believe, decide, tune
from relprobe.contributions.joint.parser import MOST_WORDS, encode_sentences, mean_parse, parse
from relprobe.contributions.joint.passages import passages, read
from relprobe.contributions.joint.presence import evidence
from relprobe.contributions.joint.selector import Selector
from relprobe.contributions.joint.settings import Joint, Thresholds
from relprobe.contributions.links import by_sentence, span_of
from relprobe.contributions.paper import Annotated, Contribution, Paper, Phrase
from relprobe.models.model import Model

MOST_PARSED = 60
"""The most sentences parsed of one paper, which bounds the time. The corpus averages 21."""
_DOUBT = 0.03
"""Where the first reader gives no sentence of a passage this chance, the others skip it."""


@dataclass(frozen=True)
class JointSystem:
    readers: Sequence[Model]
    selector: Selector
    parsers: Sequence[Model]
    settings: Joint

    @property
    def thresholds(self) -> Thresholds:
        return self.settings.thresholds or Thresholds()

    def extract(
        self,
        paper: Paper,
        sentences: Sequence[int] | None = None,
        phrases: Sequence[Phrase] | None = None,
    ) -> Extraction:
        check_given(paper, sentences, phrases)
        if not paper.sentences:
            return Extraction(Contribution(), ())
        chances = self.selector(paper, self.scores(paper))
        if sentences is not None:
            given = np.isin(np.arange(1, len(chances) + 1), sentences)[:, None]
            units = given * chances[:, 1:] / chances[:, 1:].sum(1, keepdims=True)
            chances = np.hstack([1.0 - given, units])
        else:
            sentences = likeliest(chances, min(self.thresholds.phrases, self.thresholds.triples))
        found = decide(self.beliefs(paper, chances, sentences, phrases), self.thresholds)
        if phrases is None:
            return found
        return found._replace(contribution=replace(found.contribution, phrases=tuple(phrases)))

    def scores(self, paper: Paper) -> np.ndarray:
        """The readers' joint log probabilities, [sentences, classes]."""
        first, *others = self.readers
        parts = passages(paper, first.encode, self.settings.reader.passage)
        scores = read(first, parts)
        doubtful = [i for i, part in enumerate(scores) if part[:, 0].min() < np.log1p(-_DOUBT)]
        opinions = [read(reader, [parts[i] for i in doubtful]) for reader in others]
        for i, *more in zip(doubtful, *opinions, strict=True):
            scores[i] = log_softmax(np.mean([scores[i], *more], 0), 1)
        return np.concatenate(scores)

    def beliefs(
        self,
        paper: Paper,
        chances: np.ndarray,
        sentences: Sequence[int],
        phrases: Sequence[Phrase] | None = None,
    ) -> Beliefs:
        """Phrases and triples come from `sentences` alone."""
        numbers = [n for n in sorted(set(sentences)) if paper.sentence(n).strip()]
        cuts = None
        if phrases is not None:
            spans = (
                [span_of(paper, p) for p in ps] for ps in by_sentence(numbers, phrases).values()
            )
            cuts = [tuple(span for span in row if span[1] <= MOST_WORDS) for row in spans]
        opinions = [
            parse(model, encode_sentences(paper, numbers, model.encode), plan.temperature, cuts)
            for model, plan in zip(self.parsers, self.settings.parsers, strict=True)
        ]
        parses = map(mean_parse, zip(*opinions, strict=True))
        present = self.selector.presence(evidence(paper, chances)).sigmoid().numpy()
        return believe(paper, chances, present, dict(zip(numbers, parses, strict=True)))


def likeliest(chances: np.ndarray, least: float) -> list[int]:
    """The sentences worth parsing. A phrase or a triple is never likelier than its sentence."""
    best = np.argsort(chances[:, 0], kind="stable")[:MOST_PARSED].tolist()
    return [i + 1 for i in best if 1 - chances[i, 0] >= least]


def unseen_scores(reader: Model, papers: Sequence[Annotated], most: int) -> list[np.ndarray]:
    """One reader's log probabilities for each of the papers of its fold."""
    return [np.concatenate(read(reader, passages(p, reader.encode, most))) for p, _ in papers]


def tuned(
    system: JointSystem, papers: Sequence[Annotated], chances: Sequence[np.ndarray]
) -> JointSystem:
    """The system with the best thresholds for the last fold, given the selector's `chances`."""
    last = folds(papers, system.settings.folds)[-1]
    beliefs = [
        system.beliefs(papers[i].paper, chances[i], likeliest(chances[i], 0.04)) for i in last
    ]
    best = tune(beliefs, [papers[i].contribution for i in last])
    return replace(system, settings=system.settings.model_copy(update={"thresholds": best}))
