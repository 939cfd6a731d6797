"""From settings to models and attacked sentences, through the cache and on workers."""

import json
import multiprocessing
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

import relprobe
from relprobe import Attack, RelprobeError, attack, explain, progress
from relprobe.data import sentence_key
from relprobe.models.victim import Victim
from relprobe.runs import Run, cached, experiments
from relprobe.runs.experiments import (
    attack_jobs,
    attack_targets,
    leads_of,
    load_datasets,
    model_grid,
    train_or_load,
)
from relprobe.runs.fingerprint import fingerprint
from relprobe.runs.parameters import load_settings

FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
# Starting a cluster is not relprobe's job. This one is on loopback, and has no API server, which
# would ask cloud metadata addresses who hosts the machine.
RAY_HEAD = """
import os, sys, unittest.mock as mock
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
os.environ["RAY_worker_niceness"] = "0"
import ray
with mock.patch("ray._private.node.Node.start_api_server"):
    head = ray.init("local", num_cpus=1, include_dashboard=False, object_store_memory=2**28)
print(head.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""


def models(changes, out):
    run = Run("sample", changes, out)
    return run, run.map(train_or_load, model_grid(run.settings, load_datasets(run.settings)))


def targets(run, e):
    return attack_targets(e, cached(Victim.classify)(e.model, e.data.test), run.settings.attack)


def study(changes, out):
    """Each model's weights, attempts and salience."""
    run, found = models(changes, out)
    rules = run.settings.attack.narrowed(Attack)
    jobs = {name: (e.model, targets(run, e), "textfooler", rules) for name, e in found.items()}
    attempts = run.map(cached(attack), jobs, shard=7)
    salience = run.map(cached(explain), {name: (job[0], job[1][:2]) for name, job in jobs.items()})
    return [fingerprint(e.model) for e in found.values()], attempts, salience


def computed(cache):
    return {path.name: len([*path.glob("*/value.json")]) for path in cache.glob("stages/*")}


def test_a_rerun_recomputes_only_what_a_change_touches(quick, corpus, tmp_path, cache):
    first = study(quick, tmp_path / "run")
    once = computed(cache)
    assert study(quick | {"attack.strictness": [], "salience.compared": 1}, tmp_path / "b") == first
    assert computed(cache) == once
    study(quick | {"attack.budget": 5}, tmp_path / "run")
    assert computed(cache) == once | {"attack": 2 * once["attack"]}
    corpus.write_text(corpus.read_text().replace('"the"', '"one"'))
    models(quick, tmp_path / "run")
    assert computed(cache)["train"] == 2


def test_progress_names_the_job_and_how_many_remain(tmp_path):
    def titles(_, items):
        with progress.bar(None, "Work") as bar:
            return [bar.desc for _ in items]

    found = Run(out=tmp_path).map(titles, {("m", "pwws"): (0, "abc"), "b": (0, "")}, shard=2)
    parts = [f"m, pwws (1 of 2, part {k} of 2): Work" for k in (1, 2, 2)]
    assert found == {("m", "pwws"): parts, "b": []}


def test_only_right_and_unseen_sentences_are_attacked(quick, corpus, sample, tmp_path):
    test = tmp_path / "test.jsonl"
    rows = sample.train[:90:3] + sample.test[::4]
    test.write_text("".join(json.dumps(example.to_record()) + "\n" for example in rows))
    changes = quick | {"data": {"source": str(corpus), "test": str(test)}, "attack.sentences": 99}
    run, found = models(changes, tmp_path / "run")
    [e] = found.values()
    chosen = targets(run, e)
    assert chosen and e.model.classify(chosen) == [example.label for example in chosen]
    assert not set(map(sentence_key, chosen)) & set(map(sentence_key, sample.train))


def test_the_grid_names_models_by_what_differs_and_keeps_each_to_its_data(sample):
    def names(**changes):
        settings = load_settings("sample", changes)
        datasets = [replace(sample, name=data.source) for data in settings.data]
        return list(model_grid(settings, datasets))

    assert names(training={"seed": [0, 1]}) == [f"entity head, natural, seed {n}" for n in (0, 1)]
    assert names(training=[{"name": "bert"}, {"name": "bert+"}]) == ["bert", "bert+"]
    both = ["sample, a", "mr, a", "mr, b"]
    assert (
        names(data=["sample", "mr"], training=[{"name": "a"}, {"name": "b", "only": "mr"}]) == both
    )
    listed = ["org/a", {"source": "b", "only": "mr"}]
    assert names(data=["sample", "mr"], model=listed) == both
    with pytest.raises(RelprobeError, match="training.only"):
        names(training={"only": "wiki8"})


