"""Answers that are stored as offsets, and `relprobe score` on them."""

import gzip
import json

import pytest

from relprobe import cli
from relprobe.contributions import Contribution, Extraction, Finding, Paper, Phrase, Triple
from relprobe.contributions.answers import FILES, read_answers, write_answers
from relprobe.contributions.files import write_contributions
from relprobe.errors import RelprobeError

PAPER = Paper("ferns", 0, ("title", "FrondNet counts spores .", "It beats guessing ."))
COUNTS, BEATS = Triple("FrondNet", "counts", "spores"), Triple("FrondNet", "beats", "guessing")
TOP = Triple("Contribution", "has", "Model")
PHRASES = Phrase(2, 0, 8, "FrondNet"), Phrase(2, 9, 15, "counts"), Phrase(3, 0, 2, "it")
ANSWER = Extraction(
    Contribution((2, 3), PHRASES, {"model": (TOP, COUNTS, BEATS), "code": ()}),
    (
        Finding("model", TOP, (2,), 0.9),
        Finding("model", COUNTS, (2,), 0.625),
        Finding("model", BEATS, (2, 3), 0.2),
    ),
)


@pytest.fixture
def path(tmp_path):
    write_answers(path := tmp_path / "kept" / FILES["nothing"], {"by": "hand"}, [(PAPER, ANSWER)])
    return path


def test_answers_come_back_whole_from_a_file_without_their_words(path):
    assert read_answers(path, [PAPER]) == ({"by": "hand"}, {PAPER.key: ANSWER})
    text = gzip.decompress(path.read_bytes()).decode()
    assert not any(word in text for word in (*COUNTS, *BEATS))


def test_the_scorer_reads_them(path, tmp_path, capsys):
    gold = Contribution((2,), PHRASES[:2], {"model": (TOP, COUNTS)})
    write_contributions(tmp_path / "gold", {PAPER.key: gold})
    (tmp_path / "gold/ferns/0/a-Stanza-out.txt").write_text("\n".join(PAPER.sentences))
    assert cli.main(["score", str(tmp_path / "gold"), str(path.parent)]) == 0
    wanted = {
        "sentences": 2 / 3,
        "phrases": 0.8,
        "units": 2 / 3,
        "triples": 0.8,
        "average": 11 / 15,
    }
    assert json.loads(capsys.readouterr().out) == pytest.approx(wanted)


@pytest.mark.parametrize("papers", [[], [Paper("ferns", 0, ("another", "paper", "here"))]])
def test_other_papers_are_refused(path, papers):
    with pytest.raises(RelprobeError, match="line 2: the gold papers lack the ferns/0"):
        read_answers(path, papers)


@pytest.mark.parametrize(
    "damage",
    [
        lambda packed: packed[:-20],
        gzip.decompress,
        lambda _: gzip.compress(b"{}\n[]\n"),
        lambda packed: gzip.compress(gzip.decompress(packed).replace(b"[2,0,8]", b"[9,0,8]")),
    ],
)
def test_a_damaged_file_is_named(path, damage):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(RelprobeError, match=r"answers.jsonl.gz, line \d: not a file of answers"):
        read_answers(path, [PAPER])
