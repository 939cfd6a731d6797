"""Which words go with which labels in the training set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from relprobe.analysis.settings import Cues
from relprobe.data.example import Example, normalise


def context_words(example: Example) -> set[str]:
    """The normalised words outside the entities."""
    return {normalise(example.words[i]) for i in example.context} - {""}


def associations(train: Sequence[Example], settings: Cues) -> pd.DataFrame:
    """The (word, label) pairs that occur together beyond chance, strongest first.

    Each pair gets Fisher's one-sided exact test. The false-discovery rate is held over every
    pair that could have been found, those that never co-occur too.
    """
    labels = Counter(example.label for example in train)
    pairs = Counter((w, e.label) for e in train for w in context_words(e) if w.isalpha())
    table = pd.DataFrame(
        [(*pair, n) for pair, n in pairs.items()], columns=["word", "label", "together"]
    )
    table["sentences"] = table.groupby("word").together.transform("sum")
    table = table[table.sentences >= settings.min_count]
    tests = table.word.nunique() * len(labels)
    counts = np.column_stack([table.together, table.sentences, table.label.map(labels)]).astype(int)
    distinct, inverse = np.unique(counts, axis=0, return_inverse=True)
    p = stats.hypergeom.sf(distinct[:, 0] - 1, len(train), distinct[:, 1], distinct[:, 2])[inverse]
    q = stats.false_discovery_control(np.r_[p.clip(0, 1), np.ones(tests - len(p))])[: len(p)]
    table = table.assign(q=q)[q <= settings.false_discovery]
    return table.sort_values(["q", "word", "label"], ignore_index=True)


def shuffled(train: Sequence[Example], seed: int) -> list[Example]:
    """The same sentences with their labels dealt out at random: the control for `associations`."""
    order = np.random.default_rng(seed).permutation(len(train))
    return [replace(e, label=train[i].label) for e, i in zip(train, order, strict=True)]


def sentences_behind(train: Sequence[Example], word: str, label: str) -> list[Example]:
    """The training sentences that tie this word to this label."""
    return [e for e in train if e.label == label and normalise(word) in context_words(e)]
