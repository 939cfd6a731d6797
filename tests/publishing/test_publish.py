"""From a run folder to the checkout, and from a run folder to its own pages."""

import json
import re

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_output

from publish import publish
from relprobe.display.charts import MIME_TYPE
from relprobe.errors import RelprobeError
from relprobe.runs import book, folder
from relprobe.runs.parameters import load_settings
from relprobe.runs.run import Run

LICENSED = "Long after the flood <e1>Osk Mill</e1> was rebuilt by the widow <e2>Una Reed</e2>."
CHART = {"title": "Fresh chart", "data": {"values": [{"a": 1}]}, "mark": "bar"}
PAGE = """# Stand-in

Old {figure}`old`, new {figure}`mine_accuracy:.2f`.

```{findings}
- On DATA it is right
  on {figure}`DATA_accuracy`.
- Repair gains {figure}`repair_failure_reduction`.
```

```{headline}
```
"""


def execute(root, run, name, *outputs, metrics=None, **tables):
    """Leave the chapter in the run folder as `relprobe run` would."""
    changes = {"data": {"test": str(run.parent / "mine.tsv")}}
    chapter = Run("sample", changes, run, chapter=name.removesuffix(".ipynb"))
    notebook = nbformat.read(root / "notebooks" / name, 4)
    notebook.metadata.papermill = {"duration": 1.5}
    notebook.cells[-1].metadata.papermill = {"start_time": "2027-01-02T10:00:00"}
    notebook.cells[-1].update(outputs=list(outputs), execution_count=9)
    notebook.cells.insert(3, new_code_cell("out = '.'", metadata={"tags": ["injected-parameters"]}))
    nbformat.write(notebook, chapter.draft(f"notebooks/{name}"))
    chapter.save_metrics(metrics or {})
    for table, cell in tables.items():
        chapter.save_table(table, pd.DataFrame({"n": [1], "cell": [cell]}))
    chapter.finish()


@pytest.fixture
def run(root, tmp_path):
    run = tmp_path / "run"
    (root / "params/sample.yml").write_text("name: sample\n")
    (tmp_path / "mine.tsv").write_text(f"text\trelation\n{LICENSED}\trebuilt_by\n")
    execute(
        root,
        run,
        "01_one.ipynb",
        new_output("stream", name="stderr", text="a warning\n"),
        new_output(
            "stream", text="\r 50%|█ | 1/2 [00:01<00:01, 1it/s]\n3it [00:01, 2it/s]\nkept\n"
        ),
        new_output("display_data", {"application/vnd.jupyter.widget-view+json": {}}),
        new_output("display_data", {MIME_TYPE: CHART, "image/png": "AA==", "text/plain": "<c>"}),
        metrics={"mine_majority_share": 1, "mine_accuracy": 0.75},
        scores="fine",
    )
    execute(root, run, "02_two.ipynb")
    return run


def figures(root):
    return json.loads((root / "book/results.json").read_text())


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_results_come_over_and_nothing_else(root, run):
    before = nbformat.read(root / "notebooks/01_one.ipynb", 4)
    publish(run)
    after = nbformat.read(root / "notebooks/01_one.ipynb", 4)
    nbformat.validate(after)
    printed, drawn = after.cells[-1].outputs
    assert printed.text == "kept\n" and drawn.data == {MIME_TYPE: CHART, "image/png": "AA=="}
    for cell in after.cells[1:]:
        cell.update(outputs=[], execution_count=None)
    assert after == before
    assert figures(root) == {"mine_majority_share": 1, "mine_accuracy": 0.75}
    assert (root / "book/tables/01_one/scores.csv").read_text() == "n,cell\n1,fine\n"
    assert (root / "book/headline.png").read_bytes().startswith(b"\x89PNG")
    once = contents(root)
    publish(run)
    assert contents(root) == once


def test_one_chapter_comes_over_and_the_others_stay(root, run, tmp_path):
    execute(root, run, "02_two.ipynb", metrics={"gain": 0.25}, gone="old")
    publish(run)
    before = contents(root)
    other, printed = tmp_path / "other", new_output("stream", text="new")
    execute(root, other, "02_two.ipynb", printed, metrics={"gain": 0.5}, added="new")
    publish(other, only=["2"])
    assert figures(root) == {"mine_majority_share": 1, "mine_accuracy": 0.75, "gain": 0.5}
    changed = {path.name for path, _ in before.items() ^ contents(root).items()}
    assert changed == {"02_two.ipynb", "results.json", "gone.csv", "added.csv"}


def test_a_table_with_licensed_text_or_a_path_is_left_out(root, run, capsys):
    execute(root, run, "02_two.ipynb", quoted=LICENSED, paths="/home/ada/x.csv", words="flood")
    publish(run)
    assert [path.name for path in root.glob("book/tables/02_two/*")] == ["words.csv"]
    assert "quoted.csv: a corpus sentence" in capsys.readouterr().out


def leak(root, run):
    execute(root, run, "02_two.ipynb", new_output("stream", text=LICENSED))


def edit(root, run):
    path = root / "notebooks/02_two.ipynb"
    path.write_text(path.read_text().replace("work()", "rest()"))


def interrupt(root, run):
    (run / "notebooks/02_two.ipynb").unlink()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (leak, "02_two.ipynb, cell 4: a corpus sentence"),
        (edit, "02_two.ipynb: its code has changed"),
        (interrupt, "not a finished run"),
    ],
)
def test_a_refusal_changes_nothing(root, run, fault, message):
    fault(root, run)
    before = contents(root)
    with pytest.raises(RelprobeError, match=message):
        publish(run)
    assert contents(root) == before


def test_a_runs_pages_show_its_own_figures_chart_and_tables(root, run, tmp_path):
    (root / "book/index.md").write_text(PAGE)
    html = book.render(run, load_settings(run / folder.SETTINGS), tmp_path)
    page = (html / "book/index.html").read_text()
    text = " ".join(re.sub("<[^>]+>", "", page).split())
    assert "Old –, new 0.75." in text and "On mine it is right on 75.0%." in text
    assert "Repair gains" not in text and "Fresh chart" in page
    [table] = re.findall('href="([^"]+csv)"', (html / "notebooks/01_one.html").read_text())
    assert (html / "notebooks" / table).read_text() == "n,cell\n1,fine\n"
    assert ".csv" not in (html / "notebooks/02_two.html").read_text()


def test_a_run_with_no_results_borrows_none(root, run, tmp_path):
    (root / "book/index.md").write_text(PAGE)
    config = root / "_config.yml"
    config.write_text(re.sub("  url: .*", '  url: ""', config.read_text()))
    publish(run)
    html = book.render(folder.claim(tmp_path / "empty"), load_settings({}), tmp_path)
    page = (html / "book/index.html").read_text()
    assert "Old –, new –." in page and "have not been run" in page and "Fresh chart" not in page
    chapter = (html / "notebooks/01_one.html").read_text()
    assert "cannot open in Colab" in chapter and "colab.research" not in chapter
    assert "make lab" in chapter and ".csv" not in chapter
