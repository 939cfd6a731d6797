"""Records stand in for computing, and the committed ones are what today's code gives."""

import gzip
import random

import pytest

import relprobe
from relprobe import Attack, attack, explain, paths
from relprobe.analysis.settings import Integration
from relprobe.data.download import provided
from relprobe.models.model import Card
from relprobe.models.victim import Victim
from relprobe.runs import Run, cached, records

COMMITTED = [
    path
    for kind in records.KINDS.values()
    for path in sorted((paths.root() / "published/records" / kind).glob("*.jsonl.gz"))
]
RULES = Attack(similarity=0, rules="paper")
JUDGED = {"fit": 0.2, "candidates": 1, "queries": 1, "editable": None}
"""In bfloat16 the judge may let an edit at its threshold pass on one machine only."""
SCREENED = "textfooler", "hotflip", "guided"
"""These rank in 8 bits, so a close call can send them down another path in another batch."""
CALLS = {Victim.classify: (), attack: ("pwws", RULES), explain: ("gradient", Integration())}


@pytest.fixture
def shipped(model, tmp_path):
    relprobe.save(model, tmp_path / "model")
    copy = relprobe.load(tmp_path / "model")
    copy.card = Card("tiny", "sample", {}, None)
    return copy


@pytest.fixture
def call(tmp_path):
    run = Run("sample", {"records": str(tmp_path / "records")}, tmp_path / "run")
    return lambda function, *job: run.map(cached(function), {"job": job}, shard=5)["job"]


def stages(cache):
    return sum(path.is_dir() for path in cache.glob("stages/*/*"))


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
def test_only_what_is_not_recorded_is_computed(
    function, call, shipped, sample, tmp_path, monkeypatch
):
    first = call(function, shipped, sample.test[:10], *CALLS[function])
    direct = function(shipped, sample.test[:10], *CALLS[function])
    assert list(map(records.to_row, first)) == list(map(records.to_row, direct))
    monkeypatch.setenv("RELPROBE_CACHE", str(cache := tmp_path / "another machine"))
    assert call(function, shipped, sample.test[9::-1], *CALLS[function]) == first[::-1]
    assert stages(cache) == 0
    assert call(function, shipped, sample.test[:12], *CALLS[function])[:10] == first
    assert stages(cache) == 1
    [path] = tmp_path.glob("records/*/*")
    text = gzip.decompress(path.read_bytes()).decode()
    assert not any(
        f'"{word}"' in text for e in sample.test[:12] for word in e.words[slice(*e.head)]
    )


def test_another_model_or_setting_is_not_served_a_record(call, shipped, sample, cache, tmp_path):
    sentences = sample.test[:5]
    call(attack, shipped, sentences, "pwws", RULES)
    call(attack, shipped, sentences, "pwws", RULES.model_copy(update={"budget": 3}))
    shipped.network.classifier.bias[0] += 100
    assert {a.prediction for a in call(attack, shipped, sentences, "pwws", RULES)} == {
        shipped.labels[0]
    }
    call(Victim.classify, shipped, sample.train[:5])
    call(attack, shipped, sentences, "pwws", RULES.model_copy(update={"constraints": [max]}))
    assert (stages(cache), len(list(tmp_path.glob("records/*/*")))) == (5, 2)


@pytest.mark.parametrize("path", COMMITTED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_sample_of_a_committed_record_is_recomputed(path):
    """It downloads the model's encoder, so it runs only where RELPROBE_DATA has the data."""
    header, rows = records.read(path)
    if not provided(header["data"]):
        pytest.skip(f"RELPROBE_DATA does not hold {header['data']}")
    model, test = relprobe.load(header["model"]), relprobe.load_dataset(header["data"]).test
    [function] = (f for f, kind in records.KINDS.items() if kind == header["kind"])
    settings = dict(header["settings"])
    if settings.get("settings"):
        settings["settings"] = (Attack if function is attack else Integration)(
            **settings["settings"]
        )
    record = records.record_of(path.parents[1], function, (model, [], *settings.values()))
    assert (record.path, record.header) == (path, header)
    drawn = random.Random(0).sample(rows, min(len(rows), 4 if settings else 40))
    found = function(model, [test[row["index"]] for row in drawn], **settings)
    if settings.get("recipe") in SCREENED:
        kept = record.results([attempt.original for attempt in found])
        for old, new in zip(kept, found, strict=True):
            assert (old.editable, old.candidates) == (new.editable, new.candidates)
            assert old.gold_before == pytest.approx(new.gold_before, abs=2e-3)
            answer = model.predict(old.final).probabilities
            assert answer[old.prediction] == pytest.approx(max(answer.values()), abs=2e-3)
            assert answer[old.prediction] == pytest.approx(old.confidence, abs=2e-3)
        assert sum(old.outcome != new.outcome for old, new in zip(kept, found, strict=True)) <= 1
        return
    for row, result in zip(drawn, found, strict=True):
        for key, value in records.to_row(result).items():
            if row.get("rules") == "meaning" and key in JUDGED:
                assert key == "editable" or row[key] == pytest.approx(value, abs=JUDGED[key])
                continue
            inexact = isinstance(value, float) or key == "scores"
            assert row[key] == (pytest.approx(value, abs=2e-3) if inexact else value)
