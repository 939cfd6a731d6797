"""The replica's triple stage: generate candidates, and classify each as a unit or as none.

Each candidate costs one pass of the encoder.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import chain, combinations, compress, cycle, islice, permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from relprobe.attacks.meaning import perplexity
from relprobe.contributions.extraction import Finding
from relprobe.contributions.links import (
    CLASSES,
    DIRECT,
    EXCLUSIVE,
    HAS,
    ROOT,
    UNIT,
    AlignedSentence,
    Link,
    align,
    to_triple,
)
from relprobe.contributions.paper import Annotated, Paper, Phrase
from relprobe.contributions.settings import Replica
from relprobe.data.example import Example
from relprobe.models.model import Model
from relprobe.models.networks import RelationNetwork
from relprobe.training.loop import fit, keep_last, untrained
from relprobe.training.losses import Instance, classification_loss
from relprobe.training.samplers import at_most, fixed_ratio

PROBLEM, CODE = -3, -4
"""The predicates of a candidate that calls its object the research problem, or the code."""
SEPARATOR = "#"
"""Stands between the parts of a classifier's input."""
MOST_WORDS = 100
"""The most words of a sentence that a classifier reads."""
MOST_PHRASES = 33
"""The corpus's most in one sentence. Later ones form no candidates, which grow as the cube."""
SHORT = 2
"""Only a sentence of at most this many phrases has `PROBLEM` and `CODE` candidates. Such
sentences hold 98% of those triples in the corpus's training papers."""

_DIRECT_UNITS = {PROBLEM: "research-problem", CODE: "code"}
_DIRECT_PREDICATES = {unit: predicate for predicate, unit in _DIRECT_UNITS.items()}
_OTHER_CLASSES = [i for i, unit in enumerate(CLASSES) if i and unit not in DIRECT]
_SURELY_NONE = 0.8  # a candidate that is this likely none in 8 bits is not classified again
_MARKS = "@#$"  # around the subject, the predicate and the object


def ordered_candidates(count: int) -> list[Link]:
    """The candidate triples of a sentence with `count` phrases, each in the sentence's order."""
    inside = [Link(*three) for three in combinations(range(count), 3)]
    under_unit = [Link(UNIT, *two) for two in combinations([HAS, *range(count)], 2)]
    direct = [Link(UNIT, predicate, i) for predicate in (PROBLEM, CODE) for i in range(count)]
    return inside + under_unit + (direct if count <= SHORT else [])


_remembered = cache(ordered_candidates)


def ranked_candidates(
    sentences: Sequence[Sequence[str]], score: Callable[[Sequence[str]], np.ndarray]
) -> list[list[Link]]:
    """As `ordered_candidates` for each sentence's phrases, but any three in their best order.

    `score` gives each text's perplexity, and the lowest wins.
    """
    links = [ordered_candidates(len(phrases)) for phrases in sentences]
    places = [(i, k) for i, row in enumerate(links) for k, link in enumerate(row) if min(link) >= 0]
    orders = [[Link(*order) for order in permutations(links[i][k])] for i, k in places]
    texts = [
        " ".join(sentences[i][place] for place in order)
        for (i, _), six in zip(places, orders, strict=True)
        for order in six
    ]
    scores = np.reshape(score(texts) if texts else [], (-1, 6))
    for (i, k), six, row in zip(places, orders, scores, strict=True):
        links[i][k] = six[row.argmin()]
    return links


def candidates(sentences: Iterable[Sequence[Phrase]], settings: Replica) -> list[list[Link]]:
    """For each sentence's phrases, the candidates of the generator that `settings` names."""
    texts = [[phrase.text for phrase in phrases[:MOST_PHRASES]] for phrases in sentences]
    if settings.generator == "combination":
        return [ordered_candidates(len(row)) for row in texts]

    def score(lines: Sequence[str]) -> np.ndarray:
        examples = [Example(tuple(line.split())) for line in lines]
        return perplexity(examples, str(settings.language_model))

    return ranked_candidates(texts, score)


def random_replacement(link: Link, count: int, random: np.random.Generator) -> Link:
    """A negative (RR): the link with one of its phrases replaced by another of the sentence."""
    others = [i for i in range(count) if i not in link]
    slot = random.choice([k for k, place in enumerate(link) if place >= 0])
    new = int(random.choice(others)) if others else link[slot]
    return Link._make((*link[:slot], new, *link[slot + 1 :]))


def random_selection(link: Link, count: int, random: np.random.Generator) -> Link:
    """A negative (RS): any candidate of the sentence."""
    candidates = _remembered(count)
    return candidates[random.integers(len(candidates))]


def candidate_input(paper: Paper, phrases: Sequence[Phrase], link: Link, marked: bool) -> Example:
    """`sentence # subject # predicate # object`, or the sentence with the three marked in it."""
    sentence, direct = paper.sentence(phrases[0].sentence), _DIRECT_UNITS.get(link.predicate)
    unwritten = (ROOT, DIRECT[direct], "") if direct else ("unit", "has", "")
    texts = [phrases[i].text if i >= 0 else word for i, word in zip(link, unwritten, strict=True)]
    if not marked:
        triple = "".join(f" {SEPARATOR} {text}" for text in texts)
        return Example((*sentence.split()[:MOST_WORDS], *triple.split()))
    parts = list(zip(link, _MARKS, texts, strict=True))
    places = [(place, mark) for i, mark, _ in parts if i >= 0 for place in phrases[i][1:3]]
    for place, mark in sorted(places, reverse=True):
        sentence = f"{sentence[:place]} {mark} {sentence[place:]}"
    before = "".join(f"{mark} {text} {mark} " for i, mark, text in parts if i < 0)
    return Example(tuple(f"{before}{sentence}".split()[:MOST_WORDS]))