def test_a_model_with_limits_of_its_own_leads_only_where_it_is_attacked(model, sample, tmp_path):
    relprobe.save(model, tmp_path / "model")
    own = {"a": {"paper_sentences": 0}, "b": {"sentences": 3}, "c": {"paper_sentences": 2}}
    listed = [{"source": str(tmp_path / "model"), "name": name} | own[name] for name in own]
    attacks = {"sentences": 5, "recipes": ["exhaustive"], "paper_recipes": ["pwws"]}
    run, found = models({"model": listed, "attack": attacks}, tmp_path / "run")
    drawn = {name: targets(run, e) for name, e in found.items()}
    jobs = attack_jobs(found, drawn, run.settings.attack)
    assert {key[:2]: len(job[1]) for key, job in jobs.items()} == {
        ("a", "meaning"): 5,
        ("b", "meaning"): 3,
        ("b", "paper"): 3,
        ("c", "meaning"): 5,
        ("c", "paper"): 2,
    }
    assert leads_of(found, run.settings.attack) == [("a", "meaning"), ("b", "paper")]


def test_a_teacher_that_the_run_also_studies_is_trained_once(quick, tmp_path, cache):
    plan = quick["training"]
    _, found = models(
        quick | {"training": [plan | {"teacher": plan, "name": "s"}, plan]}, tmp_path / "r"
    )
    assert len({fingerprint(e.model) for e in found.values()}) == computed(cache)["train"] == 2


def test_a_saved_model_gives_the_same_attempts_which_are_valid_input(quick, tmp_path):
    run, found = models(quick, tmp_path / "run")
    [(name, e)], [attempts] = found.items(), study(quick, tmp_path / "run")[1].values()
    run.save_model(name, e.model)
    run.save_attempts({(name, "textfooler"): attempts})
    run.finish()
    brought = quick | {"model": str(run.folder / "models/entity-head-natural")}
    assert list(study(brought, tmp_path / "other")[1].values()) == [attempts]
    rows = list(map(json.loads, (run.folder / "adversarial.jsonl").read_text().splitlines()))
    assert {"token", "h", "t", "relation", "original", "model", "attack", "outcome"} <= rows[
        0
    ].keys()
    read_back = e.model.classify(relprobe.read(run.folder / "adversarial.jsonl"))
    assert read_back == [row["prediction"] for row in rows]


FUNCTIONS = {
    "a file that it reads": (
        "label.txt",
        "{}",
        "Path(__file__).with_name('label.txt').read_text()",
    ),
    "a module that it imports": (
        "own_label.py",
        "def label(text): return '{}' if 'zebra' in text else 'born_in'",
        "own_label.label(text)",
    ),
}


@pytest.mark.parametrize("changed", FUNCTIONS)
def test_a_function_is_asked_afresh_after_a_change_in(changed, quick, tmp_path):
    file, content, answer = FUNCTIONS[changed]
    imports = "from pathlib import Path\n" + "import own_label\n" * file.endswith(".py")
    own = tmp_path / "own.py"
    own.write_text(f"{imports}def predict(texts): return [{{{answer}: 1.0}} for text in texts]")
    for label in "born_in", "lives_in":
        (tmp_path / file).write_text(content.format(label))
        [e] = models(quick | {"model": f"{own}:predict"}, tmp_path / "run")[1].values()
        assert cached(Victim.classify)(e.model, ["<e1>A</e1> zebra <e2>B</e2>"]) == [label]


@pytest.mark.parametrize(
    "outputs, labels, expected",
    [
        (["NEGATIVE", "POSITIVE"], ["0", "1"], ["0", "1"]),
        (["POSITIVE", "NEGATIVE"], ["negative", "positive"], ["positive", "negative"]),
        (["1", "0"], ["0", "1"], ["1", "0"]),
        (["bad", "good"], [], ["bad", "good"]),
        (["LABEL_0", "LABEL_1"], ["bad", "good"], ["LABEL_0", "LABEL_1"]),
    ],
)
def test_outputs_are_matched_to_labels_only_where_that_is_certain(outputs, labels, expected):
    assert experiments._matched(outputs, labels) == expected


