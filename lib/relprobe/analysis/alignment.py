"""Edits for adversarial sentences that were made elsewhere and record none."""

from collections.abc import Sequence

from rapidfuzz.distance import LCSseq

from relprobe.data.example import Example, normalise
from relprobe.errors import RelprobeError


def align(original: Example, words: Sequence[str]) -> Example:
    """`words` laid over the original's positions, by longest common subsequence, ignoring case.

    A deleted word becomes empty, and an inserted one joins a neighbour outside the entities.
    """
    old, new = ([normalise(word) for word in side] for side in (original.words, words))
    context, edited, i, j = set(original.context), original, 0, 0
    for block in LCSseq.editops(old, new).as_matching_blocks():
        gone, come = list(range(i, block.a)), list(words[j : block.b])
        if come and not gone:
            gone = [k for k in (i, i - 1) if k in context][:1]
            kept = [edited.words[k] for k in gone]
            come = come + kept if gone == [i] else kept + come
        if not context.issuperset(gone) or (come and not gone):
            raise RelprobeError(f"The sentence {' '.join(words)!r} changes an entity.")
        for n, k in enumerate(gone):
            edited = edited.swap(k, " ".join(come[n : None if k == gone[-1] else n + 1]))
        i, j = block.a + block.size, block.b + block.size
    return edited
