"""The Sphinx extension: pages that work with no network, and what is generated in them."""

from sphinx.application import Sphinx
from sphinx.util.typing import ExtensionMetadata

from relprobe.pages import launch, mathml, vega
from relprobe.pages.comparison import Comparison
from relprobe.pages.excerpts import Excerpt, Headline
from relprobe.pages.figures import Figure, Findings
from relprobe.pages.library import Library, Modules
from relprobe.pages.parameters import Parameters


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_html_math_renderer("mathml", (mathml.visit_inline, None), (mathml.visit_block, None))
    app.add_role("figure", Figure())
    for directive in Comparison, Excerpt, Findings, Headline, Library, Modules, Parameters:
        app.add_directive(directive.__name__.lower(), directive)
    app.connect("doctree-read", launch.add_button)
    app.connect("html-page-context", vega.link_scripts)
    app.connect("build-finished", vega.write_bundle)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
