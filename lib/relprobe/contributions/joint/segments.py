"""A distribution over the ways to cut a sentence into phrases and words outside any phrase.

It is a semi-Markov conditional random field. `scores[b, j, w]` is for the phrase of w + 1 words
whose last is word j of sentence b. A word outside scores 0.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from relprobe.contributions.links import Span

IMPOSSIBLE = -1e4


def totals(scores: Tensor) -> Tensor:
    """The log of the summed weight of all cuts of the words up to each, [B, words]."""
    width = scores.shape[2]
    steps = torch.cat([F.softplus(scores[..., :1]), scores[..., 1:]], 2)  # one word: in or out
    recent = F.pad(scores.new_zeros(len(scores), 1), (0, width - 1), value=IMPOSSIBLE)
    found = []
    for step in steps.unbind(1):
        found.append((recent + step).logsumexp(1, keepdim=True))
        recent = torch.cat([found[-1], recent[:, :-1]], 1)
    return torch.cat(found, 1)


def draw_cuts(scores: np.ndarray, sums: np.ndarray, count: int) -> list[tuple[Span, ...]]:
    """Exact draws for one sentence, from its `scores` and `totals`, going back from its end."""
    words, width = scores.shape
    before = np.concatenate([np.full(width - 1, IMPOSSIBLE), [0], sums[:-1]])
    recent = np.lib.stride_tricks.sliding_window_view(before, width)[:, ::-1]
    odds = np.concatenate([recent[:, :1], recent + scores], 1) - sums[:, None]
    bounds = np.exp(odds).cumsum(1)
    # Evenly spread chances in a fixed random order: less noise, and the same answer every time.
    even = np.tile((np.arange(count) + 0.5) / count, (words, 1))
    chances = np.random.default_rng(0).permuted(even, axis=1) * bounds[:, -1:]
    cuts = []
    for widths in (chances[:, :, None] > bounds[:, None]).sum(2).T.tolist():
        spans, end = [], words
        while end:
            if last := widths[end - 1]:
                spans.append((end - last, end))
            end -= max(last, 1)
        cuts.append(tuple(reversed(spans)))
    return cuts
