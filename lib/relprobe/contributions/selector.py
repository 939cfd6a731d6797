"""The selector turns the readers' scores into probabilities for sentences and for units.

It has three small parts, which learn from scores for topics that a reader never saw:

- a linear model of words and word pairs, whose errors differ from an encoder's;
- a stacker, which corrects both by the paper's structure: contributions come in runs, from a few
  sections, and under few units;
- a logistic model of which units the paper has.
"""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from scipy.stats import rankdata
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional as F

from relprobe.contributions.corpus import folds
from relprobe.contributions.links import CLASSES
from relprobe.contributions.paper import UNITS, Annotated, Paper, headings, sections, titles
from relprobe.contributions.reader import sentence_classes
from relprobe.contributions.settings import Joint

TERMS = 2**18
STACKERS = 4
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


class StackerInput(NamedTuple):
    """What the stacker sees of a paper of n sentences."""

    scores: Tensor  # [n, classes]: a reader's log probabilities
    features: Tensor  # [n, features]
    sections: Tensor  # [n, sections]: one-hot


def stacker_input(paper: Paper, scores: np.ndarray, lexical: np.ndarray) -> StackerInput:
    """From a reader's log probabilities and the linear model's log odds for each sentence."""
    parts, n = sections(paper), len(scores)
    units = np.exp(scores[:, 1:])
    odds = np.logaddexp.reduce(scores[:, 1:], 1) - scores[:, 0]
    kinds = np.exp(scores[:, 1:] - (odds + scores[:, 0])[:, None])
    section = np.repeat(range(len(parts)), list(map(len, parts)))
    place = np.concatenate([range(len(part)) for part in parts])
    length = np.array([len(part) for part in parts])[section]
    before = units.cumsum(0) - units
    words = [line.lower().split() for line in paper.sentences]
    title = {word for line in words[1:2] for word in line if len(word) > 3}
    counts = [
        *(place, length, length - place, np.arange(n), section, list(map(len, words))),
        *(rankdata(-odds), rankdata(-lexical), [len(title.intersection(w)) for w in words]),
        *((kinds * mass).sum(1) for mass in (before, units.sum(0) - before - units)),
    ]
    columns = [odds / 3, lexical / 3, units.sum(1), np.arange(n) / n, place == 0, place == 1]
    features = np.column_stack([*columns, *(np.log1p(count) / 2 for count in counts), kinds, units])
    arrays = scores, features, np.eye(len(parts))[section]
    return StackerInput(*(torch.tensor(a, dtype=torch.float32) for a in arrays))


class Stacker(nn.Module):
    """Adds a correction to the scaled scores of a reader."""

    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(17 + 2 * len(UNITS), _SIZE)
        self.layers = nn.ModuleList(nn.Linear(5 * _SIZE, _SIZE) for _ in range(3))
        self.last, self.drop = nn.Linear(_SIZE, len(CLASSES)), nn.Dropout(0.2)
        self.trust = nn.Parameter(torch.tensor(0.6))
        nn.init.zeros_(self.last.weight)

    def forward(self, paper: StackerInput) -> Tensor:
        """Logits, [sentences, classes]. A layer sees two neighbours, the section and the paper."""
        member = paper.sections
        x = F.gelu(self.first(paper.features))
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
    papers: Sequence[StackerInput], classes: Sequence[np.ndarray], epochs: int, seed: int
) -> Stacker:
    """A paper is one update. The readers' scores must be those for papers that they never saw."""
    torch.manual_seed(seed)
    stacker = Stacker()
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


_TOOLS = (
    r"\b([gct]pus?|nvidia|titan|tesla|gtx|tensor ?flow|(py ?)?torch|theano|keras|caffe|dynet|mxnet"
    r"|chainer|implemented (in|with|using))\b"
)
_IN_TEXT = (_TOOLS, r"\b(code|implementation)\b.*(https?|github)")
"""The task files settings under experimental-setup, not hyperparameters, where tools are named."""
_IN_HEADINGS = (
    *("ablation", "baseline", "hyper.{0,3}param", "set.{0,3}up|setting", "implementation"),
    *("result", "compar", "approach|method", "model|architecture", "training", "analysis"),
)
_KINDS, _CUES = 3, 2 * len(_IN_TEXT) + len(_IN_HEADINGS)
_PENALTIES = {"shared": 0.05, "bias": 0.05, "own": 2.0, "others": 30.0, "cues": 2.0}