class Candidate(NamedTuple):
    """A candidate to learn from. It is a positive if it is among `sentence.links`."""

    paper: Paper
    sentence: AlignedSentence
    link: Link


def positives(papers: Sequence[Annotated], most: int | None, seed: int) -> list[Candidate]:
    """The gold triples that have a candidate's form, or a seeded draw of at most `most` of them.

    Research problems and code are a tenth of a draw each, with repeats if need be. They are rare
    among triples but a quarter of all units, and a uniform draw leaves too few to learn from.
    """
    groups: dict[str | None, list[Candidate]] = {unit: [] for unit in (*DIRECT, None)}
    for annotated in papers:
        for aligned in align(annotated):
            sentence = aligned._replace(links=_gold_candidates(aligned))
            group = groups[sentence.unit if sentence.unit in DIRECT else None]
            group += [Candidate(annotated.paper, sentence, link) for link in sentence.links]
    if most is None:
        return [positive for group in groups.values() for positive in group]
    others = at_most(groups[None], most - 2 * (most // 10), seed)
    share = min(most // 10, len(others) // 8)
    repeated = (islice(cycle(at_most(groups[unit], share, seed)), share) for unit in DIRECT)
    return [*chain(*repeated), *others]


def _gold_candidates(sentence: AlignedSentence) -> list[Link]:
    if predicate := _DIRECT_PREDICATES.get(str(sentence.unit)):
        links = sentence.links if len(sentence.phrases) <= SHORT else []
        return [Link(UNIT, predicate, o) for s, p, o in links if (s, p) == (UNIT, HAS)]
    return [
        link
        for link in sentence.links
        if min(link) >= 0 or link.subject == UNIT and link.predicate >= HAS
    ]


def direct_negatives(papers: Sequence[Annotated], unit: str) -> list[Candidate]:
    """The candidates for `unit`, research problem or code, in the sentences of other units.

    Such a triple's own sentence mostly has one phrase, so RR and RS find no negative like it.
    """
    return [
        Candidate(annotated.paper, sentence, link)
        for annotated in papers
        for sentence in align(annotated)
        if sentence.unit != unit and len(sentence.phrases) <= SHORT
        for link in ordered_candidates(len(sentence.phrases))
        if _DIRECT_UNITS.get(link.predicate) == unit
    ]


def train_triples(
    papers: Sequence[Annotated], settings: Replica, checkpoint: Path | None = None
) -> Model:
    """A classifier from a candidate to its unit or to none. Each epoch draws new negatives."""
    model = untrained(partial(RelationNetwork, head="cls", labels=len(CLASSES)), CLASSES, settings)
    gold = positives(papers, settings.most_triples, settings.seed)
    kinds = [random_replacement] * settings.replaced + [random_selection] * settings.selected
    pools = {unit: direct_negatives(papers, unit) for unit in DIRECT}

    def instance(paper: Paper, sentence: AlignedSentence, link: Link) -> Instance:
        example = candidate_input(paper, sentence.phrases, link, settings.marked)
        label = str(sentence.unit) if link in sentence.links else CLASSES[0]
        return Instance(model.encode(example), CLASSES.index(label))

    def negatives(random: np.random.Generator, _: int) -> list[Instance]:
        instances = []
        for paper, sentence, link in gold:
            for kind in kinds:
                draws = (kind(link, len(sentence.phrases), random) for _ in range(5))
                if wrong := next((d for d in draws if d not in sentence.links), None):
                    instances.append(instance(paper, sentence, wrong))
            if pool := pools.get(str(sentence.unit)):
                drawn = random.integers(len(pool), size=(len(kinds) + 1) // 2)
                instances += [instance(*pool[i]) for i in drawn]
        return instances

    sampler = fixed_ratio([instance(*p) for p in gold], negatives, len(kinds), settings.batch_size)
    fit(model.network, classification_loss(model.network), sampler, keep_last, settings, checkpoint)
    return model


def find_triples(
    model: Model, paper: Paper, phrases: Mapping[int, Sequence[Phrase]], settings: Replica
) -> list[Finding]:
    """The candidates that are likelier right than not. `phrases` is by sentence number."""
    offered = zip(phrases, candidates(phrases.values(), settings), strict=True)
    links = [(n, link) for n, row in offered for link in row]
    examples = [candidate_input(paper, phrases[n], link, settings.marked) for n, link in links]
    if model.screens and examples:
        kept = model.screen(examples)[:, 0] < _SURELY_NONE
        links, examples = list(compress(links, kept)), list(compress(examples, kept))
    accepted = [
        (n, link, probs)
        for (n, link), probs in zip(links, model.probabilities(examples), strict=True)
        if probs[0] < 0.5
    ]
    if settings.merge_units:
        _merge_units([probs for _, link, probs in accepted if link.predicate not in _DIRECT_UNITS])
    findings = []
    for n, link, probs in accepted:
        if unit := _DIRECT_UNITS.get(link.predicate):
            confidence = 1 - probs[0]
        else:
            best = max(_OTHER_CLASSES, key=probs.__getitem__)
            unit, confidence = CLASSES[best], probs[best]
        triple = to_triple(unit, *(phrases[n][i].text if i >= 0 else i for i in link))
        findings.append(Finding(unit, triple, (n,), float(confidence)))
    return findings


def _merge_units(rows: Sequence[np.ndarray]) -> None:
    """In place, give each exclusive pair's probability to the unit that has more over all rows."""
    for pair in EXCLUSIVE:
        loser, winner = sorted(map(CLASSES.index, pair), key=lambda i: sum(row[i] for row in rows))
        for row in rows:
            row[winner], row[loser] = row[winner] + row[loser], 0
