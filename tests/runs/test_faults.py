"""After any fault, a rerun gives the results of an undisturbed run."""

import multiprocessing
import random
import resource
import signal
import time

import pytest

from relprobe.runs import run as runs

FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def study(changes, out):
    run = runs.Run("sample", changes, out)
    [subject] = run.subjects
    return subject.handle.fingerprint, run.attempts(subject, "textfooler")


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
    files = [f for f in (tmp_path / "cache").rglob("*") if f.is_file() and f.stat().st_size]
    assert len(files) > 8
    for file in files:
        content = bytearray(file.read_bytes())
        content[len(content) // 2] ^= 1
        file.write_bytes(content)
        assert study(quick, tmp_path / "run") == undisturbed[0]


def test_two_runs_on_one_cache(quick, undisturbed, tmp_path):
    with FORK.Pool(2) as pool:
        both = pool.starmap(study, [(quick, tmp_path / name) for name in "ab"])
    assert both == [undisturbed[0]] * 2
    assert sum(path.is_dir() for path in (tmp_path / "cache/stages/model").iterdir()) == 1
