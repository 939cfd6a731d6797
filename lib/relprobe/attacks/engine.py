"""Searches ask, one engine answers: it pools their requests, and owns the budget and the cache."""

import zlib
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from relprobe.attacks.attempt import Attempt, Outcome
from relprobe.attacks.gradients import can_preview, estimate, preview
from relprobe.attacks.marks import Marks
from relprobe.attacks.meaning import sentence_encoder
from relprobe.attacks.problem import (
    Answer,
    Estimate,
    Goal,
    OverBudget,
    Preview,
    Score,
    Similar,
)
from relprobe.attacks.settings import Attack
from relprobe.data.example import Example
from relprobe.data.limits import check_probed
from relprobe.models.model import Model, white_box
from relprobe.models.victim import Victim
from relprobe.progress import bar

POOL = 8192
"""Words in all the sentences that are under attack at once. It bounds memory."""
DOUBTFUL = -0.1, 0.5
"""A rough answer with a margin between these is asked again at full precision. So is the
sentence that a search ends on."""


@dataclass
class Case:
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


Queue = list[tuple[Case, Any]]
"""The cases that wait for one kind of work, and what each of them asks."""
Service = Callable[[Any, Queue], Sequence[Any]]
type Queuing[T] = Generator[tuple[Service, Any], Any, T]


class Work(NamedTuple):
    """Asks for `service`'s answer to `question`, for which sentences wait together. No query."""

    service: Service
    question: Any


def generator(seed: int, sentence: Example) -> np.random.Generator:
    """A generator that depends only on the seed and the sentence."""
    return np.random.default_rng([seed, zlib.crc32(sentence.text.encode(errors="replace"))])


