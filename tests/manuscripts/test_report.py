import json
import os

import pytest
from rdflib import Graph

import relprobe
from relprobe import cli
from relprobe.contributions import Contribution, Extraction, Finding, Phrase, Triple

PAPER = """A Memory for Rare Terms

1 Method

We propose a state-of-the-art memory [4] for "a_b" <b>\\terms</b>.
We also propose a_b and a b.
"""
SEEN = [
    ("Model", "propose", "state - of - the - art memory"),
    ("state - of - the - art memory", "for", '" a _ b " < b > \\ terms < / b >'),
    ("Model", "propose", "a _ b"),
    ("Model", "propose", "a b"),
]
WRITTEN = [
    ("Model", "propose", "state-of-the-art memory"),
    ("state-of-the-art memory", "for", '"a_b" <b>\\terms</b>'),
    ("Model", "propose", "a_b"),
    ("Model", "propose", "a b"),
]


class Known:
    """A system whose answer is known."""

    def extract(self, paper):
        phrases, findings = [], []
        for number, triple in zip((4, 4, 5, 5), SEEN, strict=True):
            for text in set(triple) - {"Model"}:
                start = paper.sentence(number).index(text)
                phrases.append(Phrase(number, start, start + len(text), text))
            findings.append(Finding("model", Triple(*triple), (number,), 0.87654))
        return Extraction(Contribution((4, 5), tuple(phrases)), tuple(findings))


@pytest.fixture
def report(saved):
    return relprobe.extract(saved(PAPER), Known())


def test_json_has_the_papers_own_wording(report):
    found = json.loads(report.to_json())
    assert found["title"] == "A Memory for Rare Terms"
    assert [(t["subject"], t["predicate"], t["object"]) for t in found["triples"]] == WRITTEN
    assert found["triples"][0] == {
        "unit": "model",
        "subject": "Model",
        "predicate": "propose",
        "object": "state-of-the-art memory",
        "confidence": 0.877,
        "sentences": [{"number": 4, "section": "1 Method", "text": PAPER.splitlines()[4]}],
    }


def test_turtle_answers_a_query_with_the_same_triples(report):
    graph = Graph().parse(data=report.to_turtle())
    rows = graph.query(
        """SELECT ?subject ?predicate ?object ?confidence ?text WHERE {
            ?about rdf:subject ?s ; rdf:predicate ?p ; rdf:object ?o ; relprobe:unit "model" ;
                relprobe:confidence ?confidence ; prov:wasDerivedFrom/relprobe:text ?text .
            ?s ?p ?o ; rdfs:label ?subject . ?p rdfs:label ?predicate . ?o rdfs:label ?object .
        }"""
    )
    sources = [PAPER.splitlines()[line] for line in (4, 4, 5, 5)]
    wanted = [(*triple, 0.877, text) for triple, text in zip(WRITTEN, sources, strict=True)]
    assert sorted(tuple(term.toPython() for term in row) for row in rows) == sorted(wanted)


def refusal(capsys, *arguments):
    assert cli.main(["extract", *map(str, arguments)]) == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    return printed.err


def test_a_run_folder_must_hold_a_system(saved, tmp_path, capsys):
    paper = saved(PAPER)
    assert "no such run folder" in refusal(capsys, paper, "--run", tmp_path / "absent")
    assert "relprobe run ncg" in refusal(capsys, paper, "--run", tmp_path)


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_the_paper_is_never_overwritten(saved, tmp_path, capsys, link):
    paper = output = saved(PAPER, "paper.json")
    if link:
        link(paper, output := tmp_path / "graph.json")
    assert "is an input" in refusal(capsys, paper, "--run", tmp_path, "--out", output)
    assert paper.read_text() == PAPER


def test_an_output_is_checked_before_any_work(tmp_path, capsys):
    card = tmp_path / "models" / "contributions" / "system.json"
    card.parent.mkdir(parents=True)
    card.touch()
    assert "is an input" in refusal(capsys, "absent", "--run", tmp_path, "--out", card)
    assert "must end in" in refusal(capsys, "absent", "--run", tmp_path, "--out", "graph.jpg")
