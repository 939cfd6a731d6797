"""A linear model of words and word pairs. It errs differently from an encoder, at no cost."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

from relprobe.contributions.headings import titles
from relprobe.contributions.paper import Paper

TERMS = 2**18
_hashed = HashingVectorizer(analyzer=list, n_features=TERMS, binary=True, alternate_sign=False)


def terms(paper: Paper) -> sparse.csr_matrix:
    """A row for each sentence: its words, its heading's, and those of the sentence before."""
    lines = [line.lower().split() for line in paper.sentences]
    own = ([*words, *map(" ".join, pairwise(["", *words]))] for words in lines)
    headings = ([f"h {word.lower()}" for word in heading] for heading in titles(paper))
    before = ([f"b {word}" for word in words] for words in [[], *lines[:-1]])
    parts = zip((own, headings, before), (1, 0.4, 0.4), strict=True)
    return sum(weight * _hashed.transform(part) for part, weight in parts)


def train_lexical(papers: Sequence[sparse.csr_matrix], classes: Sequence[np.ndarray]) -> np.ndarray:
    """A weight for each term, and last the bias."""
    labels = np.concatenate(classes) > 0
    if labels.all() or not labels.any():
        return np.zeros(TERMS + 1, np.float32)
    model = LogisticRegression(C=2, solver="liblinear", dual=True, random_state=0)
    model.fit(sparse.vstack(papers), labels)
    return np.append(model.coef_, model.intercept_).astype(np.float32)


def log_odds(weights: np.ndarray, paper: sparse.csr_matrix) -> np.ndarray:
    return paper @ weights[:-1] + weights[-1]
