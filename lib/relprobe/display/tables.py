"""Tables for reading: rounded, with intervals in small type, and all text escaped."""

from collections.abc import Mapping
from html import escape
from numbers import Integral, Real
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from relprobe.analysis.intervals import Interval


def show(table: pd.DataFrame, formats: Mapping[str, str] | None = None) -> None:
    """Fractions appear as percentages unless `formats` gives their column a format."""
    if table.empty:
        display(HTML("<p><em>Nothing falls in this table in this run.</em></p>"))
        return
    specs = [(formats or {}).get(column, ".1%") for column in table.columns]
    sides = ["left" if isinstance(cell, str) else "right" for cell in table.iloc[0]]
    head = "".join(
        f'<th style="text-align:{side}">{escape(str(column))}</th>'
        for column, side in zip(table.columns, sides, strict=True)
    )
    body, above = [], None
    for row in table.itertuples(index=False):
        cells = [_cell(value, spec) for value, spec in zip(row, specs, strict=True)]
        if isinstance(row[0], str) and row[0] == above:  # a group's name stands once
            cells[0] = ""
        above = row[0]
        aligned = zip(cells, sides, strict=True)
        body.append("".join(f'<td style="text-align:{side}">{cell}</td>' for cell, side in aligned))
    rows = "".join(f"<tr>{row}</tr>" for row in body)
    display(
        HTML(
            '<table class="dataframe tex2jax_ignore mathjax_ignore">'
            f"<thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>"
        )
    )


def _cell(value: Any, spec: str) -> str:
    if isinstance(value, Interval):
        ends = f"{value.low:{spec}} to {value.high:{spec}}".replace("%", "")
        small = f'<br><small style="white-space:nowrap">{ends}</small>'
        return _cell(value.value, spec) + ("" if pd.isna(value.low) else small)
    if pd.isna(value):
        return "–"
    if isinstance(value, Integral):
        return f"{value:,}"
    return format(value, spec) if isinstance(value, Real) else escape(str(value))
