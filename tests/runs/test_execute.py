"""`relprobe run` on a stand-in book of two tiny chapters."""

import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import nbformat
import psutil
import pytest
import yaml
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from relprobe import paths
from relprobe.cli import main
from relprobe.runs import book

CHAPTER = """
from relprobe import load_dataset
from relprobe.runs import Run
run = Run(params, None, out, chapter={name!r})
data = load_dataset(**run.settings.data[0].model_dump())
run.save_metrics({{{name!r}: len(data.test)}})
{code}
run.finish()
"""
FIRST = """
import json, os, sys
from tqdm.auto import tqdm
for _ in tqdm(range(3), desc="Cou" + "nting"):
    pass
run.draft("tables/seen.csv").write_text(json.dumps([sys.executable, os.environ["RELPROBE_DATA"]]))
print("fresh", "result")
"""


def write_chapter(root, name, code):
    committed = [new_output("stream", name="stdout", text="published result")]
    cells = [
        new_markdown_cell(f"# Title of {name}\n\nProse."),
        new_code_cell("params = 'x'\nout = None", metadata={"tags": ["parameters"]}),
        new_code_cell(CHAPTER.format(name=name, code=code), outputs=committed),
    ]
    notebook = new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})
    nbformat.write(notebook, root / "notebooks" / f"{name}.ipynb")


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = tmp_path / "a {book}"
    for name in "_static", "_ext":
        shutil.copytree(paths.root() / "book" / name, root / "book" / name)
    shutil.copy(paths.root() / "_config.yml", root)
    (root / "book/index.md").write_text("# Stand-in\n")
    listed = [{"file": "notebooks/01_first"}, {"file": "notebooks/02_second"}]
    toc = {"format": "jb-book", "root": "book/index", "parts": [{"chapters": listed}]}
    (root / "_toc.yml").write_text(yaml.safe_dump(toc))
    (root / "params").mkdir()
    (root / "params/tiny.yml").write_text("name: tiny\n")
    (root / "notebooks").mkdir()
    write_chapter(root, "01_first", FIRST)
    write_chapter(root, "02_second", "pass")
    monkeypatch.setattr(paths, "root", lambda: root)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RELPROBE_DATA", "data")
    return root


@pytest.fixture
def unrendered(monkeypatch):
    """In place of Sphinx, html/ gets each chapter's opening text and the figures of the pages."""

    def build(staging):
        html = staging / "_build/html"
        html.mkdir(parents=True)
        shutil.copy(staging / book.RESULTS, html)
        for path in staging.glob("notebooks/*"):
            (html / path.stem).write_text(nbformat.read(path, 4).cells[0].source)

    monkeypatch.setattr(book, "_build", build)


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
    seen = json.loads((run / "tables/seen.csv").read_text())
    assert seen == [sys.executable, str(Path("data").resolve())]
    saved = (run / "notebooks/01_first.ipynb").read_text()
    assert "Counting" not in saved and str(root.parent) not in saved
    assert "fresh result" in (run / "html/notebooks/01_first.html").read_text()
    second = (run / "html/notebooks/02_second.html").read_text()
    assert "has not been run" in second and "published result" not in second
    assert not list(run.glob(".draft-*")) and not list(run.rglob("*yours*"))


@pytest.fixture
def hub(monkeypatch):
    """A model hub on loopback that has no model."""

    class Empty(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(404)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield
        server.shutdown()


def test_a_failed_rerun_changes_nothing(root, unrendered, hub, contents, capsys):
    assert main(["run", "tiny", "--out", "here"]) == 0
    before = contents(Path("here"))
    assert main(["run", "tiny", "--out", "here", "--set", "data=typo.csv"]) == 1
    assert "'typo.csv' is neither a file" in capsys.readouterr().err
    training = "import relprobe; relprobe.train(data, relprobe.Training(encoder='nobody/encoder'))"
    write_chapter(root, "02_second", training)
    assert main(["run", "tiny", "--out", "here", "--set", "data.limit=40"]) == 1
    message = capsys.readouterr().err.partition("relprobe: ")[2]
    assert "nobody/encoder" in message and len(message.splitlines()) < 5
    assert contents(Path("here")) == before


def test_chapters_share_a_process_and_no_variable(root, unrendered):
    for name in "01_first", "02_second":
        seen = f"import os; run.save_metrics({{'{name} pid': os.getpid()}})"
        write_chapter(root, name, f"assert 'os' not in globals() and len(In) == 4; {seen}")
    assert main(["run", "tiny", "--out", "here"]) == 0
    figures = json.loads(Path("here/summary.json").read_text())
    assert figures["01_first_pid"] == figures["02_second_pid"]
    assert not psutil.pid_exists(int(figures["01_first_pid"]))


def test_a_first_run_that_fails_keeps_its_finished_chapters(root, capsys):
    write_chapter(root, "02_second", "1 / 0")
    assert main(["run", "tiny", "--out", "here"]) == 1
    cause = "02_second failed in cell In [3]: ZeroDivisionError: division by zero"
    assert cause in capsys.readouterr().err
    assert [file.stem for file in Path("here/notebooks").iterdir()] == ["01_first"]


def test_the_book_does_not_pass_off_an_earlier_chapter_as_fresh(root, unrendered, corpus):
    def rerun(params, *options):
        assert main(["run", params, "--out", "here", "--only", "2", *options]) == 0
        assert Path("here/tables/seen.csv").is_file()
        shown = json.loads(Path("here/html/results.json").read_text())
        return Path("here/html/01_first").read_text(), list(shown)

    assert main(["run", "tiny", "--out", "here", "--set", f"data={corpus}"]) == 0
    assert "warning" not in Path("here/html/01_first").read_text()
    settings = Path("here/settings.yml")
    settings.write_text(settings.read_text().replace("budget: 1000", "budget: 9"))
    page, figures = rerun(str(settings))
    assert "other settings** than the latest run, under `attack`" in page
    assert figures == ["02_second"]
    corpus.write_text(corpus.read_text().replace('"the"', '"one"'))
    page, figures = rerun("tiny", "--set", f"data={corpus}")
    assert "out of date.** Changed since this chapter ran: mine.jsonl" in page
    assert figures == ["02_second"]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import os; raise OSError(28, os.strerror(28))", "the disk is full"),
        ("import os; os._exit(1)", "its Python process died"),
    ],
    ids=["disk", "death"],
)
def test_known_failures_have_no_traceback(root, capsys, code, message):
    write_chapter(root, "01_first", code)
    assert main(["run", "tiny"]) == 1
    printed = capsys.readouterr().err
    assert message in printed and "Traceback" not in printed


@pytest.mark.parametrize("fault", [["--set", "sede=1"], ["--only", "9"]])
def test_nothing_starts_on_a_bad_command(root, fault):
    assert main(["run", "tiny", *fault]) == 1
    assert not Path("runs").exists()
