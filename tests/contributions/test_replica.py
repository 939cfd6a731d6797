"""The replica's parts, against answers worked out by hand."""

from collections import Counter
from math import comb
from types import SimpleNamespace

import numpy as np
import pytest
from pydantic import ValidationError

from relprobe.contributions import Paper, Triple, replica
from relprobe.contributions.ablations import first_of_each_topic, hold_out, variants
from relprobe.contributions.candidates import (
    CODE,
    PROBLEM,
    candidate_input,
    direct_negatives,
    find_triples,
    ordered_candidates,
    positives,
    random_replacement,
    random_selection,
    ranked_candidates,
)
from relprobe.contributions.corpus import corpus_named
from relprobe.contributions.extraction import assemble
from relprobe.contributions.links import CLASSES, DIRECT, HAS, UNIT, Link, by_sentence, phrase_at
from relprobe.contributions.replica import sentence_inputs
from relprobe.contributions.settings import Replica

PAPER = Paper("t", 0, ("Results", "a b c", "d e", "f"))


@pytest.mark.parametrize(
    ("changes", "text"),
    [
        ({}, "d e # Results # a b c # f"),
        ({"heading": False, "context": 0}, "d e"),
        ({"heading": False, "context": 4, "context_words": 1}, "d e # Results # a # f #"),
    ],
)
def test_what_the_sentence_classifier_sees(changes, text):
    examples = sentence_inputs(PAPER, Replica(**changes), gold=[3])
    assert examples[2].text == text
    assert [e.label for e in examples] == ["other", "other", "contribution", "other"]


@pytest.mark.parametrize(
    ("link", "appended", "marked"),
    [
        (Link(2, 0, 1), "a b c # c # a # b", "# a # $ b $ @ c @"),
        (Link(UNIT, HAS, 1), "a b c # unit # has # b", "@ unit @ # has # a $ b $ c"),
        (
            Link(UNIT, CODE, 1),
            "a b c # Contribution # Code # b",
            "@ Contribution @ # Code # a $ b $ c",
        ),
    ],
)
def test_what_the_triple_classifier_sees(link, appended, marked):
    words = [phrase_at(PAPER, 2, (i, i + 1)) for i in range(3)]
    assert [candidate_input(PAPER, words, link, how).text for how in (False, True)] == [
        appended,
        marked,
    ]


def test_tags_keep_neighbouring_phrases_apart():
    spans = [(0, 2), (2, 3), (4, 7)]
    assert replica.tags_of(spans, 8) == "BIBOBIIO"
    assert replica.spans_of("BIBOBIIO") == replica.spans_of("IIBOIIIO") == spans


@pytest.mark.parametrize(
    ("votes", "texts"), [(1, ["a", "a b", "c"]), (2, ["a b", "c"]), (3, ["c"])]
)
def test_a_phrase_needs_its_votes(monkeypatch, votes, texts):
    monkeypatch.setattr(replica, "_tag", lambda tags, *_: [(2, s) for s in replica.spans_of(tags)])
    found = replica.find_phrases(["BIB", "BIB", "BOB"], PAPER, [2], votes)
    assert [phrase.text for phrase in found] == texts


@pytest.mark.parametrize("count", [0, 1, 2, 3, 12])
def test_combination_offers_as_many_candidates_as_the_chapter_says(count):
    assert len(set(ordered_candidates(count))) == comb(count, 3) + comb(
        count + 1, 2
    ) + 2 * count * (count <= 2)


def test_the_language_model_picks_each_order():
    def perplexity(texts):
        return np.array([text != "cats eat mice" for text in texts])

    none, [best, *under] = ranked_candidates([["one"], ["mice", "cats", "eat"]], perplexity)
    assert (none, best, under) == (ordered_candidates(1), Link(1, 2, 0), ordered_candidates(3)[1:])


def test_negatives_cover_what_their_names_say():
    random, gold = np.random.default_rng(0), Link(UNIT, 0, 1)
    near = {random_replacement(gold, 4, random) for _ in range(100)}
    assert near == {(UNIT, 2, 1), (UNIT, 3, 1), (UNIT, 0, 2), (UNIT, 0, 3)}
    assert {random_selection(gold, 4, random) for _ in range(300)} == set(ordered_candidates(4))


def classified(answers, **changes):
    """The triples of `PAPER` from a classifier with these probabilities by input, else none."""

    def probabilities(examples):
        rows = (answers.get(example.text, {"none": 1}) for example in examples)
        return np.array([[row.get(name, 0.0) for name in CLASSES] for row in rows])

    words = [phrase_at(PAPER, n, (i, i + 1)) for n, i in ((2, 0), (2, 1), (3, 0), (4, 0))]
    model, settings = (
        SimpleNamespace(screens=False, probabilities=probabilities),
        Replica(marked=False, **changes),
    )
    findings = find_triples(model, PAPER, by_sentence([2, 3, 4], words), settings)
    return assemble((), (), findings).contribution.triples


