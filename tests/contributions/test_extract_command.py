import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from rdflib import RDF, Graph

import relprobe
from relprobe import cli
from relprobe.contributions.corpus import corpus_named

PAPER = corpus_named("sample").train[0].paper


def typed(line):
    """The line as a person writes it."""
    return re.sub(r" (?=[.,:%])", "", line).replace(" - ", "-")


@pytest.fixture(scope="module")
def run(system_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    shutil.copytree(system_folder, folder / "models" / "contributions")
    return str(folder)


@pytest.fixture
def paper(tmp_path):
    path = tmp_path / "paper.txt"
    path.write_text("\n\n".join(map(typed, PAPER.sentences[1:])))
    return path


def test_a_typed_paper_gives_the_triples_of_its_corpus_form(run, paper, capsys):
    assert cli.main(["extract", str(paper), "--run", run]) == 0
    triples = json.loads(capsys.readouterr().out)["triples"]
    wanted = relprobe.load_extractor(run).extract(PAPER).findings
    assert len(triples) == len(wanted) > 5
    for found, (unit, triple, numbers, confidence) in zip(triples, wanted, strict=True):
        assert found["unit"] == unit
        assert [found[part] for part in triple._fields] == list(map(typed, triple))
        assert found["confidence"] == pytest.approx(confidence, abs=1e-3)
        assert [s["text"] for s in found["sentences"]] == [
            typed(PAPER.sentence(n)) for n in numbers
        ]


def test_the_command_exits_with_nothing_on_standard_error(run, paper):
    command = [Path(sys.executable).with_name("relprobe"), "extract", paper, "--run", run]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""


def test_every_kind_of_output(run, paper, tmp_path, capsys):
    paths = {kind: tmp_path / "new" / f"graph.{kind}" for kind in ("json", "ttl", "svg", "png")}
    outputs = [f"--out={path}" for path in paths.values()]
    assert cli.main(["extract", str(paper), "--run", run, *outputs]) == 0
    assert capsys.readouterr().out == ""
    triples = json.loads(paths["json"].read_bytes())["triples"]
    statements = Graph().parse(paths["ttl"]).subjects(RDF.type, RDF.Statement)
    assert len(list(statements)) == len(triples)
    assert f">{triples[-1]['object']}<" in paths["svg"].read_text(encoding="utf-8")
    assert paths["png"].read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "text",
    ["It works.", "We use " + "Adam with 深度 α 👩‍🔬 \u200d " * 700 + "here."],
    ids=["short", "long"],
)
def test_an_odd_paper_gives_triples_of_its_own_words(run, paper, text):
    paper.write_text(text, encoding="utf-8")
    for unit, triple, _, _ in relprobe.extract(paper, run).findings:
        assert triple.object in text or triple.object.casefold() == unit.replace("-", " ")
