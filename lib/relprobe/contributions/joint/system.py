"""System `relprobe` as a whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from relprobe.contributions.extraction import Extraction, check_given
from relprobe.contributions.folds import folds
from relprobe.contributions.joint.beliefs import Beliefs, believe, decide, tune
from relprobe.contributions.joint.parser import MOST_WORDS, encode_sentences, parse
from relprobe.contributions.joint.passages import passages, read
from relprobe.contributions.joint.presence import evidence
from relprobe.contributions.joint.selector import Selector, train_selector
from relprobe.contributions.joint.settings import Joint, Thresholds
from relprobe.contributions.links import by_sentence, span_of
from relprobe.contributions.paper import Annotated, Contribution, Paper, Phrase
from relprobe.models.model import Model

_DOUBT = 0.03
"""Where the first reader gives no sentence of a passage this chance, the others skip it."""


@dataclass(frozen=True)
class JointSystem:
    readers: Sequence[Model]
    selector: Selector
    parser: Model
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
        least = min(self.thresholds.phrases, self.thresholds.triples)
        found = decide(self.beliefs(paper, chances, least, phrases), self.thresholds)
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
        least: float,
        phrases: Sequence[Phrase] | None = None,
    ) -> Beliefs:
        """Parse the sentences that are at least `least` likely: no other's items could be."""
        likely = np.flatnonzero(1 - chances[:, 0] >= least) + 1
        numbers = [n for n in likely.tolist() if paper.sentence(n).strip()]
        cuts = None
        if phrases is not None:
            spans = (
                [span_of(paper, p) for p in ps] for ps in by_sentence(numbers, phrases).values()
            )
            cuts = [tuple(span for span in row if span[1] <= MOST_WORDS) for row in spans]
        encoded = encode_sentences(paper, numbers, self.parser.encode)
        parses = parse(self.parser, encoded, self.settings.parser.temperature, cuts)
        present = self.selector.presence(evidence(chances)).sigmoid().numpy()
        return believe(paper, chances, present, dict(zip(numbers, parses, strict=True)))


def unseen_scores(reader: Model, papers: Sequence[Annotated], most: int) -> list[np.ndarray]:
    """One reader's log probabilities for each of the papers of its fold."""
    return [np.concatenate(read(reader, passages(p, reader.encode, most))) for p, _ in papers]


def combine(
    papers: Sequence[Annotated],
    readers: Sequence[Model],
    scores: Sequence[Sequence[np.ndarray]],
    parser: Model,
    settings: Joint,
) -> JointSystem:
    """Train the selector on each fold's `unseen_scores`, and tune the thresholds if asked to."""
    parts = folds(papers, settings.folds)
    pairs = zip(parts, scores, strict=True)
    unseen = {i: score for part, rows in pairs for i, score in zip(part, rows, strict=True)}
    selector, chances = train_selector(papers, [unseen[i] for i in sorted(unseen)], settings)
    system = JointSystem(readers, selector, parser, settings)
    if settings.thresholds:
        return system
    beliefs = [system.beliefs(papers[i].paper, chances[i], 0.04) for i in parts[-1]]
    tuned = tune(beliefs, [papers[i].contribution for i in parts[-1]])
    return replace(system, settings=settings.model_copy(update={"thresholds": tuned}))