def unit_features(paper: Paper, probs: np.ndarray) -> Tensor:
    """From [sentences, classes] probabilities: three summaries for each unit, then the cues."""
    units, cues = probs[:, 1:], []
    for cue in _IN_TEXT:
        found = np.array([bool(re.search(cue, line.lower())) for line in paper.sentences])
        cues += [float(found.any()), (found * units.sum(1)).max()]
    titles = "\n".join(paper.sentence(n).lower() for n in headings(paper))
    cues += [float(bool(re.search(cue, titles))) for cue in _IN_HEADINGS]
    kinds = np.log(units.sum(0) + 0.02), np.log(units.max(0) + 0.02), 2 * units.max(0)
    return torch.tensor(np.concatenate([*kinds, cues]), dtype=torch.float32)


class UnitPresence(nn.Module):
    """From `unit_features` to a logit for each unit. Most of the weight is shared by all units."""

    def __init__(self) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.zeros(_KINDS, 1))
        self.own = nn.Parameter(torch.zeros(_KINDS, len(UNITS)))
        self.others = nn.Parameter(torch.zeros(len(UNITS), len(UNITS)))
        self.cues = nn.Parameter(torch.zeros(_CUES, len(UNITS)))
        self.bias = nn.Parameter(torch.zeros(len(UNITS)))

    def forward(self, features: Tensor) -> Tensor:
        kinds = features[..., :-_CUES].unflatten(-1, (_KINDS, -1))
        own = (kinds * (self.shared + self.own)).sum(-2)
        return own + kinds[..., 0, :] @ self.others + features[..., -_CUES:] @ self.cues + self.bias


def train_presence(papers: Sequence[Tensor], units: Sequence[Collection[str]]) -> UnitPresence:
    """From each paper's `unit_features` and its gold units."""
    presence, x = UnitPresence(), torch.stack(list(papers))
    y = torch.tensor([[unit in found for unit in UNITS] for found in units], dtype=torch.float32)
    weights = dict(presence.named_parameters())
    optimizer = torch.optim.LBFGS(weights.values(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = F.binary_cross_entropy_with_logits(presence(x), y, reduction="sum")
        total = total + sum(_PENALTIES[name] * w.square().sum() for name, w in weights.items())
        total.backward()
        return total

    optimizer.step(loss)
    return presence.requires_grad_(False)


class Selector(nn.Module):
    """The linear model, an ensemble of stackers and the model of units. It stays on the CPU."""

    lexical: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("lexical", torch.zeros(TERMS + 1))
        self.stackers = nn.ModuleList(Stacker() for _ in range(STACKERS))
        self.presence = UnitPresence()
        self.eval().requires_grad_(False)

    def forward(self, paper: Paper, scores: np.ndarray) -> np.ndarray:
        """From the readers' log probabilities to probabilities, both [sentences, classes]."""
        return self.stack(
            stacker_input(paper, scores, log_odds(self.lexical.numpy(), terms(paper)))
        )

    def stack(self, paper: StackerInput) -> np.ndarray:
        return np.mean([stacker(paper).double().softmax(1).numpy() for stacker in self.stackers], 0)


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
    for k in range(STACKERS):
        instances = [inputs[i] for i in used], [classes[i] for i in used]
        selector.stackers[k] = train_stacker(*instances, epochs, seed=k)
    probs = [selector.stack(inputs[i]) for i in range(len(papers))]
    units = [papers[i].contribution.triples.keys() for i in used]
    seen = [unit_features(papers[i].paper, probs[i]) for i in used]
    selector.presence = train_presence(seen, units)
    return selector, probs


def training_indices(papers: Sequence[Annotated], settings: Joint) -> list[int]:
    """The papers for the parsers and the stacker: all but any fold that tunes the thresholds."""
    parts = folds(papers, settings.folds)
    return sorted(i for part in (parts if settings.thresholds else parts[:-1]) for i in part)
