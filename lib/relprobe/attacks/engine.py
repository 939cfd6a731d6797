"""Searches ask, one engine answers: it pools their requests, and owns the budget and the cache."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from relprobe.attacks.attempt import Attempt, Outcome
from relprobe.attacks.gradients import estimate
from relprobe.attacks.meaning import sentence_encoder
from relprobe.attacks.preview import preview
from relprobe.attacks.problem import (
    Answer,
    Asking,
    Estimate,
    Goal,
    Preview,
    Problem,
    Score,
    Search,
    Similar,
)
from relprobe.attacks.settings import Attack
from relprobe.data.example import Example
from relprobe.data.limits import check_probed
from relprobe.models.model import white_box
from relprobe.models.victim import Victim

POOL = 8192
"""Words in all the sentences that are under attack at once. It bounds memory."""
DOUBTFUL = -0.1, 0.5
"""A rough answer with a margin between these is asked again at full precision. So is the
sentence that a search ends on."""


class OverBudget(Exception):
    """Thrown into a search whose next request would pass its budget."""


@dataclass
class _Case:
    """All that the engine knows about one sentence. No state is shared between cases."""

    original: Example
    goal: Goal
    queries: int = 0
    exact: dict[Example, Answer] = field(default_factory=dict)
    rough: dict[Example, Answer] = field(default_factory=dict)
    vectors: dict[Example, np.ndarray] = field(default_factory=dict)

    def similarity(self, sentence: Example) -> float:
        if sentence == self.original:
            return 1.0
        return float(self.vectors[sentence] @ self.vectors[self.original])

    def unseen(self, sentences: Iterable[Example]) -> set[Example]:
        return {s for s in sentences if s not in self.exact and s not in self.rough}


@dataclass(frozen=True)
class Engine:
    """Runs one search over many sentences, and checks whatever it returns."""

    victim: Victim
    name: str
    search: Search
    options: Callable[[Example], dict[int, list[str]]]
    settings: Attack

    def run(self, examples: Iterable[Example]) -> Iterator[tuple[int, Attempt]]:
        """Each sentence's index and attempt, as they finish."""
        waiting = enumerate(map(self._open, examples))
        running: dict[int, tuple[_Case, Asking[Attempt]]] = {}
        replies: dict[int, Any] = {}
        answers: dict[type, Callable[[list[tuple[_Case, Any]]], Sequence[Any]]] = {
            Score: self._score,
            Estimate: partial(self._guess, estimate),
            Preview: partial(self._guess, preview),
            Similar: self._near,
        }
        while True:
            room = POOL - sum(len(case.original.words) for case, _ in running.values())
            while room > 0 and (following := next(waiting, None)):
                i, case = following
                running[i], room = (case, self._attempt(case)), room - len(case.original.words)
            if not running:
                return
            requests = {}
            for i, (case, steps) in list(running.items()):
                try:
                    request = steps.send(replies.get(i))
                    while not self._charge(case, request):
                        request = steps.throw(OverBudget())
                    requests[i] = case, request
                except StopIteration as done:
                    del running[i]
                    yield i, done.value
            replies = {}
            for kind, answer in answers.items():
                if asked := {i: pair for i, pair in requests.items() if type(pair[1]) is kind}:
                    replies.update(zip(asked, answer(list(asked.values())), strict=True))

    def _open(self, example: Example) -> _Case:
        check_probed(example)
        gold, target = self.victim.index(example.label), self.settings.target
        targeted = target is not None
        return _Case(example, Goal(self.victim.index(target or "") if targeted else gold, targeted))

    def _attempt(self, case: _Case) -> Asking[Attempt]:
        original, gold = case.original, self.victim.index(case.original.label)
        [start] = yield Score([original])
        last, options = start, {}
        outcome: Outcome = "skipped"
        if start.probabilities.argmax() == gold and not start.wins:
            options, outcome = self.options(original), "failure"
        if options:
            cap = math.ceil(self.settings.max_edits * len(original.words))
            seed = [self.settings.seed, zlib.crc32(original.text.encode(errors="replace"))]
            problem = Problem(start, options, cap, case.goal, np.random.default_rng(seed))
            try:
                final = yield from self.search(problem)
                if problem.edits(final) <= cap and (yield Similar(final)):
                    [last] = yield Score([final])
                    outcome = "success" if last.wins else "failure"
            except OverBudget:
                outcome = "budget"
        return Attempt(
            original=original,
            final=last.sentence,
            attack=self.name,
            outcome=outcome,
            prediction=self.victim.labels[last.probabilities.argmax()],
            queries=case.queries,
            editable=tuple(options),
            candidates=sum(map(len, options.values())),
            gold_before=float(start.probabilities[gold]),
            gold_after=float(last.probabilities[gold]),
            confidence=float(last.probabilities.max()),
            similarity=case.similarity(last.sentence) if self.settings.similarity else None,
        )

    def _charge(self, case: _Case, request: Score | Estimate | Similar) -> bool:
        cost = len(case.unseen(request.sentences)) if isinstance(request, Score) else 0
        cost += isinstance(request, Estimate)
        if case.queries + cost > self.settings.budget:
            return False
        case.queries += cost
        return True

    def _score(self, asked: list[tuple[_Case, Any]]) -> list[list[Answer]]:
        low, high = DOUBTFUL
        wanted = [
            (case, sentence, request.rough and self.settings.screening and self.victim.screens)
            for case, request in asked
            for sentence in dict.fromkeys(request.sentences)
            if sentence not in case.exact
        ]
        if new := [(case, s) for case, s, rough in wanted if rough and s not in case.rough]:
            for (case, s), row in zip(new, self.victim.screen([s for _, s in new]), strict=True):
                case.rough[s] = case.goal.judge(s, row)
        if new := [(c, s) for c, s, rough in wanted if not rough or low < c.rough[s].margin < high]:
            rows = self.victim.probabilities([s for _, s in new])
            for (case, s), row in zip(new, rows, strict=True):
                case.exact[s] = case.goal.judge(s, row)
        return [
            [case.exact.get(s) or case.rough[s] for s in request.sentences]
            for case, request in asked
        ]

    def _guess(self, how: Callable[..., Any], asked: list[tuple[_Case, Any]]) -> list[Any]:
        model = white_box(self.victim, f"The attack {self.name}")
        return how(model, [request for _, request in asked], [case.goal for case, _ in asked])

    def _near(self, asked: list[tuple[_Case, Any]]) -> list[bool]:
        if not self.settings.similarity:
            return [True] * len(asked)
        new = [
            (case, sentence)
            for case, request in asked
            for sentence in (case.original, request.sentence)
            if request.sentence != case.original and sentence not in case.vectors
        ]
        vectors = sentence_encoder(self.settings.sentence_encoder)([s for _, s in new])
        for (case, sentence), vector in zip(new, vectors, strict=True):
            case.vectors[sentence] = vector
        least = self.settings.similarity
        return [case.similarity(request.sentence) >= least for case, request in asked]
