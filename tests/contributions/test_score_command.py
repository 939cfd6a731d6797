"""`relprobe score` on model-written papers whose scores can be worked out on paper."""

import json
import subprocess
import sys

import pytest

from relprobe import cli
from relprobe.contributions import Contribution, Key, Phrase, Triple, write_contributions

NET, COUNTS = Phrase(2, 0, 8, "FrondNet"), Phrase(2, 9, 15, "counts")
TRIPLE, OTHER = Triple("FrondNet", "counts", "spores"), Triple("FrondNet", "beats", "guessing")
GOLD = {
    Key("ferns", 0): Contribution((2, 3), (NET, COUNTS), {"model": (TRIPLE,), "results": (OTHER,)}),
    Key("moss", 4): Contribution((1,), (), {"code": (TRIPLE,)}),
}
PREDICTED = {Key("ferns", 0): Contribution((2, 5), (NET,), {"model": (TRIPLE, OTHER), "code": ()})}
FERNS = {"sentences": 1 / 2, "phrases": 2 / 3, "units": 1 / 2, "triples": 1 / 2, "average": 13 / 24}


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_contributions("gold", GOLD)
    write_contributions("run/predicted", PREDICTED)
    (tmp_path / "empty").mkdir()


def scores(capsys, *options):
    assert cli.main(["score", "gold", "run/predicted", *options]) == 0
    out, err = capsys.readouterr()
    return json.loads(out), err


def test_a_missing_paper_counts_as_empty(capsys):
    found, err = scores(capsys)
    expected = {"sentences": 0.4, "phrases": 2 / 3, "units": 0.4, "triples": 0.4, "average": 7 / 15}
    assert found == pytest.approx(expected)
    assert "1 of 2 gold papers, counted as empty: moss/4" in err


@pytest.mark.parametrize("option", ["--only-predicted", "--topic=ferns"])
def test_a_part_of_the_gold_folder(capsys, option):
    assert scores(capsys, option)[0] == pytest.approx(FERNS)


def test_repeated_lines_count_once(tmp_path, capsys):
    for path in tmp_path.rglob("*.txt"):
        path.write_text(path.read_text() * 2)
    found, err = scores(capsys, "--only-predicted")
    assert found == pytest.approx(FERNS)
    assert "repeated lines count once" in err


def test_text_that_almost_matches_is_wrong_and_pointed_out(tmp_path, capsys):
    paper = tmp_path / "run/predicted/ferns/0"
    (paper / "entities.txt").write_text('2\t0\t8\t"FrondNet"')
    (paper / "triples/model.txt").write_text("(frond net||counts||spores)")
    found, err = scores(capsys)
    assert found["phrases"] == found["triples"] == 0
    assert "for 'FrondNet'" in err and "for '(FrondNet||counts||spores)'" in err


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("run/predicted gold", "gold has papers that run/predicted lacks: moss/4"),
        ("gold empty", "empty: holds no papers"),
        ("gold nowhere", "nowhere: no such folder"),
        ("gold gold/moss/4/sentences.txt", "not a folder"),
        ("gold run", "predicted?"),
        ("gold/ferns run/predicted", "gold?"),
        ("gold/ferns/0 run/predicted", "gold?"),
        ("gold run/predicted --topic fern", "no topic 'fern'; it has: ferns, moss"),
        ("gold run/predicted --topic moss", "holds no papers of moss"),
    ],
)
def test_the_wrong_folder_gets_a_message(capsys, arguments, message):
    assert cli.main(["score", *arguments.split()]) == 1
    out, err = capsys.readouterr()
    assert not out and message in err


def test_scoring_imports_nothing_heavy():
    code = "from relprobe.cli import main; main(['score', 'gold', 'gold'])"
    command = [sys.executable, "-X", "importtime", "-c", code]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert set(json.loads(done.stdout).values()) == {1.0}
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert not imported & {"numpy", "torch", "pandas", "pydantic"}
