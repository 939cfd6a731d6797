import base64
import sys

import altair as alt
import nbformat
import pandas as pd
import pytest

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


def test_colab_keeps_its_renderer_and_takes_the_theme(chart, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", object())
    charts.enable()
    assert alt.renderers.active == "default"
    assert chart.to_dict()["config"]["mark"]["color"] == charts.PALETTE[0]
