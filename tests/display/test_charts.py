import base64
import math
import sys

import altair as alt
import nbformat
import pandas as pd
import pytest
import vl_convert

from relprobe.analysis.intervals import Interval
from relprobe.display import charts


@pytest.fixture(autouse=True)
def altair_defaults():
    with alt.theme.enable("default"), alt.renderers.enable("default"):
        yield


@pytest.fixture
def chart():
    counts = pd.DataFrame({"label": ["a", "b"], "count": [1, 2]})
    return alt.Chart(counts).mark_bar().encode(x="count", y="label", color="label")


def test_a_chart_is_stored_as_its_spec_and_a_small_picture(chart):
    charts.enable()
    stored = chart._repr_mimebundle_()
    assert stored[charts.MIME_TYPE]["config"]["range"]["category"] == list(charts.PALETTE)
    picture = base64.b64decode(stored["image/png"])
    assert picture.startswith(b"\x89PNG")
    assert len(picture) < 20_000
    assert "text/html" not in stored
    nbformat.v4.new_output("display_data", stored)  # validates


def test_rows_keep_their_order_where_one_has_no_interval():
    rates = [Interval(0.5, math.nan, math.nan), Interval(0.2, 0.1, 0.3)]
    drawn = charts.estimates(pd.DataFrame({"row": ["z", "a"], "rate": rates}), "rate", "row", "T")
    svg = vl_convert.vegalite_to_svg(drawn.to_dict())
    assert "with 2 values: z, a" in svg


def test_colab_keeps_its_renderer_and_takes_the_theme(chart, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", object())
    charts.enable()
    assert alt.renderers.active == "default"
    assert chart.to_dict()["config"]["mark"]["color"] == charts.PALETTE[0]
