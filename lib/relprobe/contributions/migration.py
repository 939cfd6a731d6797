"""The selector of a system in format 1. Its weights fit no later one, so it answers as it did."""

import numpy as np
import torch
from torch import nn

from relprobe.contributions.paper import UNITS, Paper, headings
from relprobe.contributions.presence import TOOLS
from relprobe.contributions.selector import Selector, Stacker
from relprobe.contributions.structure import PLAIN, StackerInput, matches

_IN_TEXT = TOOLS, r"\b(code|implementation)\b.*(https?|github)"
_IN_HEADINGS = (
    *("ablation", "baseline", "hyper.{0,3}param", "set.{0,3}up|setting", "implementation"),
    *("result", "compar", "approach|method", "model|architecture", "training", "analysis"),
)


class _Presence(nn.Module):
    """A logistic regression for each unit."""

    def __init__(self) -> None:
        super().__init__()
        self.shared = nn.Parameter(torch.zeros(3, 1))
        self.own = nn.Parameter(torch.zeros(3, len(UNITS)))
        self.others = nn.Parameter(torch.zeros(len(UNITS), len(UNITS)))
        self.cues = nn.Parameter(torch.zeros(2 * len(_IN_TEXT) + len(_IN_HEADINGS), len(UNITS)))
        self.bias = nn.Parameter(torch.zeros(len(UNITS)))

    def forward(self, paper: Paper, probs: np.ndarray) -> np.ndarray:
        units, lines = probs[:, 1:], [line.lower() for line in paper.sentences]
        cues = [x for m in matches(_IN_TEXT, lines).T for x in (m.any(), max(m * units.sum(1)))]
        cues += [*matches(_IN_HEADINGS, ["\n".join(lines[n - 1] for n in headings(paper))])[0]]
        sums = np.log(units.sum(0) + 0.02), np.log(units.max(0) + 0.02), 2 * units.max(0)
        kinds, found = (torch.tensor(np.array(x), dtype=torch.float32) for x in (sums, cues))
        own = (kinds * (self.shared + self.own)).sum(0)
        return (own + kinds[0] @ self.others + found @ self.cues + self.bias).sigmoid().numpy()


class FirstSelector(Selector):
    """Four plain stackers and no trees. The stackers tell a sentence's unit too."""

    format = 1

    def __init__(self) -> None:
        super().__init__()
        del self.trees
        self.stackers = nn.ModuleList(Stacker(PLAIN) for _ in range(4))
        self.presence = _Presence()
        self.eval().requires_grad_(False)

    def stack(self, paper: StackerInput) -> np.ndarray:
        return self.stacked(paper).numpy()
