"""The selector turns the readers' scores into probabilities for sentences and for units.

Its small parts learn from scores for topics that a reader never saw:

- a linear model of words and word pairs, whose errors differ from an encoder's;
- stackers and boosted trees, which correct both by the paper's structure: contributions come in
  runs, from a few sections, and under few units;
- a model of which units the paper has.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional as F

from relprobe.contributions.corpus import folds
from relprobe.contributions.links import CLASSES
from relprobe.contributions.paper import Annotated, Paper, titles
from relprobe.contributions.presence import UnitPresence, train_presence, unit_features
from relprobe.contributions.reader import sentence_classes
from relprobe.contributions.settings import Joint
from relprobe.contributions.structure import (
    FEATURES,
    PLAIN,
    StackerInput,
    stacker_input,
    with_context,
)
from relprobe.contributions.trees import Trees, as_tensors, boost

TERMS = 2**18
WIDTHS = PLAIN, PLAIN, FEATURES, FEATURES
"""The features that each stacker sees. With all it overfits, so it is averaged with plain ones."""
TREE_SHARE = 1 / 3
_SIZE = 48  # of the stacker's layers
_hashed = HashingVectorizer(analyzer=list, n_features=TERMS, binary=True, alternate_sign=False)


def terms(paper: Paper) -> sparse.csr_matrix:
    """A row for each sentence: its words, its heading's, and those of the sentence before."""
    lines = [line.lower().split() for line in paper.sentences]
    own = ([*words, *map(" ".join, pairwise(["", *words]))] for words in lines)
    headings = ([f"h {word.lower()}" for word in heading] for heading in titles(paper))
    before = ([f"b {word}" for word in words] for words in [[], *lines[:-1]])
    parts = zip((own, headings, before), (1, 0.4, 0.4), strict=True)
    return sum(weight * _hashed.transform(part) for part, weight in parts)


def train_lexical(papers: Sequence[sparse.csr_matrix], classes: Sequence[np.ndarray]) -> np.ndarray:
    """A logistic regression from `terms` to contribution or not: its weights, then its bias."""
    labels = np.concatenate(classes) > 0
    if labels.all() or not labels.any():
        return np.zeros(TERMS + 1, np.float32)
    model = LogisticRegression(solver="newton-cg", tol=1e-6)
    model.fit(sparse.vstack(papers), labels, sample_weight=2.0)  # which halves the penalty
    return np.append(model.coef_, model.intercept_).astype(np.float32)


def log_odds(weights: np.ndarray, paper: sparse.csr_matrix) -> np.ndarray:
    return paper @ weights[:-1] + weights[-1]


class Stacker(nn.Module):
    """Adds a correction to the scaled scores of a reader."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, _SIZE)
        self.layers = nn.ModuleList(nn.Linear(5 * _SIZE, _SIZE) for _ in range(3))
        self.last, self.drop = nn.Linear(_SIZE, len(CLASSES)), nn.Dropout(0.2)
        self.trust = nn.Parameter(torch.tensor(0.6))
        nn.init.zeros_(self.last.weight)

    def forward(self, paper: StackerInput) -> Tensor:
        """Logits, [sentences, classes]. A layer sees two neighbours, the section and the paper."""
        member = paper.sections
        x = F.gelu(self.first(paper.features[:, : self.first.in_features]))
        weights = 1.001 - paper.scores[:, 0].exp()
        for depth, layer in enumerate(self.layers):
            k = 2**depth
            section = member @ (member.T @ x / member.sum(0)[:, None])
            whole = (weights @ x / weights.sum()).expand_as(x)
            around = F.pad(x, (0, 0, k, k))
            seen = torch.cat([x, around[: -2 * k], around[2 * k :], section, whole], 1)
            x = x + self.drop(F.gelu(layer(seen)))
        return self.trust * paper.scores + self.last(x)


def train_stacker(
    papers: Sequence[StackerInput],
    classes: Sequence[np.ndarray],
    width: int,
    epochs: int,
    seed: int,
) -> Stacker:
    """A paper is one update. The readers' scores must be those for papers that they never saw."""
    torch.manual_seed(seed)
    stacker = Stacker(width)
    optimizer = torch.optim.AdamW(stacker.parameters(), 2e-3, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, epochs * len(papers))
    for _ in range(epochs):
        for i in torch.randperm(len(papers)).tolist():
            F.cross_entropy(
                stacker(papers[i]), torch.tensor(classes[i]), reduction="sum"
            ).backward()
            nn.utils.clip_grad_norm_(stacker.parameters(), 50.0)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    return stacker.eval().requires_grad_(False)