@dataclass(frozen=True)
class Engine(ABC):
    """Runs `attempt` on many sentences at once. An attack and a behavioural test each have one."""

    victim: Victim
    name: str
    settings: Attack
    marks: Marks

    @abstractmethod
    def attempt(self, case: Case) -> Generator[Any, Any, Attempt]:
        """Yield requests about one sentence, and return what came of them."""

    def random(self, case: Case) -> np.random.Generator:
        return generator(self.settings.seed, case.original)

    def record(self, case: Case, last: Answer, outcome: Outcome, **rest: Any) -> Attempt:
        """The attempt that ends on the answer `last`. `rest` are its other fields."""
        start = case.exact[case.original]
        return Attempt(
            original=case.original,
            final=last.sentence,
            attack=self.name,
            outcome=outcome,
            prediction=self.victim.labels[last.probabilities.argmax()],
            queries=case.queries,
            gold_before=float(start.probabilities[self.victim.index(case.original.label)]),
            gold_after=float(last.probabilities[self.victim.index(last.sentence.label)]),
            confidence=float(last.probabilities.max()),
            **rest,
        )

    def run(self, examples: Sequence[Example]) -> list[Attempt]:
        """An attempt per sentence, in order."""
        with bar(None, f"Attacking with {self.name}", len(examples)) as progress:
            done = dict(self._finishing(examples, progress))
        return [done[i] for i in range(len(examples))]

    def _finishing(
        self, examples: Iterable[Example], progress: Any
    ) -> Iterator[tuple[int, Attempt]]:
        """Each sentence's index and attempt, as they finish.

        Only the longest queue is served. The others grow meanwhile, so batches stay full.
        """
        waiting, room, queries = enumerate(map(self._open, examples)), POOL, 0
        running: dict[int, tuple[Case, Queuing[Attempt]]] = {}
        queues: defaultdict[Service, dict[int, Any]] = defaultdict(dict)
        replies: dict[int, Any] = {}
        while True:
            for i, reply in replies.items():
                case, steps = running[i]
                try:
                    service, asked = steps.send(reply)
                    queues[service][i] = case, asked
                except StopIteration as done:
                    del running[i]
                    room += len(case.original.words)
                    queries += case.queries
                    progress.update()
                    yield i, done.value
            asked_so_far = queries + sum(case.queries for case, _ in running.values())
            progress.set_postfix_str(f"{asked_so_far:,} queries", refresh=False)
            progress.update(0)
            replies = {}
            while room > 0 and (following := next(waiting, None)):
                i, case = following
                running[i], replies[i] = (case, self._work(case)), None
                room -= len(case.original.words)
            if not running:
                return
            if not replies:
                service = max(queues, key=lambda service: len(queues[service]))
                queue = queues.pop(service)
                replies = dict(zip(queue, service(self, list(queue.values())), strict=True))

    def _open(self, example: Example) -> Case:
        check_probed(example)
        gold, target = self.victim.index(example.label), self.settings.target
        targeted = target is not None
        return Case(example, Goal(self.victim.index(target or "") if targeted else gold, targeted))

    def _work(self, case: Case) -> Queuing[Attempt]:
        steps = self.attempt(case)
        reply: Any = None
        while True:
            try:
                request = steps.send(reply)
                while not self._charge(case, request):
                    request = steps.throw(OverBudget())
            except StopIteration as done:
                return done.value
            if isinstance(request, Score):
                reply = yield from self._score(case, request)
            elif isinstance(request, Similar):
                reply = not self.marks.rejects(case.original, request.sentence) and (
                    not self.settings.similarity or (yield Engine._near, request)
                )
            elif isinstance(request, Work):
                reply = yield request
            elif self._declines(request):
                reply = None
            else:
                service = Engine._preview if isinstance(request, Preview) else Engine._estimate
                reply = yield service, request

    def _charge(self, case: Case, request: Score | Estimate | Similar | Work) -> bool:
        cost = len(case.unseen(request.sentences)) if isinstance(request, Score) else 0
        cost += isinstance(request, Estimate) and not self._declines(request)
        if case.queries + cost > self.settings.budget:
            return False
        case.queries += cost
        return True

    def _declines(self, request: Estimate) -> bool:
        return isinstance(request, Preview) and not can_preview(self._model)

    @property
    def _model(self) -> Model:
        return white_box(self.victim, f"The attack {self.name}")

    @property
    def _screens(self) -> bool:
        return self.settings.screening and self.victim.screens

    def _score(self, case: Case, request: Score) -> Queuing[list[Answer]]:
        wanted = [s for s in dict.fromkeys(request.sentences) if s not in case.exact]
        if request.rough and self._screens:
            if new := [s for s in wanted if s not in case.rough]:
                case.rough.update(zip(new, (yield Engine._rough, new), strict=True))
            low, high = DOUBTFUL
            wanted = [s for s in wanted if low < case.rough[s].margin < high]
        if wanted:
            case.exact.update(zip(wanted, (yield Engine._exact, wanted), strict=True))
        return [case.exact.get(s) or case.rough[s] for s in request.sentences]

    def _rough(self, queue: Queue) -> list[list[Answer]]:
        return _answers(self.victim.screen, queue)

    def _exact(self, queue: Queue) -> list[list[Answer]]:
        return _answers(self.victim.probabilities, queue)

    def _estimate(self, queue: Queue) -> list[Any]:
        return self._guess(estimate, queue)

    def _preview(self, queue: Queue) -> list[Any]:
        return self._guess(partial(preview, rough=self._screens), queue)

    def _guess(self, how: Callable[..., Any], queue: Queue) -> list[Any]:
        return how(self._model, [asked for _, asked in queue], [case.goal for case, _ in queue])

    def _near(self, queue: Queue) -> list[bool]:
        new = [
            (case, sentence)
            for case, request in queue
            for sentence in (case.original, request.sentence)
            if request.sentence != case.original and sentence not in case.vectors
        ]
        vectors = sentence_encoder(self.settings.sentence_encoder)([s for _, s in new])
        for (case, sentence), vector in zip(new, vectors, strict=True):
            case.vectors[sentence] = vector
        least = self.settings.similarity
        return [case.similarity(request.sentence) >= least for case, request in queue]


def _answers(ask: Callable[[list[Example]], np.ndarray], queue: Queue) -> list[list[Answer]]:
    rows = iter(ask([sentence for _, sentences in queue for sentence in sentences]))
    return [[case.goal.answer(s, next(rows)) for s in sentences] for case, sentences in queue]
