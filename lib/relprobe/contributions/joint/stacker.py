"""A small network over a whole paper, which corrects the readers' scores by its structure.

Annotators took runs of sentences from a few sections, and filed a paper's sentences under few
units. No single passage shows that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.stats import rankdata
from torch import Tensor, nn
from torch.nn import functional as F

from relprobe.contributions.headings import sections
from relprobe.contributions.links import CLASSES
from relprobe.contributions.paper import UNITS, Paper

_SIZE = 48


class Outline(NamedTuple):
    """What the stacker sees of a paper of n sentences."""

    scores: Tensor  # [n, classes]: a reader's log probabilities
    features: Tensor  # [n, features]
    sections: Tensor  # [n, sections]: one-hot


def outline(paper: Paper, scores: np.ndarray, lexical: np.ndarray) -> Outline:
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
    return Outline(*(torch.tensor(a, dtype=torch.float32) for a in arrays))


class Stacker(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(17 + 2 * len(UNITS), _SIZE)
        self.layers = nn.ModuleList(nn.Linear(5 * _SIZE, _SIZE) for _ in range(3))
        self.last, self.drop = nn.Linear(_SIZE, len(CLASSES)), nn.Dropout(0.2)
        self.trust = nn.Parameter(torch.tensor(0.6))
        nn.init.zeros_(self.last.weight)

    def forward(self, paper: Outline) -> Tensor:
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
    papers: Sequence[Outline], classes: Sequence[np.ndarray], epochs: int, seed: int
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
