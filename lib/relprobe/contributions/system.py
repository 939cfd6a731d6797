"""System `relprobe` as a whole: extraction, threshold tuning, saving and loading."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from scipy.special import log_softmax

from relprobe.contributions.corpus import folds
from relprobe.contributions.decoding import (
    ItemProbabilities,
    apply_thresholds,
    combine,
    tune_thresholds,
)
from relprobe.contributions.extraction import Extraction, check_given
from relprobe.contributions.files import Folder
from relprobe.contributions.links import CLASSES, by_sentence, span_of
from relprobe.contributions.migration import FirstSelector
from relprobe.contributions.network import ParserNetwork
from relprobe.contributions.paper import UNITS, Annotated, Contribution, Paper, Phrase
from relprobe.contributions.parser import MOST_WORDS, encode_sentences, mean_parse, parse
from relprobe.contributions.reader import PassageNetwork, passages, score_passages
from relprobe.contributions.selector import Selector
from relprobe.contributions.settings import Joint, Thresholds
from relprobe.errors import RelprobeError
from relprobe.models.model import Model
from relprobe.models.storage import check_empty, load_weights, save_weights

SELECTORS = {kind.format: kind for kind in (FirstSelector, Selector)}
CARD, SELECTOR = "system.json", "selector.safetensors"
MOST_PARSED = 60
"""The most sentences parsed of one paper, which bounds the time. The corpus averages 21."""
_SKIP_BELOW = 0.03
"""Where the first reader gives no sentence of a passage this probability, the others skip it."""


@dataclass(frozen=True)
class JointSystem:
    """Readers and a selector find the sentences, and parsers their phrases and triples."""

    readers: Sequence[Model]
    selector: Selector
    parsers: Sequence[Model]
    settings: Joint

    @property
    def thresholds(self) -> Thresholds:
        return self.settings.thresholds or Thresholds()

    def with_thresholds(self, thresholds: Thresholds) -> "JointSystem":
        """The same networks with other thresholds."""
        return replace(self, settings=self.settings.model_copy(update={"thresholds": thresholds}))

    def extract(
        self,
        paper: Paper,
        sentences: Sequence[int] | None = None,
        phrases: Sequence[Phrase] | None = None,
    ) -> Extraction:
        check_given(paper, sentences, phrases)
        if not paper.sentences:
            return Extraction(Contribution(), ())
        probs = self.selector(paper, self.scores(paper))
        if sentences is not None:
            given = np.isin(np.arange(1, len(probs) + 1), sentences)[:, None]
            units = given * probs[:, 1:] / probs[:, 1:].sum(1, keepdims=True)
            probs = np.hstack([1.0 - given, units])
        else:
            sentences = worth_parsing(probs, min(self.thresholds.phrases, self.thresholds.triples))
        found = apply_thresholds(self.items(paper, probs, sentences, phrases), self.thresholds)
        if phrases is None:
            return found
        return found._replace(contribution=replace(found.contribution, phrases=tuple(phrases)))

    def scores(self, paper: Paper) -> np.ndarray:
        """The readers' averaged log probabilities, [sentences, classes]."""
        first, *others = self.readers
        parts = passages(paper, first.encode, self.settings.reader.passage)
        scores = score_passages(first, parts)
        doubtful = [i for i, part in enumerate(scores) if part[:, 0].min() < np.log1p(-_SKIP_BELOW)]
        each = [score_passages(reader, [parts[i] for i in doubtful]) for reader in others]
        for i, *more in zip(doubtful, *each, strict=True):
            scores[i] = log_softmax(np.mean([scores[i], *more], 0), 1)
        return np.concatenate(scores)

    def items(
        self,
        paper: Paper,
        probs: np.ndarray,
        sentences: Sequence[int],
        phrases: Sequence[Phrase] | None = None,
    ) -> ItemProbabilities:
        """Every item's probability, given the selector's `probs`. Only `sentences` are parsed."""
        numbers = [n for n in sorted(set(sentences)) if paper.sentence(n).strip()]
        segmentations = None
        if phrases is not None:
            spans = (
                [span_of(paper, p) for p in ps] for ps in by_sentence(numbers, phrases).values()
            )
            segmentations = [tuple(span for span in row if span[1] <= MOST_WORDS) for row in spans]
        each = [
            parse(
                model,
                encode_sentences(paper, numbers, model.encode),
                plan.temperature,
                segmentations,
            )
            for model, plan in zip(self.parsers, self.settings.parsers, strict=True)
        ]
        parses = map(mean_parse, zip(*each, strict=True))
        present = self.selector.units(paper, probs)
        return combine(paper, probs, present, dict(zip(numbers, parses, strict=True)))


