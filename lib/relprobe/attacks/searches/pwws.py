"""Probability weighted word saliency (Ren et al. 2019)."""

from math import e, exp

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
    gain = {i: answer.score - start.score for i, answer in best.items()}
    # Saliency scales a gain by at most e, so it only matters where two gains lie that close.
    close = [i for i in gain if sum(g and 1 / e <= gain[i] / g <= e for g in gain.values()) > 1]
    hidden = yield Score([start.sentence.swap(i, UNKNOWN) for i in close])
    saliency = {i: blank.score - start.score for i, blank in zip(close, hidden, strict=True)}
    current = start
    for i in sorted(best, key=lambda i: -exp(saliency.get(i, 0)) * gain[i]):
        edited = current.sentence.swap(i, best[i].sentence.words[i])
        if (yield Similar(edited)):
            [current] = yield Score([edited])
        if current.wins or problem.edits(current.sentence) == problem.max_edits:
            break
    return current.sentence
