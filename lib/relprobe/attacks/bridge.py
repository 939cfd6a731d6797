"""OpenAttack's attackers as searches of our engine.

The attacker is shown only the editable words, so it cannot touch an entity, and each of its
strings is mapped back onto the sentence. It runs in a greenlet, which turns its blocking calls
into requests: it is batched across sentences, cached and budgeted like any other search.
"""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.machinery import FileFinder
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np
from greenlet import getcurrent, greenlet
from numpy.random import mtrand

from relprobe.attacks.english import in_case_of
from relprobe.attacks.problem import Asking, Problem, Score
from relprobe.data.example import Example
from relprobe.errors import RelprobeError
from relprobe.models.encoding import UNKNOWN


@cache
def open_attack() -> Any:
    """Import OpenAttack, lending it the loading methods that Python 3.12 and 3.15 removed."""

    def find_loader(_: FileFinder, name: str) -> list[SimpleNamespace]:
        load = partial(importlib.import_module, f"OpenAttack.data.{name}")
        return [SimpleNamespace(load_module=load)]

    try:
        with mock.patch.object(FileFinder, "find_loader", find_loader, create=True):
            return importlib.import_module("OpenAttack")
    except ModuleNotFoundError as error:
        raise RelprobeError(
            f"OpenAttack cannot be imported ({error}). Install relprobe's `openattack` extra."
        ) from error


class Translator:
    """OpenAttack's tokenizer and substitute source for the `shown` positions of one sentence.

    A token's position travels where OpenAttack expects its part of speech.
    """

    def __init__(
        self, example: Example, options: dict[int, list[str]], shown: Sequence[int]
    ) -> None:
        self.example, self.options, self.shown = example, options, shown
        self.TAGS = {open_attack().tags.TAG_English}
        self.text = self.detokenize([example.words[i].lower() for i in shown])

    def tokenize(self, text: str, pos_tagging: bool = True) -> list[Any]:
        tokens = text.split("\0")
        return list(zip(tokens, self.shown, strict=True)) if pos_tagging else tokens

    def detokenize(self, tokens: list[str]) -> str:
        return "\0".join(tokens)

    def __call__(self, word: str, position: int) -> list[tuple[str, float]]:
        return [(new.lower(), 1.0) for new in self.options.get(position, [])]

    def sentence(self, text: str) -> Example:
        """The sentence that this text stands for. Entities stay, even if they were shown."""
        edited, context = self.example, set(self.example.context)
        for token, i in self.tokenize(text):
            if i in context and token != self.example.words[i].lower():
                edited = edited.swap(i, in_case_of(self.example.words[i], token))
        return edited


def run_attacker(
    attacker: Any,
    words: Translator,
    goal: Any,
    probabilities: Callable[[list[Example]], np.ndarray],
) -> Example:
    """The attacker's adversarial sentence, or the original if it found none."""

    class Victim:
        def get_prob(self, texts: list[str]) -> np.ndarray:
            return probabilities([words.sentence(text) for text in texts])

        def get_pred(self, texts: list[str]) -> np.ndarray:
            return self.get_prob(texts).argmax(1)

    goal = open_attack().goal.ClassifierGoal(goal.label, goal.targeted)
    return words.sentence(attacker.attack(Victim(), words.text, goal) or words.text)


@dataclass(frozen=True)
class OpenAttackSearch:
    """The attacker `name`. The cap on edits and similarity are checked on its result."""

    name: str

    def __call__(self, problem: Problem) -> Asking[Example]:
        words = Translator(problem.start.sentence, problem.options, list(problem.options))
        settings: dict[str, Any] = {"substitute": words, "filter_words": []}
        if self.name == "DeepWordBug":
            settings = {"power": min(5, problem.max_edits)}
        if self.name in ("PWWS", "DeepWordBug"):
            settings["token_unk"] = UNKNOWN
        attacker = getattr(open_attack().attackers, f"{self.name}Attacker")(
            tokenizer=words, **settings
        )

        def ask(sentences: list[Example]) -> np.ndarray:
            engine: Any = getcurrent().parent
            return np.stack([answer.probabilities for answer in engine.switch(Score(sentences))])

        worker = greenlet(lambda _: run_attacker(attacker, words, problem.goal, ask))
        reply = None
        while True:
            # OpenAttack draws from numpy's global generator: lend it this sentence's own.
            outer, state = mtrand.get_bit_generator(), np.random.get_state(legacy=False)
            mtrand.set_bit_generator(problem.random.bit_generator)
            try:
                result = worker.switch(reply)
            finally:
                mtrand.set_bit_generator(outer)
                np.random.set_state(state)  # changing generators forgets a spare normal draw
            if worker.dead:
                return result
            reply = yield result
