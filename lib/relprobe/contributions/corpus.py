"""The task's training and test papers, with no training paper that repeats another paper."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from relprobe.contributions.layout import Folder
from relprobe.contributions.notes import Note, some, to_stderr
from relprobe.contributions.paper import Annotated, Paper
from relprobe.contributions.reading import read_annotated

# In the corpus, two copies or versions of one paper share 75% or more of their long sentences;
# two different papers share 31% at most.
_SHARED = 0.5
_LONG = 40  # characters; headings and table cells recur in unrelated papers


class Corpus(NamedTuple):
    train: list[Annotated]
    test: list[Annotated]


def load_corpus(folder: Folder, note: Note = to_stderr) -> Corpus:
    """From a folder that holds training-data, trial-data and test-data. Trial papers train too."""
    training, trial, test = (
        read_annotated(Path(folder, f"{part}-data"), note) for part in ("training", "trial", "test")
    )
    return Corpus(drop_repeats(training + trial, test, note), test)


def drop_repeats(
    papers: Iterable[Annotated], test: Iterable[Annotated], note: Note = to_stderr
) -> list[Annotated]:
    """`papers` without those whose text repeats a test paper or an earlier one of `papers`."""
    held_out = [_content(paper) for paper, _ in test]
    seen: list[set[str]] = []
    kept, leaked, repeated = [], [], []
    for annotated in papers:
        content = _content(annotated.paper)
        if _repeats(content, held_out):
            leaked.append(annotated.paper.key)
        elif _repeats(content, seen):
            repeated.append(annotated.paper.key)
        else:
            kept.append(annotated)
            seen.append(content)
    for keys, kind in ((leaked, "a test paper"), (repeated, "another training paper")):
        if keys:
            note(f"dropped training papers that repeat {kind}: {some(keys, len(keys))}")
    return kept


def _content(paper: Paper) -> set[str]:
    sentences = [sentence for sentence in paper.sentences if len(sentence) > _LONG]
    return {"".join(sentence.casefold().split()) for sentence in sentences or paper.sentences}


def _repeats(content: set[str], others: list[set[str]]) -> bool:
    return any(len(content & other) > _SHARED * min(len(content), len(other)) for other in others)
