"""Our own white-box search, built for successes per minute."""

from heapq import nlargest

from relprobe.attacks.engine import OverBudget
from relprobe.attacks.problem import (
    Answer,
    Asking,
    Preview,
    Problem,
    Score,
    Swap,
    best_first,
    first_similar,
)
from relprobe.data.example import Example

VERIFIED = 3
"""Swaps that the victim checks in one round."""
HOPE = 0.5
"""A sentence is dropped once all its swaps together promise less than this share of the gap."""
CAP = 2.5
"""A wider gap, in logits, counts as this one: a confident model's gradient understates gains."""
SETTLE = 0.5
"""A measured swap is kept once it gains this share of what the best unmeasured one promises."""
AGAIN = 1.5
"""After a swap that gains more logits than this, the old promises are stale."""


def guided(problem: Problem) -> Asking[Example]:
    """Verify the most promising swaps, stack those that deliver, and stop when hope runs out."""
    current = problem.start
    gains = yield from _promised(problem, current)
    measured: dict[Swap, Answer] = {}
    while _reach(problem, current, gains) > HOPE * min(-current.margin, CAP):
        top = max(gains.values())
        ready = [s for s in measured if gains[s] >= SETTLE * top or measured[s].wins]
        if not ready:
            swaps = nlargest(VERIFIED, (s for s in gains if s not in measured), gains.__getitem__)
            answers = yield Score([current.sentence.swap(*s) for s in swaps], rough=True)
            measured.update(zip(swaps, answers, strict=True))
            gains.update({s: measured[s].margin - current.margin for s in swaps})
            continue
        swap = max(ready, key=gains.__getitem__)
        kept = yield from first_similar([measured.pop(swap)])
        gain = gains.pop(swap)
        if kept and kept.wins:
            return (yield from _undo_needless(problem, kept))
        if kept:
            current, measured = kept, {}
            gains = {s: g for s, g in gains.items() if s[0] != swap[0]}
            if gains and gain > AGAIN and problem.edits(kept.sentence) < problem.max_edits:
                gains = yield from _promised(problem, current)
    return current.sentence


def _promised(problem: Problem, current: Answer) -> Asking[dict[Swap, float]]:
    swaps = problem.swaps(current.sentence)
    gains = yield Preview(current.sentence, swaps)
    if gains is None:
        answers = yield Score([current.sentence.swap(*swap) for swap in swaps], rough=True)
        gains = [answer.margin - current.margin for answer in answers]
    return dict(zip(swaps, gains, strict=True))


def _reach(problem: Problem, current: Answer, gains: dict[Swap, float]) -> float:
    """What the edits that are still allowed promise together, at one swap a position."""
    best: dict[int, float] = {}
    for (position, _), gain in gains.items():
        best[position] = max(gain, best.get(position, 0.0))
    return sum(nlargest(problem.max_edits - problem.edits(current.sentence), best.values()))


def _undo_needless(problem: Problem, won: Answer) -> Asking[Example]:
    while len(edits := problem.start.sentence.edits_to(won.sentence)) > 1:
        try:
            answers = yield Score([won.sentence.swap(e.position, e.old) for e in edits], rough=True)
        except OverBudget:  # the success in hand still counts
            break
        simpler = yield from first_similar(best_first(a for a in answers if a.wins))
        if simpler is None:
            break
        won = simpler
    return won.sentence