@pytest.fixture
def undisturbed(quick, tmp_path, monkeypatch):
    """The results and the seconds that they take. Later work starts from an empty cache."""
    study(quick, tmp_path / "warm")
    monkeypatch.setenv("RELPROBE_CACHE", str(tmp_path / "first"))
    began = time.perf_counter()
    results = study(quick, tmp_path / "calm")
    monkeypatch.setenv("RELPROBE_CACHE", str(tmp_path / "cache"))
    return results, time.perf_counter() - began


def test_killed_at_twenty_moments(quick, undisturbed, tmp_path, monkeypatch):
    (expected, seconds), moments, killed = undisturbed, random.Random(0), 0
    for n in range(20):
        monkeypatch.setenv("RELPROBE_CACHE", str(tmp_path / f"cache{n}"))
        child = FORK.Process(target=study, args=(quick, tmp_path / f"run{n}"))
        child.start()
        child.join(moments.uniform(0, seconds))
        child.kill()
        child.join()
        killed += child.exitcode == -signal.SIGKILL
        assert study(quick, tmp_path / f"run{n}") == expected
    assert killed


@pytest.mark.parametrize("room", [300, 100_000])
def test_a_write_that_finds_no_room(quick, undisturbed, tmp_path, room):
    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        study(quick, tmp_path / "run")

    child = FORK.Process(target=cramped)
    child.start()
    child.join()
    assert child.exitcode != 0
    assert study(quick, tmp_path / "run") == undisturbed[0]


def test_each_cached_file_damaged_in_turn(quick, undisturbed, tmp_path):
    study(quick, tmp_path / "run")
    files = [
        f for f in tmp_path.glob("cache/stages/[tc]*/**/*") if f.is_file() and f.stat().st_size
    ]
    assert len(files) > 8
    for file in files:
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(content)
        assert study(quick, tmp_path / "run") == undisturbed[0]


def test_two_runs_on_one_cache(quick, undisturbed, tmp_path):
    with FORK.Pool(2) as pool:
        both = pool.starmap(study, [(quick, tmp_path / name) for name in "ab"])
    assert both == [undisturbed[0]] * 2 and computed(tmp_path / "cache")["train"] == 1


def kill_a_training_worker(cache, killed):
    """Kill one of our own workers as soon as it has saved an epoch."""
    deadline = time.monotonic() + 300
    while not killed and time.monotonic() < deadline:
        with suppress(psutil.Error, OSError):  # processes and folders come and go
            for saved in cache.glob("stages/train/*/checkpoint.safetensors"):
                lock = str(saved.parent.with_suffix(".lock"))
                for process in psutil.Process().children(recursive=True):
                    if not killed and lock in [file.path for file in process.open_files()]:
                        process.kill()
                        killed.append(process.pid)
        time.sleep(0.02)


@pytest.fixture(params=["count", "address"])
def workers(request, monkeypatch):
    """The setting for two local processes, or for a Ray cluster."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    if request.param == "count":
        yield {"workers.count": 2}
        return
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only
    ray, pipes = pytest.importorskip("ray"), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", RAY_HEAD], text=True, **pipes) as head:
        yield {"workers.address": head.stdout.readline().strip()}
        ray.shutdown()


def test_workers_do_all_the_work_though_one_is_killed(workers, quick, tmp_path, monkeypatch):
    changes, shared = quick | {"training.seed": [0, 1], "training.epochs": 12}, tmp_path / "shared"
    alone, killed = study(changes, tmp_path / "alone"), []
    monkeypatch.setenv("RELPROBE_CACHE", str(shared))
    threading.Thread(target=kill_a_training_worker, args=(shared, killed), daemon=True).start()
    here, compute = [], cached._compute
    monkeypatch.setattr(
        cached, "_compute", lambda *given: (here.append(given[0].__name__), compute(*given))
    )
    weights, attempts, salience = study(changes | workers, tmp_path / "spread")
    assert (weights, salience) == (alone[0], alone[2])
    for name, tried in attempts.items():
        for one, other in zip(tried, alone[1][name], strict=True):
            # The judge's last bit depends on the number of threads.
            assert one.fit == pytest.approx(other.fit) and replace(one, fit=other.fit) == other
    assert killed and set(here) == {"classify"}  # which `study` does not map

    run, found = models(changes | workers, tmp_path / "spread")
    jobs = {
        n: (e.model, targets(run, e), "pwws", Attack(substitutes="x")) for n, e in found.items()
    }
    with pytest.raises(RelprobeError, match="^Unknown substitutes"):
        run.map(cached(attack), jobs)
