"""Records stand in for computing, and the committed ones are what today's code gives."""

import bz2
import random
from dataclasses import replace

import pytest
from pandas.testing import assert_frame_equal

import relprobe
from relprobe import Attack, attack, check, explain, paths
from relprobe.analysis.cues import associations, find_cues
from relprobe.analysis.edits import deletion_curves, random_deletions, single_edits
from relprobe.analysis.settings import Cues, Integration
from relprobe.attacks.settings import TESTS
from relprobe.data.download import provided
from relprobe.models.model import Card
from relprobe.models.storage import shipped as shipped_names
from relprobe.models.victim import Remembering, Victim
from relprobe.runs import Run, cached, records
from relprobe.runs.recorded import KINDS, to_row

RECORDS = paths.root() / "published" / "records"
RULES = Attack(similarity=0, rules="paper")
JUDGED = {"fit": 0.2, "candidates": 1, "queries": 1, "editable": None}
"""In bfloat16 the judge may let an edit at its threshold pass on one machine only."""
SCREENED = "textfooler", "hotflip", "guided"
"""These rank in 8 bits, so a close call can send them down another path in another batch."""
CALLS = {
    Victim.classify: (),
    attack: ("pwws", RULES),
    check: ("typo",),
    explain: ("gradient", Integration()),
    single_edits: (RULES,),
    deletion_curves: (3,),
}
FUNCTIONS = {kind: function for function, kind in KINDS.items()}
SETTINGS = {"salience": Integration, "cues": Cues}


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


def flat(value):
    parts = value.values() if isinstance(value, dict) else value
    return [x for part in parts for x in flat(part)] if isinstance(value, dict | list) else [value]


def close_to(value):
    return [pytest.approx(x, 2e-3, 2e-3) if isinstance(x, float) else x for x in flat(value)]


def stages(cache):
    return sum(path.is_dir() for path in cache.glob("stages/*/*"))


@pytest.mark.parametrize("function", CALLS, ids=lambda function: function.__name__)
def test_only_what_is_not_recorded_is_computed(
    function, call, shipped, sample, tmp_path, monkeypatch
):
    items = random_deletions(sample.test, 0) if function is deletion_curves else sample.test
    first = call(function, shipped, items[:10], *CALLS[function])
    direct = function(shipped, items[:10], *CALLS[function])
    for kept, found in zip(first, direct, strict=True):
        assert flat(to_row(KINDS[function], kept)) == close_to(to_row(KINDS[function], found))
    monkeypatch.setenv("RELPROBE_CACHE", str(cache := tmp_path / "another machine"))
    assert call(function, shipped, items[9::-1], *CALLS[function]) == first[::-1]
    assert stages(cache) == 0
    assert call(function, shipped, items[:12], *CALLS[function])[:10] == first
    assert stages(cache) == 1
    [path] = tmp_path.glob("records/*/*")
    text = bz2.decompress(path.read_bytes()).decode()
    assert not any(
        f'"{word}"' in text for e in sample.test[:12] for word in e.words[slice(*e.head)]
    )


def test_variants_are_made_again_and_no_word_of_them_is_kept(call, shipped, sample, tmp_path):
    right = [e for e in sample.test if shipped.classify([e]) == [e.label]][:10]
    for test in TESTS:
        direct = check(shipped, right, test, sample, RULES)
        kept = call(check, Remembering(shipped, right), right, test, sample, RULES)
        assert [(a.final, a.outcome) for a in kept] == [(a.final, a.outcome) for a in direct]
    files = list(tmp_path.glob("records/behaviour/*"))
    words = {x for path in files for x in flat(records.read(path)[1]) if isinstance(x, str)}
    outcomes = {"success", "failure", "untested", "diagnostic", "meaning"}
    assert len(files) == len(TESTS) and words <= {*TESTS, *sample.labels, *outcomes}


