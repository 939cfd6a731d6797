"""How Altair charts look, and the form in which a notebook stores them."""

import base64
import sys
from typing import Any

import altair as alt
import vl_convert

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness. Wine
# stands in for their yellow, which is lost on white.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#882255", "#555555")
# JupyterLab and nbformat reject the type that Altair writes for Vega-Lite 6.
MIME_TYPE = "application/vnd.vegalite.v5+json"


def enable() -> None:
    """Turn on the book's theme and renderer for every chart that follows."""
    alt.theme.register("relprobe", enable=True)(_theme)
    if "google.colab" not in sys.modules:
        alt.renderers.register("relprobe", _render)
        alt.renderers.enable("relprobe")


def _theme() -> alt.theme.ThemeConfig:
    return {
        "config": {
            "background": "white",
            "view": {"continuousWidth": 420, "continuousHeight": 240, "stroke": None},
            "mark": {"color": PALETTE[0], "tooltip": True},
            "text": {"color": "#222222"},
            "rule": {"color": "#555555"},
            "range": {"category": list(PALETTE)},
            "title": {"anchor": "start", "fontSize": 14, "subtitleColor": "#555555"},
            "axis": {
                "gridColor": "#e8e8e8",
                "labelFontSize": 11,
                "labelLimit": 260,
                "titleFontSize": 12,
                "titleFontWeight": "normal",
            },
            "legend": {"labelFontSize": 11, "labelLimit": 340, "titleFontSize": 12},
            "header": {"labelFontSize": 12, "titleFontSize": 12},
        }
    }


def _render(spec: dict[str, Any], **_: Any) -> dict[str, Any]:
    """The live chart, and a picture for GitHub and for notebooks that are not yet trusted."""
    if "datasets" in spec and not any(spec["datasets"].values()):
        return {"text/html": "<p><em>There is nothing to draw in this run.</em></p>"}
    picture = vl_convert.vegalite_to_png(spec, scale=1)
    return {
        MIME_TYPE: spec,
        "image/png": base64.b64encode(picture).decode("ascii"),
        "text/plain": "<chart>",
    }
