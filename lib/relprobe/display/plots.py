"""The one plot that every chapter needs: estimates with their intervals."""

import altair as alt
import pandas as pd


def estimates(
    table: pd.DataFrame,
    value: str,
    by: str,
    title: str,
    *,
    colour: str | None = None,
    beside: str | None = None,
    spec: str = ".0%",
) -> alt.LayerChart | alt.FacetChart:
    """A dot and whisker for each `Interval` in the column `value`, on the row named by `by`.

    `beside` is a column of reference values, such as chance. They are drawn as black ticks.
    """
    rows = [
        dict(zip(("value", "low", "high"), row[value], strict=True))
        | {key: row[key] for key in (by, colour, beside) if key}
        for row in table.to_dict("records")
        if pd.notna(row[value].value)
    ]
    height = alt.Step(13 if colour else 24)
    base = alt.Chart(pd.DataFrame(rows), width=380, height=height)
    base = base.encode(alt.Y(f"{by}:N", sort=None, title=None))
    styles: list[alt.Color | alt.Shape] = []
    if colour:
        base = base.encode(alt.YOffset(f"{colour}:N", sort=None))
        legend = alt.Legend(orient="bottom", direction="vertical", title=None)
        styles = [
            alt.Color(f"{colour}:N", sort=None, legend=legend),
            alt.Shape(f"{colour}:N", sort=None, legend=legend),
        ]
    x = alt.X("value:Q", title=value, axis=alt.Axis(format=spec, tickCount=6))
    tips = [f"{key}:N" for key in (by, colour) if key]
    numbers = [alt.Tooltip(f"{key}:Q", format=".3f") for key in ("value", "low", "high")]
    layers = [
        base.mark_rule(color="#777777").encode(alt.X("low:Q", title=value), x2="high:Q"),
        base.mark_point(filled=True, size=70, opacity=1).encode(x, *styles, tooltip=tips + numbers),
    ]
    if beside:
        ticks = base.mark_tick(color="black", thickness=2, size=12)
        layers.append(ticks.encode(alt.X(f"{beside}:Q", title=value)))
    subtitle = "Lines are 95% intervals." + (f" Black ticks: {beside}." if beside else "")
    return alt.layer(*layers, title=alt.Title(title, subtitle=subtitle, frame="bounds"))