def test_an_edited_sentence_is_kept_as_its_edits(call, shipped, sample, tmp_path):
    i = (original := sample.test[7]).context[1]
    found = call(explain, shipped, [original.swap(i, "okapi"), original], "gradient")
    assert found[0].example.words[i] == "okapi" and found[0].scores != found[1].scores
    [path] = tmp_path.glob("records/*/*")
    named = [(row["index"], row.get("changed")) for row in records.read(path)[1]]
    assert named == [(7, None), (7, [[i, "okapi"]])]


def test_cues_are_recorded_for_the_whole_data_set_only(call, shipped, sample, tmp_path):
    run = Run("sample", {"records": str(tmp_path / "records")}, tmp_path / "run")
    few = replace(sample, train=sample.train[:100])
    run.map(find_cues, {"few": (shipped, few, Cues(carriers=4))})
    assert not list(tmp_path.glob("records/*/*"))
    kept = run.map(find_cues, {"all": (shipped, sample, Cues(carriers=4))})["all"]
    assert len(list(tmp_path.glob("records/*/*"))) == 1
    assert_frame_equal(kept, find_cues(shipped, sample, Cues(carriers=4)), rtol=1e-3)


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


@pytest.mark.parametrize("name", shipped_names())
def test_a_sample_of_each_committed_record_is_recomputed(name):
    """It downloads the model's encoder, so it runs only where RELPROBE_DATA has the data."""
    source = records.read(RECORDS / "predictions" / f"{name}.jsonl.bz2")[0]["data"]
    if not provided(source):
        pytest.skip(f"RELPROBE_DATA does not hold {source}")
    model, data = relprobe.load(name), relprobe.load_dataset(source)
    for path in sorted(RECORDS.glob(f"*/{name}*.jsonl.bz2")):
        header, rows = records.read(path)
        if header.get("model") != name:
            continue
        kind, split = header["kind"], records.split_of(source, header["split"])
        record = records.Record(RECORDS, kind, model, header["settings"], split)
        assert (record.path, record.header) == (path, header)
        given = header["settings"] | ({"data": data} if header["settings"].get("data") else {})
        if given.get("settings"):
            given["settings"] = SETTINGS.get(kind, Attack)(**given["settings"])
        if kind == "cues":  # the pulls take minutes, so only what they start from is checked
            found, [kept] = associations(data.train, given["settings"]), rows
            keys = ["word", "label", "together", "sentences"]
            assert {*zip(*map(kept.get, keys), strict=True)} == {*map(tuple, found[keys].values)}
            continue
        most = {"predictions": 40, "attempts": 3, "behaviour": 3}.get(kind, 1)
        items = list(map(record.item, random.Random(0).sample(rows, min(len(rows), most))))
        found = FUNCTIONS[kind](model, items, **given)
        assert_alike(record, record.results(items), found)


def assert_alike(record, kept, found):
    judged = (record.settings.get("settings") or {}).get("rules", "meaning") == "meaning"
    if record.settings.get("recipe") in SCREENED:
        for old, new in zip(kept, found, strict=True):
            assert (old.editable, old.candidates) == (new.editable, new.candidates), record.path
            answer = record.model.predict(old.final).probabilities
            said = [new.gold_before, max(answer.values()), answer[old.prediction]]
            assert said == close_to([old.gold_before, old.confidence, old.confidence]), record.path
        assert sum(old.outcome != new.outcome for old, new in zip(kept, found, strict=True)) <= 1
        return
    for pair in zip(kept, found, strict=True):
        old, new = (to_row(record.kind, result) for result in pair)
        if record.kind == "edits":
            old, new = ({(i, word): rest for i, word, *rest in row["tried"]} for row in (old, new))
            assert len(old.keys() ^ new.keys()) <= judged, record.path
            old, new = ({key: row[key] for key in old if key in new} for row in (old, new))
        for key, slack in JUDGED.items() if judged and record.kind == "attempts" else ():
            ours, theirs = old.pop(key), new.pop(key)
            assert slack is None or ours == pytest.approx(theirs, abs=slack), record.path
        assert flat(old) == close_to(new), record.path