def test_a_problem_or_code_candidate_needs_only_to_be_accepted():
    unsure = {"none": 0.3, "results": 0.4, "research-problem": 0.2, "code": 0.1}
    answers = {
        "d e # Contribution # has research problem # d": unsure,
        "f # Contribution # Code # f": unsure,
        "a b c # unit # a # b": {"none": 0.1, "code": 0.5, "baselines": 0.4},
    }
    assert classified(answers) == {
        "research-problem": (Triple("Contribution", "has research problem", "d"),),
        "code": (Triple("Contribution", "Code", "f"),),
        "baselines": (Triple("Contribution", "has", "Baselines"), Triple("Baselines", "a", "b")),
    }


def test_a_paper_gets_one_unit_of_an_exclusive_pair():
    answers = {
        "d e # unit # has # d": {"model": 0.9, "approach": 0.1},
        "f # unit # has # f": {"model": 0.4, "approach": 0.6},
    }
    model = [("Contribution", "has", "Model"), ("Model", "has", "d"), ("Model", "has", "f")]
    assert classified(answers) == {"model": tuple(model)}
    assert set(classified(answers, merge_units=False)) == {"model", "approach"}


def test_a_perfect_classifier_finds_every_unit_and_every_triple_that_has_a_candidate():
    for annotated in corpus_named("sample").train:
        paper, gold = annotated
        units = {
            candidate_input(paper, sentence.phrases, link, True): sentence.unit
            for _, sentence, link in positives([annotated], None, 0)
        }
        model = SimpleNamespace(
            screens=False,
            probabilities=lambda examples, units=units: np.eye(len(CLASSES))[
                [CLASSES.index(units.get(example, "none")) for example in examples]
            ],
        )
        findings = find_triples(model, paper, by_sentence(gold.sentences, gold.phrases), Replica())
        found = assemble((), (), findings).contribution.triples
        assert found.keys() == gold.triples.keys()
        assert all(set(found[unit]) <= set(gold.triples[unit]) for unit in found)
        roots = {t for row in gold.triples.values() for t in row if t.subject == "Contribution"}
        assert roots <= {triple for row in found.values() for triple in row}


def test_a_code_address_is_a_negative_for_the_research_problem():
    papers = corpus_named("sample").train
    texts = [
        candidate_input(p, s.phrases, link, False).text
        for p, s, link in direct_negatives(papers, "research-problem")
    ]
    assert all("# has research problem #" in text for text in texts)
    objects = {text.rpartition(" # ")[2] for text in texts}
    gold = {unit: {t.object for _, c in papers for t in c.triples.get(unit, ())} for unit in DIRECT}
    assert gold["code"] <= objects and not gold["research-problem"] & objects


@pytest.mark.parametrize(("most", "share"), [(9, 0), (40, 4), (200, 20)])
def test_problems_and_code_are_a_tenth_of_a_draw_each(most, share):
    drawn = Counter(p.link.predicate for p in positives(corpus_named("sample").train, most, 0))
    assert (drawn[PROBLEM], drawn[CODE], drawn.total()) == (share, share, most)


@pytest.mark.parametrize(
    ("changes", "retrained"),
    [
        ({"votes": 1, "merge_units": False, "generator": "language-model"}, []),
        ({"context": 1}, ["sentences"]),
        ({"most_sentences": 9}, ["sentences", "phrases"]),
        ({"marked": False}, ["triples"]),
        ({"epsilon": 0.5}, ["sentences", "phrases", "triples"]),
    ],
)
def test_a_stage_is_trained_with_only_its_own_settings(changes, retrained):
    new, old, stages = Replica(**changes), Replica(), ("sentences", "phrases", "triples")
    assert [s for s in stages if new.for_training(s) != old.for_training(s)] == retrained


def test_ablations_hold_out_whole_topics_and_keep_the_ratio():
    train, unseen = hold_out(corpus_named("sample").train)
    assert unseen and not {p.topic for p, _ in train} & {p.topic for p, _ in unseen}
    assert first_of_each_topic(train, None) == train
    assert {paper.number for paper, _ in first_of_each_topic(train, 2)} == {0, 1}
    every = variants(Replica())
    assert (
        len(every) == 16 and len({(v.stage, v.settings.for_training(v.stage)) for v in every}) == 14
    )
    assert {v.settings.replaced + v.settings.selected for v in every} == {6}


@pytest.mark.parametrize(
    "changes",
    [
        {"votes": 4},
        {"replaced": 0, "selected": 0},
        {"generator": "language-model", "language_model": None},
    ],
)
def test_impossible_settings(changes):
    with pytest.raises(ValidationError):
        Replica(**changes)
