"""Which information units a paper has.

One logistic regression tells it from the sentences' probabilities, with the two units of an
exclusive pair as one. A second chooses within each pair by a few cues, since the readers learn
that choice from the habits of a topic's annotators, and those do not carry over to other topics.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from relprobe.contributions.links import EXCLUSIVE
from relprobe.contributions.paper import UNITS, Annotated, Paper, titles
from relprobe.contributions.structure import matches

TOOLS = (
    r"\b([gct]pus?|nvidia|titan|tesla|gtx|tensor ?flow|(py ?)?torch|theano|keras|caffe|dynet|mxnet"
    r"|chainer|implemented (in|with|using))\b"
)
"""The task files settings under experimental-setup, not hyperparameters, where tools are named."""
_IN_TEXT = (
    *(r"\b(approach|method)", r"\b(model|network|architecture)"),
    *(TOOLS, r"\b([gct]pus?|nvidia|titan|tesla|gtx|geforce|xeon|intel)\b"),
)
_IN_HEADING = "approach|method", "hyper.{0,3}param"
_CUES = torch.tensor([[1, 1, 0, 0, 1, 0], [0, 0, 1, 1, 0, 1]])
"""Which of those each pair heeds."""

_SINGLE = [(unit,) for unit in UNITS if not any(unit in pair for pair in EXCLUSIVE)]
_GROUPS = torch.tensor([[float(u in group) for group in (*EXCLUSIVE, *_SINGLE)] for u in UNITS])
"""[units, groups]. The pairs come first."""
_FIRST, _SECOND = ([UNITS.index(unit) for unit in side] for side in zip(*EXCLUSIVE, strict=True))
_PAIRS, _SUMMARIES = len(EXCLUSIVE), 3
_DECISIONS = _GROUPS.shape[1] + _PAIRS
_PENALTIES = {"shared": 0.05, "own": 2.0, "cues": 0.15, "bias": 0.02, "habits": 1.5}


def _features(paper: Paper, probs: np.ndarray) -> tuple[Tensor, Tensor]:
    """Each group's summaries, and each pair's likeliest sentence with each of its cues."""
    groups = torch.tensor(probs[:, 1:], dtype=torch.float32) @ _GROUPS
    best = groups.amax(0)
    summaries = torch.stack([(groups.sum(0) + 0.02).log(), (best + 0.02).log(), 2 * best], 1)
    in_text = matches(_IN_TEXT, [line.lower() for line in paper.sentences])
    in_heading = matches(_IN_HEADING, [" ".join(words).lower() for words in titles(paper)])
    found = torch.tensor(np.hstack([in_text, in_heading]))
    return summaries, (groups[:, :_PAIRS, None] * found[:, None]).amax(0).sqrt() * _CUES


class UnitPresence(nn.Module):
    """Most of the weight of a group's summaries is shared by all groups."""

    def __init__(self) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.zeros(_SUMMARIES))
        self.own = nn.Parameter(torch.zeros(_GROUPS.shape[1], _SUMMARIES))
        self.cues = nn.Parameter(torch.zeros(_CUES.shape))
        self.bias = nn.Parameter(torch.zeros(_DECISIONS))

    def logits(self, summaries: Tensor, cues: Tensor) -> Tensor:
        """That the paper has each group, then that a pair's unit is its first."""
        terms = summaries * (self.shared + self.own), cues * self.cues
        return torch.cat([term.sum(-1) for term in terms], -1) + self.bias

    def forward(self, paper: Paper, probs: np.ndarray) -> np.ndarray:
        """From the selector's [sentences, classes] probabilities to each unit's."""
        decisions = self.logits(*_features(paper, probs)).sigmoid()
        units, first = _GROUPS @ decisions[:-_PAIRS], decisions[-_PAIRS:]
        units[_FIRST] *= first
        units[_SECOND] *= 1 - first
        return units.numpy()


def train_presence(papers: Sequence[Annotated], probs: Sequence[np.ndarray]) -> UnitPresence:
    """Each topic has its own offsets in training, so that a large one does not set the biases."""
    features = (_features(paper, rows) for (paper, _), rows in zip(papers, probs, strict=True))
    summaries, cues = map(torch.stack, zip(*features, strict=True))
    units = torch.tensor([[float(unit in gold.triples) for unit in UNITS] for _, gold in papers])
    groups = (units @ _GROUPS).clamp_max(1)
    labels = torch.hstack([groups, units[:, _FIRST]])
    asked = torch.hstack([torch.ones_like(groups), groups[:, :_PAIRS]])
    names, topics = np.unique([paper.topic for paper, _ in papers], return_inverse=True)
    presence, habits = UnitPresence(), torch.zeros(len(names), _DECISIONS, requires_grad=True)
    weights = dict(presence.named_parameters(), habits=habits)
    optimizer = torch.optim.LBFGS(weights.values(), max_iter=200, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        logits = presence.logits(summaries, cues) + habits[topics]
        total = F.binary_cross_entropy_with_logits(logits, labels, asked, reduction="sum")
        total = total + sum(_PENALTIES[name] * w.square().sum() for name, w in weights.items())
        total.backward()
        return total

    optimizer.step(loss)
    return presence.requires_grad_(False)
