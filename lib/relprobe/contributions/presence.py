"""Which information units a paper has."""

from collections.abc import Collection, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from relprobe.contributions.paper import UNITS, Paper, headings
from relprobe.contributions.structure import matches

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
    lines = [line.lower() for line in paper.sentences]
    for found in matches(_IN_TEXT, lines).T:
        cues += [float(found.any()), (found * units.sum(1)).max()]
    cues += [*matches(_IN_HEADINGS, ["\n".join(lines[n - 1] for n in headings(paper))])[0]]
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
