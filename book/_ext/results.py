"""A run's results in prose pages: `figure`, `estimate`, `findings`, `headline` and `excerpt`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective, SphinxRole
from sphinx.util.typing import ExtensionMetadata

import offline
from relprobe.runs.book import RESULTS

DASH = "–"
KEY = r"\{(?:figure|estimate)\}`(\w+)"
NAMES = {
    "sample": "the sample",
    "wiki80": "Wiki80",
    "wiki80_full": "the full Wiki80",
    "semeval2010": "SemEval-2010",
    "tacred": "TACRED",
    "mr": "MR",
}
SAMPLE = "This run is on **sample data**: its figures show the method, and are not findings."
NOTHING = "The chapters that give the findings have not been run with these settings."


def results(env: BuildEnvironment) -> dict[str, float]:
    path = env.srcdir / RESULTS
    env.note_dependency(str(path))
    return json.loads(path.read_bytes()) if path.is_file() else {}


def data_sets(figures: dict[str, float]) -> list[str]:
    """The run's data sets, as its keys spell them. Chapter 1 gives each this one figure."""
    names = [found[1] for key in figures if (found := re.fullmatch(r"(.+)_majority_share", key))]
    return [name for name in NAMES if name in names] + [name for name in names if name not in NAMES]


def shown(figure: float | None, spec: str = ".1%") -> str:
    return DASH if figure is None else format(figure, spec)


class Figure(SphinxRole):
    """{figure}`key` is a percentage, and {figure}`key:.3f` has the format that it names."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        key, *spec = self.text.split(":", 1)
        return [nodes.Text(shown(results(self.env).get(key), *spec))], []


class Estimate(SphinxRole):
    """The same with its 95% interval, from the keys that end in `_low` and `_high`."""

    def run(self) -> tuple[list[nodes.Node], list[nodes.system_message]]:
        (key, *spec), figures = self.text.split(":", 1), results(self.env)
        value, low, high = (shown(figures.get(key + end), *spec) for end in ("", "_low", "_high"))
        return [nodes.Text(value if low == DASH else f"{value} ({low} to {high})")], []


class Findings(SphinxDirective):
    """A list whose items stand only if the run has all their figures.

    An item with the word DATA, in its text and its keys, is repeated for each data set. The item
    CHAPTERS stands for what the cells that are tagged `finding` say.
    """

    has_content = True

    def run(self) -> list[nodes.Node]:
        figures = results(self.env)
        names = data_sets(figures)
        items = [
            item.replace("`DATA_", f"`{name}_").replace("DATA", NAMES.get(name, f"`{name}`"))
            for item in re.split(r"\n+(?=- )", "\n".join(self.content))
            for name in (names if "DATA" in item else [""])
        ]
        said = filter(None, (data.get("text/markdown") for data in _outputs(self.env, "finding")))
        found = "\n".join("- " + "".join(text).replace("\n", "\n  ") for text in said)
        known = (i for i in items if figures.keys() >= set(re.findall(KEY, i)))
        kept = list(filter(None, (found if i.strip() == "- CHAPTERS" else i for i in known)))
        note = [SAMPLE] if kept and "sample" in names else []
        return self.parse_text_to_nodes("\n\n".join([*note, "\n".join(kept) or NOTHING]))


class Headline(SphinxDirective):
    """The last chart from a cell tagged `headline`."""

    def run(self) -> list[nodes.Node]:
        charts = list(filter(None, map(offline.chart_html, _outputs(self.env, "headline"))))
        return [nodes.raw(text=chart, format="html") for chart in charts[-1:]]


class Excerpt(SphinxDirective):
    """The last Markdown from a cell with the given tag."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        outputs = _outputs(self.env, self.arguments[0])
        texts = [data["text/markdown"] for data in outputs if "text/markdown" in data]
        return self.parse_text_to_nodes("".join(texts[-1]) if texts else "")


def _outputs(env: BuildEnvironment, tag: str) -> Iterator[dict[str, Any]]:
    """Each output, by MIME type, of the chapters' cells that have this tag."""
    for path in sorted(env.srcdir.glob("notebooks/*.ipynb")):
        env.note_dependency(str(path))
        for cell in json.loads(path.read_bytes())["cells"]:
            if tag in cell["metadata"].get("tags", []):
                yield from (output.get("data", {}) for output in cell.get("outputs", []))


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_role("figure", Figure())
    app.add_role("estimate", Estimate())
    for directive in Excerpt, Findings, Headline:
        app.add_directive(directive.__name__.lower(), directive)
    return {"parallel_read_safe": True}
