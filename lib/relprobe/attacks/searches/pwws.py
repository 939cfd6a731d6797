"""Probability weighted word saliency (Ren et al. 2019)."""

import math

from relprobe.attacks.problem import Answer, Asking, Problem, Score, Similar
from relprobe.data.example import Example
from relprobe.models.encoding import UNKNOWN


def pwws(problem: Problem) -> Asking[Example]:
    """Give each word its best substitute, then apply them by saliency times gain."""
    start, swaps = problem.start, problem.swaps(problem.start.sentence)
    answers = yield Score([start.sentence.swap(*swap) for swap in swaps])
    best: dict[int, Answer] = {}
    for (i, _), answer in zip(swaps, answers, strict=True):
        if i not in best or answer.score > best[i].score:
            best[i] = answer
    hidden = yield Score([start.sentence.swap(i, UNKNOWN) for i in best])
    priority = {  # the softmax's denominator is the same for every word, so it is left out
        i: math.exp(blank.score - start.score) * (best[i].score - start.score)
        for i, blank in zip(best, hidden, strict=True)
    }
    current = start
    for i in sorted(best, key=lambda i: -priority[i]):
        edited = current.sentence.swap(i, best[i].sentence.words[i])
        if (yield Similar(edited)):
            [current] = yield Score([edited])
        if current.wins or problem.edits(current.sentence) == problem.max_edits:
            break
    return current.sentence
