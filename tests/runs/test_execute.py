"""`relprobe run` on a stand-in book of two tiny chapters."""

import json
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import nbformat
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from relprobe.cli import main
from relprobe.runs import book, resources

FIRST = """
import json, os, sys
from tqdm.auto import tqdm
for _ in tqdm(range(3), desc="Cou" + "nting"):
    pass
seen = [sys.executable, params, changes, out, os.environ["RELPROBE_DATA"]]
with open("summary.json", "w") as file:
    json.dump(seen, file)
print("fresh", "result")
"""


def write_chapter(root, name, code):
    committed = [new_output("stream", name="stdout", text="published result")]
    cells = [
        new_markdown_cell(f"# Title of {name}\n\nProse."),
        new_code_cell("params = 'x'\nchanges = {}\nout = None", metadata={"tags": ["parameters"]}),
        new_code_cell(code, outputs=committed),
    ]
    notebook = new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
    nbformat.write(notebook, root / "notebooks" / f"{name}.ipynb")


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "a {book}"
    shutil.copytree(resources.root() / "book/_static", root / "book/_static")
    shutil.copy(resources.root() / "_config.yml", root)
    (root / "book/index.md").write_text("# Stand-in\n")
    listed = [{"file": "notebooks/01_first"}, {"file": "notebooks/02_second"}]
    toc = {"format": "jb-book", "root": "book/index", "parts": [{"chapters": listed}]}
    (root / "_toc.yml").write_text(yaml.safe_dump(toc))
    (root / "params").mkdir()
    (root / "params/tiny.yml").write_text("name: tiny\n")
    (root / "notebooks").mkdir()
    write_chapter(root, "01_first", FIRST)
    write_chapter(root, "02_second", "pass")
    monkeypatch.setattr(resources, "root", lambda: root)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RELPROBE_DATA", "data")
    return root


def test_one_chapter_runs_here_and_the_book_shows_only_its_results(root, monkeypatch, capfd):
    decoy = root / "kernels/python3"
    decoy.mkdir(parents=True)
    (decoy / "kernel.json").write_text('{"argv": ["false"], "display_name": "", "language": ""}')
    monkeypatch.setenv("JUPYTER_PATH", str(root))

    assert main(["run", "tiny", "--only", "1"]) == 0

    run = Path("runs/tiny").resolve()
    printed = capfd.readouterr()
    assert printed.out == f"{run / 'html/index.html'}\n"
    assert "Counting: 100%" in printed.err
    assert "Chapter 01_first (1 of 1) took" in printed.err
    assert "warning" not in printed.err.lower()
    seen = json.loads((run / "summary.json").read_text())
    assert seen == [sys.executable, "settings.yml", {}, ".", str(Path("data").resolve())]
    saved = (run / "notebooks/01_first.ipynb").read_text()
    assert "Counting" not in saved
    assert str(root.parent) not in saved
    assert "fresh result" in (run / "html/notebooks/01_first.html").read_text()
    second = (run / "html/notebooks/02_second.html").read_text()
    assert "has not been run" in second
    assert "published result" not in second


def test_a_failure_keeps_earlier_chapters_until_the_settings_change(root, monkeypatch, capsys):
    write_chapter(root, "02_second", "1 / 0")
    assert main(["run", "tiny", "--out", "here"]) == 1
    cause = "02_second failed in cell In [3]: ZeroDivisionError: division by zero"
    assert cause in capsys.readouterr().err
    assert [file.stem for file in Path("here/notebooks").iterdir()] == ["01_first"]

    write_chapter(root, "02_second", "pass")
    monkeypatch.setattr(book, "render", Mock())
    assert main(["run", "tiny", "--out", "here", "--only", "2", "--set", "training.seed=99"]) == 0
    assert [file.stem for file in Path("here/notebooks").iterdir()] == ["02_second"]
    assert not Path("here/summary.json").exists()
    assert json.loads(Path("here/run.json").read_text())["seed"] == 99


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("from relprobe.errors import *; raise RelprobeError('Bad span.')", "[3]: Bad span.\n"),
        ("import os; raise OSError(28, os.strerror(28))", "the disk is full"),
        ("import os; os._exit(1)", "its Python process died"),
    ],
    ids=["user", "disk", "death"],
)
def test_known_failures_have_no_traceback(root, capsys, code, message):
    write_chapter(root, "01_first", code)
    assert main(["run", "tiny"]) == 1
    printed = capsys.readouterr().err
    assert message in printed
    assert "Traceback" not in printed


@pytest.mark.parametrize("fault", [["--set", "sede=1"], ["--only", "9"]])
def test_nothing_starts_on_a_bad_command(root, fault):
    assert main(["run", "tiny", *fault]) == 1
    assert not Path("runs").exists()
