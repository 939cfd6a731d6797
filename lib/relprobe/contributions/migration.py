"""The selector of a system in format 1. Its weights fit no later one, so it answers as it did."""

import numpy as np
from torch import nn

from relprobe.contributions.selector import Selector, Stacker
from relprobe.contributions.structure import PLAIN, StackerInput


class FirstSelector(Selector):
    """Four plain stackers and no trees. The stackers tell a sentence's unit too."""

    format = 1

    def __init__(self) -> None:
        super().__init__()
        del self.trees
        self.stackers = nn.ModuleList(Stacker(PLAIN) for _ in range(4))
        self.eval().requires_grad_(False)

    def stack(self, paper: StackerInput) -> np.ndarray:
        return self.stacked(paper).numpy()
