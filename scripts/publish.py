"""Replace the committed outputs with a finished run's, or refuse and change nothing."""

import argparse
import copy
import json
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import nbformat
import vl_convert
from nbformat import NotebookNode

import leaks
from relprobe import paths
from relprobe.contributions.corpus import corpus_named
from relprobe.data import load_dataset
from relprobe.display.charts import MIME_TYPE
from relprobe.errors import RelprobeError
from relprobe.files import write_atomically
from relprobe.runs import book, chapters, folder
from relprobe.runs.kernel import WIDGET
from relprobe.runs.parameters import load_settings
from relprobe.runs.settings import Settings

PICTURE, TABLES = "book/headline.png", "book/tables"
_PROGRESS = re.compile(r"(?m)^.*(?:\d%\||\[\d[\d:]+(?:<[\d:?]+)?, .*/.*\]).*\n?")


def publish(run: Path, only: Sequence[str] = ()) -> None:
    """Take over each chapter's outputs, tables and figures, and redraw the README's picture.

    With `only`, just those chapters are taken, and every figure that they do not give stays. A
    chapter that had only sample data shows only the method, and gives no figure.
    """
    root = paths.root()
    chosen = [chapter for name in only for chapter in chapters.find(name)] or chapters.listed()
    results = folder.results(run)
    for chapter in chosen:
        if not (chapter.stem in results and (run / chapter).is_file()):
            raise RelprobeError(f"{run} is not a finished run: it has no {chapter}.")
    figures = json.loads((root / book.RESULTS).read_bytes()) if only else {}
    notebooks, tables, settings, faults = {}, {}, [], []
    with folder.locked(run):
        for chapter in chosen:
            name, result = chapter.as_posix(), results[chapter.stem]
            try:
                notebooks[name] = transplant(*(nbformat.read(top / name, 4) for top in (root, run)))
            except RelprobeError as error:
                faults.append(f"{name}: {error}")
            settings.append(load_settings(run / folder.settings_file(chapter.stem)))
            figures |= {} if _on_samples(settings[-1]) else result.metrics
            for table in (run / file for file in result.files if Path(file).match("tables/*.csv")):
                tables[f"{TABLES}/{chapter.stem}/{table.name}"] = table.read_bytes().decode()
    corpus, own = list(_corpus(settings)), list(_papers("sample"))
    if faults := faults + leaks.faults(notebooks, corpus, own):
        raise RelprobeError("\n  ".join(["Nothing was published:", *faults]))
    for name, reason in leaks.unfit_tables(tables, corpus, own).items():
        print(f"Left out {name}: {reason}")
        del tables[name]

    for chapter in chosen:
        shutil.rmtree(root / TABLES / chapter.stem, ignore_errors=True)
    texts = tables | {
        name: nbformat.writes(notebook) + "\n" for name, notebook in notebooks.items()
    }
    texts[book.RESULTS] = json.dumps(figures, indent=1, sort_keys=True) + "\n"
    for name, text in texts.items():
        write_atomically(root / name, text)
    published = (nbformat.read(root / chapter, 4) for chapter in chapters.listed())
    if charts := [chart for notebook in published for chart in _headlines(notebook)]:
        (root / PICTURE).write_bytes(vl_convert.vegalite_to_png(charts[-1], scale=2))
    print(f"Published {', '.join(notebooks)}, with {len(tables)} tables.")


def transplant(source: NotebookNode, executed: NotebookNode) -> NotebookNode:
    """`source` with the outputs of `executed`. None of the run's cells or metadata come along."""
    notebook = copy.deepcopy(source)
    cells, done = _code(notebook), _code(executed)
    if [cell.source for cell in cells] != [cell.source for cell in done]:
        raise RelprobeError("its code has changed since the run")
    for count, (cell, other) in enumerate(zip(cells, done, strict=True), start=1):
        cell.execution_count = count
        cell.outputs = [kept for output in other.outputs if (kept := _quiet(output, count))]
    return notebook


def _on_samples(settings: Settings) -> bool:
    sources = {settings.pipeline.source, *(data.test or data.source for data in settings.data)}
    return sources <= {None, "sample"}


def _code(notebook: NotebookNode) -> list[NotebookNode]:
    """The install cell is left out: it has no output, and `make link` may have changed it."""
    return [
        cell
        for cell in notebook.cells
        if cell.cell_type == "code"
        and not {"install", "injected-parameters"} & set(cell.metadata.get("tags", []))
    ]


def _quiet(output: NotebookNode, count: int) -> NotebookNode | None:
    output = copy.deepcopy(output)
    if output.output_type == "stream":
        output.text = _PROGRESS.sub("", output.text)
        return output if output.name == "stdout" and output.text.strip() else None
    if len(output.get("data", {})) > 1:
        output.data.pop("text/plain", None)  # an object's repr, where something better is shown
    if "execution_count" in output:
        output.execution_count = count
    return None if WIDGET in output.get("data", {}) else output


def _headlines(notebook: NotebookNode) -> Iterator[dict[str, Any]]:
    for cell in _code(notebook):
        if "headline" in cell.metadata.get("tags", []):
            yield from (o.data[MIME_TYPE] for o in cell.outputs if MIME_TYPE in o.get("data", {}))


def _corpus(settings: Sequence[Settings]) -> Iterator[str]:
    """Every sentence of the chapters' data that is not the project's own."""
    sources = {source.model_dump_json(): source for each in settings for source in each.data}
    for source in sources.values():
        data = load_dataset(**source.model_dump())
        if not data.is_sample:
            yield from (example.text for example in data.train + data.validation + data.test)
    for papers in {each.pipeline.source for each in settings} - {None, "sample"}:
        yield from _papers(str(papers))


def _papers(source: str) -> Iterator[str]:
    train, test = corpus_named(source, note=lambda _: None)
    return (sentence for paper, _ in train + test for sentence in paper.sentences)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run folder")
    parser.add_argument("--only", nargs="+", default=(), help="chapters, by number or name")
    try:
        publish(**vars(parser.parse_args()))
    except (RelprobeError, OSError) as error:
        sys.exit(f"relprobe: {error}")


if __name__ == "__main__":
    main()
