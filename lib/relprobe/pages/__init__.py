"""The Sphinx extension that lets the pages work with no network, and lists the parameters."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from relprobe.pages import mathml, vega
from relprobe.pages.parameters import Parameters


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_html_math_renderer("mathml", (mathml.visit_inline, None), (mathml.visit_block, None))
    app.add_directive("parameters", Parameters)
    app.connect("html-page-context", vega.link_scripts)
    app.connect("build-finished", vega.write_bundle)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
