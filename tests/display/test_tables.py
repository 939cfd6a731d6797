import pandas as pd
from bs4 import BeautifulSoup

from relprobe.display import tables


def shown(monkeypatch, rows, models):
    pages = []
    monkeypatch.setattr(tables, "display", pages.append)
    table = pd.DataFrame({"model": ["a", "<b>", "c"] * rows, "rate": 0.5})
    tables.show(table, models=models)
    return BeautifulSoup(pages[0].data, "html.parser")


def test_a_long_table_folds_the_other_models_and_loses_no_row(monkeypatch):
    page = shown(monkeypatch, 8, ["a"])
    assert [th.text for th in page.select("details th[colspan]")] == ["<b>", "c"]
    assert (len(page.select("td")), len(page.select("details td"))) == (24, 16)


def test_nothing_is_folded_in_a_short_table_or_if_nothing_would_remain(monkeypatch):
    for rows, models in (2, ["a"]), (8, ["z"]), (8, ["a", "<b>", "c"]):
        page = shown(monkeypatch, rows, models)
        assert (len(page.select("td")), page.details) == (3 * rows, None)
