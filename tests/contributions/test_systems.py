"""Both systems as a user meets them, and system `relprobe` on disk."""

import json
import shutil

import pytest

from relprobe.contributions import Paper, Phrase, tally, total, write_contributions
from relprobe.contributions.corpus import corpus_named
from relprobe.contributions.links import phrase_at
from relprobe.contributions.system import load_system, save_system
from relprobe.errors import RelprobeError

BOTH = pytest.mark.parametrize("name", ["relprobe", "itnlp"])
PAPER, GOLD = corpus_named("sample").train[0]


def test_ours_learns_its_training_papers(systems):
    extract = systems["relprobe"].extract
    found = total(tally(g, extract(p).contribution) for p, g in corpus_named("sample").train).f1()
    assert min(found["sentences"], found["phrases"], found["units"]) > 0.7
    assert found["triples"] > 0.35  # those that hang a unit on the root give at most 0.28


@BOTH
def test_gold_input_is_kept_and_findings_are_the_triples(systems, name):
    assert systems[name].extract(PAPER, GOLD.sentences).contribution.sentences == GOLD.sentences
    contribution, findings = systems[name].extract(PAPER, GOLD.sentences, GOLD.phrases)
    assert (contribution.sentences, contribution.phrases) == (GOLD.sentences, GOLD.phrases)
    triples = [(unit, triple) for unit, found in contribution.triples.items() for triple in found]
    assert triples and [finding[:2] for finding in findings] == triples
    assert all(0 < f.confidence <= 1 and set(f.sentences) <= {*GOLD.sentences} for f in findings)


@BOTH
@pytest.mark.parametrize(
    "lines", [(), ("",), ("\u200b", " ", "a || b\tc", "文 " * 700, "x" * 5000)]
)
def test_odd_papers_give_answers_that_can_be_written(systems, name, lines, tmp_path):
    paper = Paper("odd", 0, lines)
    for given in None, range(1, min(len(lines), 3) + 1):
        found = systems[name].extract(paper, given).contribution
        assert all(lines[p.sentence - 1][p.start : p.end] == p.text for p in found.phrases)
    write_contributions(tmp_path / "out", {paper.key: found})


@BOTH
@pytest.mark.parametrize("given", [([0], None), (None, []), ([1], [Phrase(1, 90, 99, "x")])])
def test_given_input_must_be_the_papers(systems, name, given):
    with pytest.raises(RelprobeError):
        systems[name].extract(PAPER, *given)


def test_sixty_phrases_take_one_pass_of_the_encoder(systems):
    system, paper, passes = systems["relprobe"], Paper("long", 0, ("the model " * 60,)), []
    phrases = [phrase_at(paper, 1, (2 * i, 2 * i + 2)) for i in range(60)]
    with system.parsers[0].network.register_forward_hook(lambda *_: passes.append(1)):
        assert len(system.extract(paper, [1], phrases).contribution.phrases) == 60
    assert passes == [1]


def test_a_saved_system_answers_alike_and_holds_no_pickle(systems, tmp_path):
    save_system(systems["relprobe"], tmp_path / "saved")
    assert load_system(tmp_path / "saved").extract(PAPER) == systems["relprobe"].extract(PAPER)
    kinds = {path.suffix for path in tmp_path.rglob("*") if path.is_file()}
    assert kinds == {".json", ".safetensors"}
    with pytest.raises(RelprobeError, match="not empty"):
        save_system(systems["relprobe"], tmp_path / "saved")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("system.json", None, "no trained system"),
        ("system.json", "[", "damaged"),
        ("system.json", json.dumps({"format": 3}), "newer"),
        ("selector.safetensors", "", "damaged"),
        ("parser-0/head.safetensors", None, "damaged"),
        ("reader-1", None, "no folder reader-1"),
    ],
)
def test_a_broken_folder_names_its_fault(system_folder, tmp_path, name, content, message):
    path = shutil.copytree(system_folder, tmp_path / "copy") / name
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    if content is not None:
        path.write_text(content)
    with pytest.raises(RelprobeError, match=message):
        load_system(tmp_path / "copy")


def test_screening_in_8_bits_loses_none_of_the_replicas_triples(systems, monkeypatch):
    replica, (paper, gold) = systems["itnlp"], corpus_named("sample").test[0]
    screened = replica.extract(paper, gold.sentences, gold.phrases).contribution
    monkeypatch.setattr(replica.triples, "screens", False)
    assert replica.extract(paper, gold.sentences, gold.phrases).contribution == screened
