"""Live charts in the pages, drawn by the copy of Vega that vl-convert carries."""

import html
import json
from pathlib import Path
from typing import Any

import vl_convert
from docutils import nodes
from myst_nb.core.render import MimeData, MimeRenderPlugin, NbElementRenderer
from sphinx.application import Sphinx

from relprobe.display.charts import MIME_TYPE

BUNDLE = "vega-bundle.js"
OPENING = '<div class="chart" tabindex="0" data-spec='


class ChartPlugin(MimeRenderPlugin):
    """Turns a cell's chart into an element that book/_static/charts.js fills."""

    @staticmethod
    def handle_mime(
        renderer: NbElementRenderer, data: MimeData, inline: bool
    ) -> list[nodes.Element] | None:
        return [element(data.content)] if data.mime_type == MIME_TYPE else None


def element(spec: Any) -> nodes.Element:
    text = html.escape(json.dumps(spec, separators=(",", ":")))
    return nodes.raw(text=f'{OPENING}"{text}"></div>', format="html")


def link_scripts(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    if OPENING in context.get("body", ""):
        app.add_js_file(BUNDLE, loading_method="defer")
        app.add_js_file("charts.js", loading_method="defer")


def write_bundle(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.format == "html":
        bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
        # Without the function, the bundle's top-level names collide with the theme's.
        script = f"(() => {{\n{bundle}\n}})();\n"
        Path(app.outdir, "_static", BUNDLE).write_text(script, encoding="utf-8")
