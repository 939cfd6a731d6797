"""Plots of estimates with their intervals."""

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
    zero: bool = True,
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
    x = alt.X("value:Q", title=value, axis=alt.Axis(format=spec, tickCount=6)).scale(zero=zero)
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


def trade_off(
    table: pd.DataFrame, x: str, y: str, name: str, cost: str
) -> alt.LayerChart | alt.FacetChart:
    """Accuracy `y` against accuracy `x`, with dashed rules through the first row, the baseline.

    The columns "`x` change" and "`y` change" hold each row's paired difference from it.
    """
    records = table.to_dict("records")
    rows = [
        {"name": row[name], "cost": row[cost], "x": row[x], "y": row[y]}
        | {"right": row[x] >= records[0][x]}
        | {f"x {end}": records[0][x] + getattr(row[f"{x} change"], end) for end in ("low", "high")}
        | {f"y {end}": records[0][y] + getattr(row[f"{y} change"], end) for end in ("low", "high")}
        for row in records
    ]
    base = alt.Chart(pd.DataFrame(rows), width=420, height=330)
    scale, axis = alt.Scale(zero=False, nice=False, padding=12), alt.Axis(format=".1%", tickCount=6)
    across, left = (
        alt.X(f, title=f"{x} accuracy", scale=scale, axis=axis) for f in ("x:Q", "x low:Q")
    )
    up, low = (alt.Y(f, title=f"accuracy {y}", scale=scale, axis=axis) for f in ("y:Q", "y low:Q"))
    baseline = alt.Chart(pd.DataFrame(rows[:1])).mark_rule(strokeDash=[4, 3])
    lines, tips = base.mark_rule(color="#d0d0d0"), ["name:N", "x:Q", "y:Q", "cost:Q"]
    size = alt.Size(
        "cost:Q",
        title=cost,
        scale=alt.Scale(range=[15, 170]),
        legend=alt.Legend(orient="bottom", tickCount=4),
    )
    names = base.encode(across, up, text="name:N")
    subtitle = "Lines are 95% intervals for the difference from the dashed baseline."
    return alt.layer(
        baseline.encode(across),
        baseline.encode(up),
        lines.encode(left, up, x2="x high:Q"),
        lines.encode(across, low, y2="y high:Q"),
        base.mark_circle(opacity=0.85).encode(across, up, size, tooltip=tips),
        names.mark_text(align="left", dx=9, dy=-6).transform_filter("datum.right"),
        names.mark_text(align="right", dx=-9, dy=-6).transform_filter("!datum.right"),
        title=alt.Title("What each repair buys", subtitle=subtitle, frame="bounds"),
    )
