"""The contribution graph of one paper or of many, from the shipped system or a run's."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from relprobe.contributions import System
from relprobe.contributions.files import first_few, hidden, to_stderr
from relprobe.data.reading import FilePath
from relprobe.errors import RelprobeError
from relprobe.manuscripts.reading import ending, read_paper
from relprobe.manuscripts.report import Report, kind_of, merged, report, save_merged
from relprobe.paths import located, root
from relprobe.progress import bar

SAVED = Path("models", "contributions")
"""Where chapter 7 leaves its system in a run folder."""
SHIPPED = Path("published", "models", "ncg")
_ENDINGS = (".pdf", ".txt", ".md", ".markdown")


def extract(paper: FilePath, run: FilePath | System | None = None) -> Report:
    """The triples of a paper in plain text, Markdown or PDF.

    `run` is a run folder or, to load it once for many papers, what `load_extractor` gives.
    Without it, the shipped system is loaded.
    """
    source = read_paper(paper)
    system = load_extractor(run) if run is None or isinstance(run, str | os.PathLike) else run
    return report(source, system.extract(source.paper))


def load_extractor(run: FilePath | None = None) -> System:
    """The shipped Task 11 system, or the one that chapter 7 saved in a run folder."""
    folder = _system_folder(run)
    from relprobe.contributions.system import load_system  # imports torch

    return load_system(folder)


def extract_command(
    given: Sequence[str], run: FilePath | None, outputs: Sequence[FilePath]
) -> None:
    """`relprobe extract`: write the graphs of these files and folders to `outputs`, or print JSON.

    A paper that cannot be read is named and passed over, and is an error once the rest is written.
    """
    several = len(given) > 1 or Path(given[0]).expanduser().is_dir()
    papers = _papers(given)
    _check_outputs(outputs, [*map(Path, papers), *_system_folder(run).rglob("*")], several)
    system: System | None = None
    reports: dict[str, Report] = {}
    unread = []
    progress = bar(papers, "papers") if several else None

    def tell(message: str) -> None:
        if progress:
            progress.clear()
        to_stderr(message)

    for paper in progress or papers:
        name = os.fsencode(paper).decode(errors="replace")
        try:
            source = read_paper(paper, tell)
        except RelprobeError as error:
            if not several:
                raise
            tell(str(error))
            unread.append(name)
            continue
        system = system or _load_for_good(run)
        reports[name] = report(source, system.extract(source.paper))
        if not reports[name].findings:
            tell(f"{name}: the system found no triples")
    if reports:
        _write(reports, outputs, several)
    if unread:
        raise RelprobeError(
            f"{len(unread)} of {len(papers)} papers could not be read: {first_few(unread)}"
        )


def _system_folder(run: FilePath | None) -> Path:
    if run is None:
        return root() / SHIPPED
    folder = located(run)
    if not folder.is_dir():
        raise RelprobeError(f"{run}: no such run folder")
    if not (folder / SAVED).is_dir():
        raise RelprobeError(
            f"{run} has no trained Task 11 system ({SAVED.as_posix()}). "
            "Name no run to use the shipped system, or train one with "
            "`relprobe run ncg --only 7 --set pipeline.replica=false`."
        )
    return folder / SAVED


def _papers(given: Sequence[str]) -> list[str]:
    """The files as they are given and those of the folders, each once."""
    papers: dict[str, str] = {}
    for name in given:
        path = Path(name).expanduser()
        found = [name]
        if path.is_dir():
            files = list(_files(path))
            found = [file for file in files if ending(file) in _ENDINGS]
            if not found:
                raise RelprobeError(f"{name}: the folder holds no .pdf, .txt or .md file")
            if others := [file for file in files if ending(file) not in _ENDINGS]:
                to_stderr(f"files that are not .pdf, .txt or .md are left out: {first_few(others)}")
        for paper in found:
            papers.setdefault(os.path.realpath(os.path.expanduser(paper)), paper)
    return list(papers.values())


def _files(folder: Path) -> Iterator[str]:
    """All but the hidden files, at any depth, in the order of their names."""
    for path in sorted(folder.iterdir()):
        if hidden(path.name):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files(path)
        else:
            yield str(path)


def _check_outputs(outputs: Sequence[FilePath], inputs: list[Path], several: bool) -> None:
    """Refuse, before any work, an output of no known kind or one that would replace an input."""
    inputs = [path for path in map(Path.expanduser, inputs) if path.exists()]
    for output in outputs:
        path = Path(output).expanduser()
        if path.exists() and any(map(path.samefile, inputs)):
            raise RelprobeError(f"{output} is an input, so it is left as it is: name another file")
        if path.is_dir():
            raise RelprobeError(f"{output} is a folder: name a file")
        kind_of(output, several)


def _load_for_good(run: FilePath | None) -> System:
    """Load without the garbage collector, which would scan torch's modules again and again."""
    gc.disable()
    try:
        return load_extractor(run)
    finally:
        gc.freeze()
        if "triton" in sys.modules:  # it would report its frozen objects as leaks
            atexit.register(gc.unfreeze)
        gc.enable()


def _write(reports: dict[str, Report], outputs: Sequence[FilePath], several: bool) -> None:
    first = next(iter(reports.values()))
    for path in outputs:
        if several or kind_of(path) == "csv":
            save_merged(reports, path)
        else:
            first.save(path)
    if not outputs:
        sys.stdout.buffer.write((merged(reports, "json") if several else first.to_json()).encode())
