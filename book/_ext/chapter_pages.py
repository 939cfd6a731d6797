"""What a chapter's page has beside its notebook: ways to run it, and its tables as CSV."""

from html import escape

import yaml
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata
from sphinx.writers.html5 import HTML5Translator

TABLES = "book/tables"
"""It has a folder of CSV files for each notebook."""
BUTTON = '<a class="sd-btn sd-btn-outline-primary" href="{}"{}>{}</a> '
LINKED = "It installs what it needs, in Colab or in any Jupyter."
LOCAL = (
    "To run it, save it in a checkout of relprobe, run <code>make lab</code> there and open it. "
    "This copy of the book has no GitHub address, so it cannot open in Colab."
)


class unsearched(nodes.General, nodes.Element):
    """HTML that is kept in an attribute, where the search index does not look."""


def visit_unsearched(writer: HTML5Translator, node: unsearched) -> None:
    writer.body.append(node["html"])
    raise nodes.SkipNode


def skip(writer: nodes.NodeVisitor, node: unsearched) -> None:
    raise nodes.SkipNode


def complete(app: Sphinx, doctree: nodes.document) -> None:
    page, body = app.env.docname, doctree.next_node(nodes.section)
    if not (page.startswith("notebooks/") and body):
        return
    # The colophon names every setting, so it would answer every search for one.
    for raw in list(doctree.findall(nodes.raw)):
        if 'class="colophon' in raw.astext():
            raw.replace_self(unsearched(html=raw.astext()))
    # They follow the first paragraph, which asks the chapter's question, or else the title.
    after = (body.first_child_matching_class(nodes.paragraph) or 0) + 1
    body[after:after] = [_ways_to_run(app, page), *_tables(app, page)]


def _ways_to_run(app: Sphinx, page: str) -> unsearched:
    config, notebook = app.srcdir / "_config.yml", f"{page}.ipynb"
    app.env.note_dependency(str(config))
    setting = yaml.safe_load(config.read_bytes())["repository"]
    repository = (setting["url"] or "").removeprefix("https://github.com/")
    line = BUTTON.format(escape(f"../_sources/{notebook}"), " download", "Download the notebook")
    if repository:
        path = f"{repository}/blob/{setting['branch']}/{notebook}"
        colab = escape(f"https://colab.research.google.com/github/{path}")
        line = BUTTON.format(colab, "", "Open in Colab") + line
    return unsearched(html=f'<p class="launch">{line}{LINKED if repository else LOCAL}</p>')


def _tables(app: Sphinx, page: str) -> list[nodes.Node]:
    files = sorted((app.srcdir / TABLES / page.removeprefix("notebooks/")).glob("*.csv"))
    files = [file for file in files if b"\n" in file.read_bytes().strip()]  # more than a header
    line = nodes.paragraph(text="Its tables:", classes=["tables"])
    for file in files:
        target = f"/{file.relative_to(app.srcdir).as_posix()}"
        line += [nodes.Text(" "), addnodes.download_reference(text=file.name, reftarget=target)]
    return [line] if files else []


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_node(unsearched, html=(visit_unsearched, None), latex=(skip, None))
    app.connect("doctree-read", complete, priority=400)  # before Sphinx collects the downloads
    return {"parallel_read_safe": True}
