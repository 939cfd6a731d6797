"""TextFooler (Jin et al. 2020), and two controls that differ from it only in word order."""

from collections.abc import Iterable

from relprobe.attacks.problem import Asking, Problem, Score, best_first, first_similar
from relprobe.data.example import Example


def greedy(problem: Problem, order: Iterable[int]) -> Asking[Example]:
    """Visit the words in order, and keep each one's best substitute if it helps."""
    current = problem.start
    for i in order:
        tried = [current.sentence.swap(i, word) for word in problem.options[i]]
        answers = yield Score(tried, rough=True)
        better = (answer for answer in answers if answer.wins or answer.score > current.score)
        current = (yield from first_similar(best_first(better))) or current
        if current.wins or problem.edits(current.sentence) == problem.max_edits:
            break
    return current.sentence


def by_importance(problem: Problem) -> Asking[list[int]]:
    """The editable positions, first the one whose deletion helps the attack most."""
    sentence = problem.start.sentence
    answers = yield Score([sentence.swap(i, "") for i in problem.options], rough=True)
    scores = {i: answer.score for i, answer in zip(problem.options, answers, strict=True)}
    return sorted(scores, key=lambda i: -scores[i])


def textfooler(problem: Problem) -> Asking[Example]:
    order = yield from by_importance(problem)
    return (yield from greedy(problem, order))


def least_salient(problem: Problem) -> Asking[Example]:
    order = yield from by_importance(problem)
    return (yield from greedy(problem, reversed(order)))


def random_order(problem: Problem) -> Asking[Example]:
    return greedy(problem, problem.random.permutation(list(problem.options)).tolist())
