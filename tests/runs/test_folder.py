import errno
import json
from pathlib import Path

import pytest

from relprobe.errors import RelprobeError
from relprobe.runs import folder, provenance

OUTPUTS = ["tables/a.csv", "models/m/x", "notebooks/01.ipynb", "html/index.html", "summary.json"]


@pytest.fixture
def finished(tmp_path):
    folder.start(folder.claim(tmp_path), "seed: 1\n", 1)
    for name in [*OUTPUTS, "my-notes.txt"]:
        folder.write_atomically(tmp_path / name, "old")
    return tmp_path


def surviving(path):
    return [name for name in OUTPUTS if (path / name).exists()]


def test_a_new_folder_is_marked_and_can_be_claimed_again(tmp_path):
    path = folder.claim(tmp_path / "runs" / "new", seed=7)
    assert folder.claim(path) == path
    marker = json.loads((path / "run.json").read_text())
    assert (marker["format"], marker["seed"]) == (1, 7)
    assert {"python", "relprobe", "torch"} <= marker["versions"].keys()
    assert marker["hardware"]["cores"] >= 1


@pytest.mark.parametrize(
    ("name", "text"),
    [("thesis.tex", "x"), ("run.json", '{"format": 1}'), ("run.json", "[]"), ("run.json", "{")],
)
def test_someone_elses_folder_is_refused_and_left_alone(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(RelprobeError, match="not a relprobe run folder"):
        folder.claim(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, text)]


def test_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(RelprobeError, match="is a file"):
        folder.claim(tmp_path / "file")


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 2, "versions": {"relprobe": "9"}}')
    with pytest.raises(RelprobeError, match="Upgrade relprobe"):
        folder.claim(tmp_path)


def test_a_run_killed_while_marking_its_folder_can_be_repeated(tmp_path):
    (tmp_path / f".abc{folder.PARTIAL}").write_text("{")
    assert (folder.claim(tmp_path) / "run.json").is_file()


def test_the_lock_stops_a_second_run_but_not_a_chapter(finished):
    with folder.locked(finished):
        folder.claim(finished)
        with pytest.raises(RelprobeError, match="Another run"), folder.locked(finished):
            pass
    with folder.locked(finished):
        pass


def test_equal_settings_keep_outputs_only_when_asked(finished):
    folder.start(finished, "seed: 1\n", 1)
    assert surviving(finished) == OUTPUTS
    folder.start(finished, "seed: 1\n", 1, keep=False)
    assert surviving(finished) == []


def test_other_settings_clear_the_outputs_and_nothing_else(finished):
    folder.start(finished, "seed: 2\n", 2)
    assert surviving(finished) == []
    assert (finished / "my-notes.txt").read_text() == "old"
    assert (finished / "settings.yml").read_text() == "seed: 2\n"
    assert json.loads((finished / "run.json").read_text())["seed"] == 2


def test_a_run_does_not_remove_its_own_input(finished):
    with pytest.raises(RelprobeError, match="would replace"):
        folder.start(finished, f"model:\n  source: {finished / 'models/m'}\n", 1)
    assert surviving(finished) == OUTPUTS


def test_other_versions_clear_the_outputs(finished, monkeypatch):
    monkeypatch.setattr(provenance, "versions", lambda: {"relprobe": "99"})
    folder.start(finished, "seed: 1\n", 1)
    assert surviving(finished) == []


def test_a_write_cut_short_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, text, **options):
        path.write_bytes(text[:1].encode())
        raise OSError(errno.ENOSPC, "full")

    folder.write_atomically(tmp_path / "a.csv", "é\r\n")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="full"):
        folder.write_atomically(tmp_path / "a.csv", "new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == ["é\r\n".encode()]