def worth_parsing(probs: np.ndarray, least: float) -> list[int]:
    """The sentences at least this likely. No phrase or triple is likelier than its sentence."""
    best = np.argsort(probs[:, 0], kind="stable")[:MOST_PARSED].tolist()
    return [i + 1 for i in best if 1 - probs[i, 0] >= least]


def best_thresholds(
    system: JointSystem, papers: Sequence[Annotated], probs: Sequence[np.ndarray]
) -> Thresholds:
    """The thresholds with the best average F1 on the last fold of the training `papers`.

    `probs` are those of `train_selector`. The parsers and the stacker must not have seen that fold.
    """
    last = folds(papers, system.settings.folds)[-1]
    items = [system.items(papers[i].paper, probs[i], worth_parsing(probs[i], 0.04)) for i in last]
    return tune_thresholds(items, [papers[i].contribution for i in last])


def save_system(system: JointSystem, folder: Folder) -> None:
    """Write system `relprobe` into a new or empty folder."""
    root = Path(folder)
    check_empty(root, "system")
    for kind, models in ("reader", system.readers), ("parser", system.parsers):
        for k, model in enumerate(models):
            save_weights(model, root / f"{kind}-{k}")
    save_file(system.selector.state_dict(), root / SELECTOR)
    card = {"format": system.selector.format, "settings": system.settings.model_dump()}
    (root / CARD).write_text(json.dumps(card, indent=1), encoding="utf-8")


def load_system(folder: Folder) -> JointSystem:
    """The system that `save_system` wrote, as chapter 7 does into `models/contributions`."""
    root = Path(folder)
    settings, selector = _from_card(root)
    try:
        folders = (root / f"reader-{k}" for k in range(settings.folds))
        readers = [load_weights(_there(path), PassageNetwork, CLASSES) for path in folders]
        folders = (root / f"parser-{k}" for k in range(len(settings.parsers)))
        parsers = [load_weights(_there(path), ParserNetwork, UNITS) for path in folders]
        selector.load_state_dict(load_file(root / SELECTOR))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise RelprobeError(f"The system in {root} is damaged: {error}") from error
    return JointSystem(readers, selector, parsers, settings)


def _from_card(folder: Path) -> tuple[Joint, Selector]:
    """The saved settings, and an untrained selector of the saved format."""
    if not (folder / CARD).is_file():
        raise RelprobeError(f"{folder} holds no trained system: it has no {CARD}.")
    try:
        card = json.loads((folder / CARD).read_bytes())
        if card["format"] > Selector.format:
            raise RelprobeError(f"{folder} was saved by a newer relprobe. Upgrade to open it.")
        return Joint.model_validate(card["settings"]), SELECTORS[card["format"]]()
    except (ValueError, KeyError, TypeError) as error:
        raise RelprobeError(f"The system in {folder} is damaged: {CARD}: {error}") from error


def _there(folder: Path) -> Path:
    """A missing folder's name would be looked up on the Hugging Face hub."""
    if not folder.is_dir():
        raise FileNotFoundError(f"it has no folder {folder.name}")
    return folder