class Selector(nn.Module):
    """The linear model, the stackers, the trees and the model of units. It stays on the CPU."""

    format = 2
    """Of the saved system."""
    lexical: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("lexical", torch.zeros(TERMS + 1))
        self.stackers = nn.ModuleList(map(Stacker, WIDTHS))
        self.trees = Trees()
        self.presence = UnitPresence()
        self.eval().requires_grad_(False)

    def forward(self, paper: Paper, scores: np.ndarray) -> np.ndarray:
        """From the readers' log probabilities to probabilities, both [sentences, classes]."""
        return self.stack(
            stacker_input(paper, scores, log_odds(self.lexical.numpy(), terms(paper)))
        )

    def units(self, paper: Paper, probs: np.ndarray) -> np.ndarray:
        """From those probabilities to that of the paper having each unit."""
        return self.presence(unit_features(paper, probs)).sigmoid().numpy()

    def stack(self, paper: StackerInput) -> np.ndarray:
        """A sentence's unit stays the readers': the stackers' is too sure on their own papers."""
        boosted = self.trees(with_context(paper)).double().sigmoid()
        chosen = self.stacked(paper)[:, 1:].sum(1).lerp(boosted, TREE_SHARE)[:, None]
        return torch.hstack([1 - chosen, chosen * paper.scores[:, 1:].double().softmax(1)]).numpy()

    def stacked(self, paper: StackerInput) -> Tensor:
        return torch.stack([one(paper).double().softmax(1) for one in self.stackers]).mean(0)


def train_selector(
    papers: Sequence[Annotated],
    scores: Sequence[Sequence[np.ndarray]],
    used: Sequence[int],
    epochs: int,
) -> tuple[Selector, list[np.ndarray]]:
    """Train the selector. Also gives its [sentences, classes] probabilities for each paper.

    `scores` holds each fold's papers' log probabilities, from the reader that left them out.
    `used` are the indices of the papers to learn from, and `epochs` the stacker's.
    """
    classes, counted = list(map(sentence_classes, papers)), [terms(paper) for paper, _ in papers]
    selector, inputs = Selector(), {}
    for fold, rows in zip(folds(papers, len(scores)), scores, strict=True):
        rest = [i for i in range(len(papers)) if i not in fold]
        weights = train_lexical([counted[i] for i in rest], [classes[i] for i in rest])
        for i, row in zip(fold, rows, strict=True):
            inputs[i] = stacker_input(papers[i].paper, row, log_odds(weights, counted[i]))
        selector.lexical += torch.tensor(weights) / len(scores)
    seen, gold = [inputs[i] for i in used], [classes[i] for i in used]
    for k, width in enumerate(WIDTHS):
        selector.stackers[k] = train_stacker(seen, gold, width, epochs, seed=k)
    table = torch.cat(list(map(with_context, seen)))
    selector.trees = as_tensors(boost(table, np.concatenate(gold) > 0))
    probs = [selector.stack(inputs[i]) for i in range(len(papers))]
    features = [unit_features(papers[i].paper, probs[i]) for i in used]
    units = [papers[i].contribution.triples.keys() for i in used]
    selector.presence = train_presence(features, units)
    return selector, probs


def training_indices(papers: Sequence[Annotated], settings: Joint) -> list[int]:
    """The papers for the parsers and the stacker: all but any fold that tunes the thresholds."""
    parts = folds(papers, settings.folds)
    return sorted(i for part in (parts if settings.thresholds else parts[:-1]) for i in part)
