"""HotFlip (Ebrahimi et al. 2018) at the level of words."""

import numpy as np

from relprobe.attacks.problem import Asking, Estimate, Problem, Score, Similar, best_first
from relprobe.data.example import Example

BEAM = 3


def hotflip(problem: Problem) -> Asking[Example]:
    """Beam search: extend each kept sentence by the swaps that its gradient favours."""
    beam = [problem.start]
    for _ in range(min(problem.max_edits, len(problem.options))):
        promised: dict[Example, float] = {}
        for kept in beam:
            swaps = problem.swaps(kept.sentence)
            gains = yield Estimate(kept.sentence, swaps)
            for k in np.argsort(-gains, kind="stable")[:BEAM]:
                edited = kept.sentence.swap(*swaps[k])
                promised[edited] = max(kept.margin + gains[k], promised.get(edited, -np.inf))
        chosen: list[Example] = []
        for edited in sorted(promised, key=lambda sentence: -promised[sentence]):
            if len(chosen) < BEAM and (yield Similar(edited)):
                chosen.append(edited)
        if not chosen:
            break
        beam = best_first((yield Score(chosen, rough=True)))
        if beam[0].wins:
            break
    return beam[0].sentence
