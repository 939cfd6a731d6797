import threading
import time
from contextlib import suppress

import psutil
import pytest

from relprobe.errors import RelprobeError
from relprobe.runs import stages, workers
from relprobe.runs.run import Run

pytest.importorskip("ray")


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMP_NUM_THREADS", "1")
        yield
        workers._cluster(workers.Workers(count=2)).shutdown()
        workers._cluster.cache_clear()


def study(changes, out):
    run = Run("sample", changes, out)
    return [
        (s.handle.fingerprint, run.attempts(s, "guided"), run.salience(s, run.targets(s)))
        for s in run.subjects
    ]


def kill_a_training_worker(cache, killed):
    """Kill one of our own workers as soon as it has saved an epoch."""
    deadline = time.monotonic() + 120
    while not killed and time.monotonic() < deadline:
        with suppress(psutil.Error, OSError):  # processes and folders come and go
            for saved in cache.glob("stages/model/*/checkpoint.safetensors"):
                lock = str(saved.parent.with_suffix(".lock"))
                for process in psutil.Process().children(recursive=True):
                    if not killed and lock in [file.path for file in process.open_files()]:
                        process.kill()
                        killed.append(process.pid)
        time.sleep(0.02)


def test_two_workers_give_equal_results_though_one_is_killed(quick, tmp_path, monkeypatch):
    changes = quick | {"training.seed": [0, 1], "training.epochs": 25}
    alone = study(changes, tmp_path / "alone")
    monkeypatch.setenv("RELPROBE_CACHE", str(tmp_path / "shared"))
    killed = []
    threading.Thread(
        target=kill_a_training_worker, args=(tmp_path / "shared", killed), daemon=True
    ).start()
    assert study(changes | {"workers.count": 2}, tmp_path / "spread") == alone
    assert killed


def test_a_workers_error_arrives_as_itself(quick, tmp_path):
    run = Run("sample", quick | {"workers.count": 2}, tmp_path / "run")
    job = (run.subjects[0].handle, [], "pwws", run.rules.model_copy(update={"substitutes": "none"}))
    with pytest.raises(RelprobeError, match="^Unknown substitutes"):
        workers.spread(stages.attack, [job], run.settings.workers)


def test_the_local_cluster_has_no_api_server():
    workers._cluster(workers.Workers(count=2))
    commands = [
        " ".join(p.cmdline())
        for p in psutil.Process().children(recursive=True)
        if p.status() != "zombie"
    ]
    assert any("gcs_server" in command for command in commands)
    assert not any("dashboard.py" in command for command in commands)
