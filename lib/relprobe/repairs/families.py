"""The families of failures: each sentence's frozen variants, and which of them break a model."""

import zlib
from collections.abc import Sequence

import numpy as np
import pandas as pd

from relprobe.attacks import english
from relprobe.attacks.behaviour import built_in
from relprobe.attacks.marks import read_marks
from relprobe.attacks.meaning import sentence_encoder
from relprobe.attacks.problem import Goal
from relprobe.attacks.rules import allowed_edits
from relprobe.attacks.settings import Attack
from relprobe.data.dataset import Dataset
from relprobe.data.example import Example, normalise
from relprobe.data.variants import with_other_names
from relprobe.models.victim import Victim
from relprobe.progress import bar

TESTS = {
    "names": ["unseen names"],
    "distractors": ["neutral clause", "neutral sentence", "other entities"],
    "spelling": ["typo", "capitals", "punctuation"],
}
"""The behavioural tests of each family but `synonyms`."""
HELD_OUT = "spelling"
"""No repair trains on this family, and it has no say in any choice."""
COUNTED = ["synonyms", "names", "distractors"]
FAMILIES = [*COUNTED, HELD_OUT]
CLEAR = 0.5
"""A right answer in 8 bits is believed if it leads by this many logits."""
BLOCK = 4000
"""Variants in one call to the model. It bounds memory."""
Frozen = dict[str, list[list[Example]]]
"""For each family, the variants of each sentence."""


def reserved(word: str) -> bool:
    """Half of all words, in all their forms, only test: no repair learns them as substitutes."""
    return zlib.crc32(min(english.roots(normalise(word))).encode(errors="replace")) % 2 == 0


def frozen_variants(
    sentences: Sequence[Example], data: Dataset, rules: Attack, most: int = 8
) -> Frozen:
    """Every valid edit with a reserved synonym, and up to `most` variants from each test.

    They depend on no model. Names come from `data.test`, and occur in no other split of it.
    """
    found, marks = {"synonyms": _synonyms(sentences, rules)}, read_marks(rules.marks)
    for family, names in TESTS.items():
        tests = [built_in(name, data.labels, data, rules) for name in names]
        found[family] = []
        for sentence in bar(sentences, f"Varying {family}"):
            seed = [rules.seed, zlib.crc32(sentence.text.encode(errors="replace"))]
            random, variants = np.random.default_rng(seed), []
            for test in tests:
                drawn = dict.fromkeys(test(sentence, random) for _ in range(2 * most))
                variants += [v for v in drawn if isinstance(v, Example) and v != sentence][:most]
            found[family].append([v for v in variants if not marks.rejects(sentence, v)])
    return found


def _synonyms(sentences: Sequence[Example], rules: Attack) -> list[list[Example]]:
    edited = [
        [sentence.swap(i, word) for i, word in allowed.fits if reserved(word)]
        for sentence, allowed in zip(sentences, allowed_edits(sentences, rules), strict=True)
    ]
    if not rules.similarity:
        return edited
    asked = [s for one, some in zip(sentences, edited, strict=True) if some for s in (one, *some)]
    vector = dict(zip(asked, sentence_encoder(rules.sentence_encoder)(asked), strict=True))
    return [
        [variant for variant in some if vector[variant] @ vector[one] >= rules.similarity]
        for one, some in zip(sentences, edited, strict=True)
    ]


def outcomes(
    model: Victim, sentences: Sequence[Example], variants: Frozen, rules: Attack
) -> pd.DataFrame:
    """A row for each sentence: whether the model is `right`, whether it is with the `names
    swapped` for any other sentence's, whether each family breaks a right answer, and whether it
    `survives`: it is right, and none does.

    The model meets every variant, so this is an exhaustive attack on it.
    """
    gold = [sentence.label for sentence in sentences]
    swapped = model.classify(with_other_names(sentences, rules.seed))
    table = pd.DataFrame({"right": np.equal(model.classify(sentences), gold)})
    table["names swapped"] = np.equal(swapped, gold)
    for family, some in variants.items():
        asked = [some[i] if right else [] for i, right in enumerate(table.right)]
        wrong = _wrong(model, [variant for own in asked for variant in own], rules.screening)
        table[family] = [not wrong.isdisjoint(own) for own in asked]
    table["survives"] = table.right & ~table[list(variants)].any(axis=1)
    return table


def _wrong(model: Victim, variants: list[Example], screening: bool) -> set[Example]:
    """Those that get another label than their own. Full precision decides every doubtful one."""
    found = set()
    for start in bar(range(0, len(variants), BLOCK), "Trying variants"):
        asked = variants[start : start + BLOCK]
        if screening and model.screens:
            answers = zip(asked, model.screen(asked), strict=True)
            goals = {label: Goal(model.index(label), False) for label in {v.label for v in asked}}
            asked = [v for v, row in answers if goals[v.label].answer(v, row).margin > -CLEAR]
        found |= {v for v, y in zip(asked, model.classify(asked), strict=True) if y != v.label}
    return found
