import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from relprobe import Attack, parse
from relprobe.runs.cache import cached, digest, stage

CHILD = """
import os, sys, time
from relprobe.runs.cache import stage

def build(folder, scratch):
    (folder / "half").write_text("child")
    (scratch / "checkpoint").write_text("epoch 1")
    print("building", flush=True)
    time.sleep(float(sys.argv[1]))

stage("s", 1, build)
"""


def child(seconds):
    process = subprocess.Popen([sys.executable, "-c", CHILD, str(seconds)], stdout=subprocess.PIPE)
    assert process.stdout.readline().strip() == b"building"
    return process


def build(folder, _):
    (folder / "inner").mkdir()
    for name in "a", "inner/b":
        (folder / name).write_text(name)


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_a_value_is_computed_once_per_name_and_key():
    numbers = iter(range(9))
    asked = [("s", 1), ("s", 1), ("s", 2), ("t", 1), ("s", 1)]
    assert [cached(name, key, lambda: next(numbers)) for name, key in asked] == [0, 0, 1, 2, 0]


DAMAGE = {
    "edited": lambda folder: (folder / "a").write_text("b"),
    "deleted": lambda folder: (folder / "a").unlink(),
    "added": lambda folder: (folder / "c").write_text(""),
    "edited below": lambda folder: (folder / "inner/b").write_text(""),
    "garbled manifest": lambda folder: (folder / "checksums.json").write_bytes(b"\xff\x00{"),
    "no manifest": lambda folder: (folder / "checksums.json").unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_stage_is_built_again(damage):
    folder = stage("s", 1, build)
    sound = contents(folder)
    DAMAGE[damage](folder)
    assert contents(stage("s", 1, build)) == sound


def test_a_killed_build_leaves_only_its_scratch(cache):
    with child(60) as process:
        process.kill()
    folder = stage("s", 1, lambda folder, scratch: shutil.copy(scratch / "checkpoint", folder))
    assert set(contents(folder)) == {"checkpoint", "checksums.json", "hardware.json"}
    assert [path for path in folder.parent.iterdir() if path.is_dir()] == [folder]


def test_a_failed_build_is_not_kept():
    with pytest.raises(ZeroDivisionError):
        cached("s", 1, lambda: 1 / 0)
    assert cached("s", 1, lambda: 2) == 2


def test_a_second_process_waits_and_uses_the_result():
    with child(0.5) as process:
        folder = stage("s", 1, lambda *_: pytest.fail("built twice"))
    assert (folder / "half").read_text() == "child" and process.returncode == 0


def test_keys_follow_settings_and_examples():
    example = parse("<e1>Ann</e1> met <e2>Bo</e2>", "a")
    turned = replace(example, head=example.tail, tail=example.head)
    keys = [example, turned, example.swap(1, "Met"), replace(example, label="b")]
    keys += [Attack(), Attack(seed=1), 1, "1", None]
    assert len(set(map(digest, keys))) == len(keys)
    assert digest({"a": Attack(), "b": 1}) == digest({"b": 1, "a": Attack(budget=1000)})


@pytest.mark.parametrize("name", ["train.txt", "inner/train.txt", "checksums.json"])
def test_a_path_counts_by_its_content(tmp_path, name):
    file = tmp_path / "data" / name
    file.parent.mkdir(parents=True)
    file.write_text("one")
    before = digest(file), digest(tmp_path / "data")
    assert digest(shutil.copytree(tmp_path / "data", tmp_path / "moved")) == before[1]
    file.write_text("two")
    assert digest(file) != before[0] and digest(tmp_path / "data") != before[1]


def test_a_missing_path_is_no_key(tmp_path):
    with pytest.raises(FileNotFoundError):
        digest(tmp_path / "absent")
