"""Splits of the training papers that keep a topic together, as the task's test set does."""

from collections import defaultdict
from collections.abc import Sequence

from relprobe.contributions.paper import Annotated
from relprobe.errors import RelprobeError


def folds(papers: Sequence[Annotated], count: int) -> list[list[int]]:
    """The papers' indices in `count` parts of like size. With too few topics, topics are split."""
    if len(papers) < count:
        raise RelprobeError(f"{count} folds need {count} training papers; there are {len(papers)}.")
    topics = defaultdict(list)
    for i, (paper, _) in enumerate(papers):
        topics[paper.topic].append(i)
    groups = list(topics.values()) if len(topics) >= count else [[i] for i in range(len(papers))]
    parts: list[list[int]] = [[] for _ in range(count)]
    for group in sorted(groups, key=len, reverse=True):
        min(parts, key=len).extend(group)
    return [sorted(part) for part in parts]


def split(
    papers: Sequence[Annotated], count: int, fold: int = -1
) -> tuple[list[Annotated], list[Annotated]]:
    """The papers outside one of `count` folds, and those in it. The last has the small topics."""
    inside = folds(papers, count)[fold]
    return [p for i, p in enumerate(papers) if i not in inside], [papers[i] for i in inside]
