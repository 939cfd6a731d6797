"""The Sphinx extension that lets the book's pages work with no network."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from relprobe.pages import mathml, vega


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_html_math_renderer("mathml", (mathml.visit_inline, None), (mathml.visit_block, None))
    app.connect("html-page-context", vega.link_scripts)
    app.connect("build-finished", vega.write_bundle)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
