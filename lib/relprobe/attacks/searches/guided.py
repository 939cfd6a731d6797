"""Our own white-box search, built for successes per minute."""

from collections import Counter

import numpy as np

from relprobe.attacks.problem import Answer, Asking, Estimate, Problem, Score, first_similar
from relprobe.data.example import Example


def guided(problem: Problem) -> Asking[Example]:
    raise NotImplementedError
