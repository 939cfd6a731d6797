"""Charts of estimates with their intervals, how all charts look, and how a notebook stores them."""

import base64
import sys
from io import BytesIO
from typing import Any

import altair as alt
import pandas as pd
import vl_convert
from PIL import Image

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


def estimates(
    table: pd.DataFrame,
    value: str,
    by: str,
    title: str,
    *,
    colour: str | None = None,
    beside: str | None = None,
    spec: str = ".0%",
    zero: bool = True,
) -> alt.LayerChart | alt.FacetChart:
    """A dot and whisker for each `Interval` in the column `value`, on the row named by `by`.

    `beside` is a column of reference values, such as chance. They are drawn as black ticks.
    """
    beside = beside if beside in table and table[beside].notna().any() else None
    rows = [
        dict(zip(("value", "low", "high"), row[value], strict=True))
        | {key: row[key] for key in (by, colour, beside) if key}
        for row in table.to_dict("records")
        if pd.notna(row[value].value)
    ]
    height = alt.Step(13 if colour else 24)
    base = alt.Chart(pd.DataFrame(rows), width=380, height=height)
    order = {key: list(dict.fromkeys(row[key] for row in rows)) for key in (by, colour) if key}
    base = base.encode(alt.Y(f"{by}:N", title=None).scale(domain=order[by]))
    styles: list[alt.Color | alt.Shape] = []
    if colour:
        base = base.encode(alt.YOffset(f"{colour}:N").scale(domain=order[colour]))
        legend = alt.Legend(orient="bottom", direction="vertical", title=None)
        styles = [
            alt.Color(f"{colour}:N", sort=None, legend=legend),
            alt.Shape(f"{colour}:N", sort=None, legend=legend),
        ]
    x = alt.X("value:Q", title=value, axis=alt.Axis(format=spec, tickCount=6)).scale(zero=zero)
    tips, tip = [f"{key}:N" for key in (by, colour) if key], ".1%" if "%" in spec else spec
    numbers = [alt.Tooltip(f"{key}:Q", format=tip) for key in ("value", "low", "high")]
    layers = [
        base.mark_rule(color="#777777").encode(
            alt.X("low:Q", title=value), x2="high:Q", tooltip=tips + numbers
        ),
        base.mark_point(filled=True, size=70, opacity=1).encode(x, *styles, tooltip=tips + numbers),
    ]
    if beside:
        ticks = base.mark_tick(color="black", thickness=2, size=12)
        reference = [*tips, alt.Tooltip(f"{beside}:Q", title=beside, format=tip)]
        layers.append(ticks.encode(alt.X(f"{beside}:Q", title=value), tooltip=reference))
    subtitle = "Lines are 95% intervals." + (f" Black ticks: {beside}." if beside else "")
    return alt.layer(*layers, title=alt.Title(title, subtitle=subtitle, frame="bounds"))


def _theme() -> alt.theme.ThemeConfig:
    return {
        "config": {
            "background": "white",
            "view": {"continuousWidth": 420, "continuousHeight": 240, "stroke": None},
            "mark": {"color": PALETTE[0], "tooltip": True},
            "tooltipFormat": {"numberFormat": ",.3~f"},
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
    drawn, picture = Image.open(BytesIO(vl_convert.vegalite_to_png(spec, scale=1))), BytesIO()
    drawn.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(picture, "PNG")
    return {
        MIME_TYPE: spec,
        "image/png": base64.b64encode(picture.getvalue()).decode("ascii"),
        "text/plain": "<chart>",
    }
