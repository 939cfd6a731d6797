"""Behavioural tests (Ribeiro et al. 2020): changes whose right answer is known by construction.

A test is a function of a sentence and a random generator. It gives a variant, a list of variants,
or None where it does not apply. Each variant carries the label that it ought to get.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from relprobe.attacks import english
from relprobe.attacks.attempt import Attempt, Outcome
from relprobe.attacks.constraints import protected_positions
from relprobe.attacks.engine import Case, Engine
from relprobe.attacks.marks import read_marks
from relprobe.attacks.problem import OverBudget, Score
from relprobe.attacks.settings import TESTS, Attack
from relprobe.data.dataset import Dataset
from relprobe.data.example import Example, normalise
from relprobe.data.text import Sentences, as_examples, parse
from relprobe.data.variants import names, renamed, without_context
from relprobe.errors import RelprobeError
from relprobe.markup import Results
from relprobe.models.encoding import UNKNOWN
from relprobe.models.victim import Victim
from relprobe.plugins import name_of, resolve

Random = np.random.Generator
Variants = Callable[[Example, Random], Example | Iterable[Example] | None]
DIAGNOSTICS = ("masked names", "blank context")
"""These leave no right answer. They show what the model reads, and never count as failures."""
STOPS = (".", "!", "?")
CLAUSES = [
    "according to the records",
    "as far as is known",
    "as one source puts it",
    "as was noted above",
    "as the report says",
    "as is well documented",
]
NEUTRAL = [
    "No further details are given.",
    "This is mentioned in several sources.",
    "The next section says more about it.",
    "That much is on record.",
    "Other accounts say the same.",
    "The point comes up again later.",
]
OTHERS = [
    "Ilse Maravent was born in Corvale.",
    "Tobin Askerly married Wenna Dorlac in 1974.",
    "Halvern Mills was founded by Edda Prowl.",
    "The Orsk Water flows into Lake Tenmar.",
    "Pavel Onderby directed the film Salt Harbour.",
    "Rhea Calloran is the daughter of Milo Calloran.",
    "Dunmarrow Press is owned by the Velt Group.",
    "Nils Averoy plays for Kestwick United.",
    "The smoke was caused by a faulty heater.",
    "Brannock Cable has its headquarters in Eastmere.",
]
"""Model-written sentences that state a relation between other, invented entities."""
SYMMETRIC = """spouse, sibling, said to be the same as, spouse_of, per:spouse, per:siblings,
    per:other_family"""
INVERSES = {
    **{label.strip(): label.strip() for label in SYMMETRIC.split(",")},
    "follows": "followed by",
    "followed by": "follows",
    "father": "child",
    "mother": "child",
    "part of": "has part",
    "participant": "participant of",
    "participating team": "participant of",
    "tributary": "mouth of the watercourse",
    "subsidiary": "owned by",
    "contains administrative territorial entity": (
        "located in the administrative territorial entity"
    ),
    "per:children": "per:parents",
    "per:parents": "per:children",
    "org:parents": "org:subsidiaries",
    "org:subsidiaries": "org:parents",
    "org:members": "org:member_of",
    "child_of": "no_relation",
    "acquired_by": "no_relation",
}
"""The label that holds once head and tail change places, where there is exactly one."""


def neutral_clause(sentence: Example, random: Random) -> Example:
    """End the sentence with a clause that adds no fact."""
    end = len(sentence.words) - _ends_in_stop(sentence)
    clause = (",", *CLAUSES[random.integers(len(CLAUSES))].split())
    return replace(sentence, words=(*sentence.words[:end], *clause, *sentence.words[end:]))


def followed_by(texts: Sequence[str], sentence: Example, random: Random) -> Example:
    """Put one of the texts after the sentence."""
    stop = () if set(sentence.words[-2:]) & set(STOPS) else (".",)
    added = parse(texts[int(random.integers(len(texts)))]).words
    return replace(sentence, words=(*sentence.words, *stop, *added))


def other_entities(sentence: Example, random: Random) -> Example | None:
    """Add a sentence about other entities. Without marked ones, it could change the label."""
    return followed_by(OTHERS, sentence, random) if sentence.spans else None


def typo(sentence: Example, random: Random, protected: Sequence[str] = ()) -> Example | None:
    """Transpose two inner letters of one word, so that they spell no other word."""
    plain = english.uncapitalised(sentence.words, sentence.context)
    free = set(sentence.context) - protected_positions(sentence, protected)
    slips = [
        (i, word[:k] + word[k + 1] + word[k] + word[k + 2 :])
        for i, word in enumerate(sentence.words)
        if i in free and len(word) >= 5 and word.isalpha() and plain[i].islower()
        for k in range(1, len(word) - 2)
    ]
    slips = [(i, new) for i, new in slips if new != sentence.words[i] and not english.is_word(new)]
    return sentence.swap(*slips[random.integers(len(slips))]) if slips else None


def capitals(sentence: Example, random: Random) -> Example:
    """Write all but the entities in capitals."""
    context = set(sentence.context)
    words = (word.upper() if i in context else word for i, word in enumerate(sentence.words))
    return replace(sentence, words=tuple(words))


def punctuation(sentence: Example, random: Random) -> Example | None:
    """Drop the final full stop, or add one where the sentence ends in a word."""
    if _ends_in_stop(sentence) and sentence.words[-1] == "." and len(sentence.words) > 1:
        return replace(sentence, words=sentence.words[:-1])
    return replace(sentence, words=(*sentence.words, ".")) if sentence.words[-1].isalnum() else None


def masked_names(sentence: Example, random: Random) -> Example | None:
    """Put the unknown word in place of each entity."""
    return renamed(sentence, [(UNKNOWN,)] * 2) if sentence.spans else None


def blank_context(sentence: Example, random: Random) -> Example | None:
    """Keep only the entities."""
    return without_context(sentence) if sentence.spans else None


def exchange(inverses: Mapping[str, str], sentence: Example, random: Random) -> Example | None:
    """Let head and tail change places, and expect the inverse label."""
    known = sentence.spans and sentence.label in inverses
    return replace(sentence.exchanged(), label=inverses[sentence.label]) if known else None


def inverses_of(labels: Sequence[str], own: Mapping[str, str]) -> dict[str, str]:
    """The known inverses among these labels.

    Where every other label names its direction, as in SemEval-2010, the one without is its own.
    """
    if unknown := sorted({*own, *own.values()} - set(labels)):
        raise RelprobeError(f"attack.inverses names {unknown[0]!r}, which is not a label.")
    turned = {label: re.sub(r"\(e([12]), ?e([12])\)$", r"(e\2,e\1)", label) for label in labels}
    directed = {label: inverse for label, inverse in turned.items() if inverse != label}
    all_but_one = directed and len(directed) == len(labels) - 1
    found = INVERSES | (turned if all_but_one else directed) | dict(own)
    return {label: found[label] for label in labels if found.get(label) in labels}


class OtherNames:
    """Gives a sentence the names of a donor sentence with the same relation and entity types.

    Only proper names change. Both come from one donor, so that they suit each other.
    """

    def __init__(self, donors: Iterable[Example]) -> None:
        self.donors: dict[Hashable, list[Example]] = defaultdict(list)
        self.holders: dict[tuple[Hashable, str], list[int]] = defaultdict(list)
        for donor in donors:
            kind = self._kind(donor)
            for name in compress(names(donor), _proper(donor)):
                for word in _content(name):
                    self.holders[kind, word].append(len(self.donors[kind]))
            self.donors[kind].append(donor)

    def __call__(self, sentence: Example, random: Random) -> Example | None:
        kind, proper = self._kind(sentence), _proper(sentence)
        used, donors = set(map(normalise, sentence.words)), self.donors.get(kind, [])
        clashing = {i for word in used for i in self.holders.get((kind, word), ())}
        if not any(proper) or len(clashing) == len(donors):
            return None
        chosen = int(random.integers(len(donors) - len(clashing)))
        for i in sorted(clashing):  # count only the donors that share no word with the sentence
            chosen += i <= chosen
        offer = zip(names(donors[chosen]), names(sentence), proper, strict=True)
        return renamed(sentence, [new if named else kept for new, kept, named in offer])

    def _kind(self, sentence: Example) -> Hashable:
        """What a donor must share. A name that takes "the" is replaced by one that does."""
        articles = [i > 0 and normalise(sentence.words[i - 1]) == "the" for i, _ in sentence.spans]
        return sentence.label, sentence.head_type, sentence.tail_type, *_proper(sentence), *articles


def _proper(sentence: Example) -> list[bool]:
    """For head and tail, whether it is a proper name that the sentence does not repeat."""
    context = {normalise(sentence.words[i]) for i in sentence.context}
    return [
        english.is_proper(name, opens=start == 0) and not _content(name) <= context
        for name, (start, _) in zip(names(sentence), sentence.spans, strict=True)
    ]


def _content(name: Sequence[str]) -> set[str]:
    return {normalise(word) for word in name if word.isalnum()} - english.STOP_WORDS


def _ends_in_stop(sentence: Example) -> bool:
    return sentence.words[-1] in STOPS and len(sentence.words) - 1 in sentence.context


def built_in(name: str, labels: Sequence[str], data: Dataset | None, settings: Attack) -> Variants:
    """The test of this name. The two that replace names draw them from `data`."""
    if name in ("seen names", "unseen names"):
        if data is None:
            raise RelprobeError(
                f"The test {name!r} draws names from a data set: give it as `data`."
            )
        if name == "seen names":
            return OtherNames(data.train)
        seen = {one for example in data.train + data.validation for one in names(example)}
        pairs = ((e, zip(names(e), _proper(e), strict=True)) for e in data.test)
        return OtherNames(e for e, own in pairs if not any(p and n in seen for n, p in own))
    tests: dict[str, Variants] = {
        "neutral clause": neutral_clause,
        "neutral sentence": partial(followed_by, NEUTRAL),
        "other entities": other_entities,
        "exchange": partial(exchange, inverses_of(labels, settings.inverses)),
        "typo": partial(typo, protected=settings.protected),
        "capitals": capitals,
        "punctuation": punctuation,
        "masked names": masked_names,
        "blank context": blank_context,
    }
    if name not in tests:
        raise RelprobeError(f"Unknown test {name!r}. Choose from: {', '.join(TESTS)}.")
    return tests[name]


@dataclass(frozen=True)
class _Tester(Engine):
    """Asks about a sentence's variants, and keeps the first that the model gets wrong."""

    variants: Variants
    counted: bool

    def attempt(self, case: Case) -> Generator[Any, Any, Attempt]:
        [last] = yield Score([case.original])
        right = last.probabilities.argmax() == self.victim.index(case.original.label)
        variants = self._variants(case) if right else []
        outcome: Outcome = "untested" if right else "skipped"
        try:
            answers = yield Score(variants)
        except OverBudget:
            answers, outcome = [], "budget"
        if answers:
            said = [self.victim.labels[answer.probabilities.argmax()] for answer in answers]
            wrong = [a for a, label in zip(answers, said, strict=True) if label != a.sentence.label]
            last = (wrong or answers)[0]
            outcome = "diagnostic" if not self.counted else "success" if wrong else "failure"
        rest = {"editable": (), "candidates": len(variants), "similarity": None}
        return self.record(case, last, outcome, rules="meaning", **rest)

    def _variants(self, case: Case) -> list[Example]:
        original, made = case.original, self.variants(case.original, self.random(case))
        variants = []
        for variant in as_examples([] if made is None else made):
            if len(variant.spans) != len(original.spans) or any(
                not 0 <= start < end <= len(variant.words) for start, end in variant.spans
            ):
                raise RelprobeError(f"The test {self.name} lost an entity in {variant.text!r}.")
            variants.append(replace(variant, label=variant.label or original.label))
        return [v for v in variants if v != original and not self.marks.rejects(original, v)]


def check(
    victim: Victim,
    examples: Sentences,
    test: str | Variants,
    data: Dataset | None = None,
    settings: Attack | None = None,
) -> list[Attempt]:
    """Run a behavioural test on each sentence, and give an `Attempt` for each.

    `test` is a built-in's name, a function or its `file.py:name`. A `success` is a variant that the
    model gets wrong, although it is right on the original. Only the model's labels decide that.
    """
    settings, found = settings or Attack(), resolve(test)
    variants = found if callable(found) else built_in(found, victim.labels, data, settings)
    marks, counted = read_marks(settings.marks), found not in DIAGNOSTICS
    engine = _Tester(victim, name_of(test), settings, marks, variants, counted)
    return Results(engine.run(victim.labelled(as_examples(examples))))
