"""The official measures, as fractions. A prediction of None is a skipped answer."""

from collections import Counter
from collections.abc import Iterable

from relprobe.data.dataset import Dataset

Gold = Iterable[str]
Predicted = Iterable[str | None]


def accuracy(gold: Gold, predicted: Predicted) -> float:
    pairs = _confusion(gold, predicted)
    right = sum(n for (label, answer), n in pairs.items() if label == answer)
    return right / pairs.total() if pairs else 0.0


def micro_f1(gold: Gold, predicted: Predicted, negative: str | None) -> float:
    """TACRED's measure: F1 over all decisions, where `negative` is no answer at all."""
    right = actual = proposed = 0
    for (label, answer), n in _confusion(gold, predicted).items():
        if label != negative:
            actual += n
            right += n * (label == answer)
        if answer not in (negative, None):
            proposed += n
    return 2 * right / (actual + proposed) if right else 0.0


def macro_f1(gold: Gold, predicted: Predicted, negative: str | None) -> float:
    """SemEval-2010 Task 8's measure: the mean F1 of the gold relations other than `negative`.

    Both directions of a relation are one class, but an answer is right only in the right one.
    """
    right: Counter[str] = Counter()
    actual: Counter[str] = Counter()
    proposed: Counter[str] = Counter()
    for (label, answer), n in _confusion(gold, predicted).items():
        if label != negative:
            actual[undirected(label)] += n
            right[undirected(label)] += n * (label == answer)
        if answer is not None:
            proposed[undirected(answer)] += n
    scores = [2 * right[name] / (actual[name] + proposed[name]) for name in sorted(actual)]
    return sum(scores) / len(scores) if scores else 0.0


def score(dataset: Dataset, gold: Gold, predicted: Predicted) -> float:
    """The data set's own measure."""
    if dataset.measure == "accuracy":
        return accuracy(gold, predicted)
    measure = micro_f1 if dataset.measure == "micro_f1" else macro_f1
    return measure(gold, predicted, dataset.negative)


def undirected(label: str) -> str:
    """`Cause-Effect(e2,e1)` without its direction."""
    return label.removesuffix("(e1,e2)").removesuffix("(e2,e1)")


def _confusion(gold: Gold, predicted: Predicted) -> Counter[tuple[str, str | None]]:
    return Counter(zip(gold, predicted, strict=True))
