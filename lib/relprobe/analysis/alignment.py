"""Edits for adversarial sentences that were made elsewhere and record none."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rapidfuzz.distance import LCSseq

from relprobe.data.example import Example, normalise
from relprobe.errors import RelprobeError


def align(original: Example, words: Sequence[str]) -> Example:
    """`words` laid over the original's positions, by longest common subsequence, ignoring case.

    A deleted word becomes empty, and an inserted one joins a neighbour outside the entities.
    """
    old, new = ([normalise(word) for word in side] for side in (original.words, words))
    context, edited, i, j = set(original.context), original, 0, 0
    for a, b, size in _matches(old, new, context):
        gone, come = list(range(i, a)), list(words[j:b])
        if come and not gone:
            gone = [k for k in (i, i - 1) if k in context][:1]
            kept = [edited.words[k] for k in gone]
            come = come + kept if gone == [i] else kept + come
        if not context.issuperset(gone) or (come and not gone):
            raise RelprobeError(f"The sentence {' '.join(words)!r} changes an entity.")
        for n, k in enumerate(gone):
            edited = edited.swap(k, " ".join(come[n : None if k == gone[-1] else n + 1]))
        i, j = a + size, b + size
    return edited


def _matches(old: list[str], new: list[str], context: set[int]) -> Iterator[tuple[int, int, int]]:
    """Matching blocks, as the start on each side and the size. The last is empty.

    Entities are matched first, each to its nearest copy, since their words may recur elsewhere.
    """
    anchors, j = [], 0
    for editable, run in groupby(range(len(old)), context.__contains__):
        places = list(run)
        a, size = places[0], len(places)
        copies = [b for b in range(j, len(new)) if new[b : b + size] == old[a : a + size]]
        if copies and not editable:
            _, b = min((abs(b - a), b) for b in copies)
            anchors.append((a, b, size))
            j = b + size
    i = j = 0
    for a, b, size in [*anchors, (len(old), len(new), 0)]:
        for block in LCSseq.editops(old[i:a], new[j:b]).as_matching_blocks()[:-1]:
            yield i + block.a, j + block.b, block.size
        yield a, b, size
        i, j = a + size, b + size
