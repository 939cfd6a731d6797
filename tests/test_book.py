"""Open a built book from file:// in Chromium, with every outside request blocked.

The book is the one that RELPROBE_BOOK names, or else a tiny stand-in with the real configuration.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import unquote, urlsplit

import altair as alt
import nbformat
import pandas as pd
import pytest
import yaml
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from playwright.sync_api import expect, sync_playwright

from relprobe import paths
from relprobe.display import charts
from relprobe.display.browser import browser as failures
from relprobe.runs import book

BUILT = os.environ.get("RELPROBE_BOOK")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHONE = {"width": 375, "height": 700}
SMALLEST_LABEL = """Math.min(99, ...[...document.querySelectorAll(".chart text")].map((text) => {
    const scale = text.getScreenCTM();
    return parseFloat(getComputedStyle(text).fontSize) * Math.hypot(scale.a, scale.b) + 0.01;
}))"""
MARKUP = "</div><b id='markup'>&amp;</b>"

pytestmark = pytest.mark.skipif(not (CHROMIUM or BUILT), reason="chromium is not on PATH")
stand_in_only = pytest.mark.skipif(bool(BUILT), reason="needs the stand-in book's contents")

PROSE = r"""# Stand-in

Inline $a < b_i$ and a block:

$$
\begin{aligned}
\mathrm{IG}_i(x) &= (x_i - x'_i) \int_0^1 \frac{\partial F(x' + \alpha (x - x'))}{\partial x_i}
\, d\alpha \\
\delta &= \operatorname*{arg\,max}_{\lVert \delta \rVert_2 \le \epsilon} \mathcal{L}(\mathbf{x})
\end{aligned}
$$ (gradients)

See {eq}`gradients`.
"""
COMPUTED = r"""Accuracy is $\frac{3}{4}$.

| word | count |
|---|---|
| \$5 or \$6 \<i\>x\</i\> \{ref\}\`y\` -- "z" www.example.org {{ w }} | 3 |
"""


def _shown(data):
    return new_code_cell("show()", outputs=[new_output("display_data", data)])


def _stand_in_chapter():
    counts = pd.DataFrame({"label": [MARKUP, "born_in", "works_for"], "count": [3, 2, 1]})
    wide = pd.DataFrame({f"a_long_column_{i}": [i, i + 1] for i in range(14)})
    with alt.theme.enable("default"), alt.renderers.enable("default"):
        charts.enable()
        chart = alt.Chart(counts, title="Labels", width=600).mark_bar()
        drawn = chart.encode(x="count", y="label", color="label")._repr_mimebundle_()
    failed = pd.DataFrame({"index": range(9), "relation": "a", "answer": "b", "change": MARKUP})
    failed = failed.assign(cause=["cue'"] * 2 + [MARKUP] * 7)
    cells = [
        new_markdown_cell(PROSE),
        _shown(drawn),
        _shown({"text/markdown": COMPUTED, "text/plain": "Markdown"}),
        _shown({"text/html": wide.to_html()}),
        _shown({"text/html": failures(failed).data}),
        _shown({"text/markdown": wide.to_markdown()}),
        _shown({"text/html": '<div class="colophon"><pre>budget: 3</pre></div>'}),
    ]
    return new_notebook(cells=cells, metadata={"language_info": {"name": "python"}})


@pytest.fixture(scope="module")
def html(tmp_path_factory):
    if BUILT:
        return Path(BUILT).resolve()
    root = tmp_path_factory.mktemp("source")
    for name in "book/_static", "book/_ext":
        shutil.copytree(paths.root() / name, root / name)
    shutil.copy(paths.root() / "_config.yml", root)
    (root / "book/index.md").write_text("# A stand-in book\n\nSet the budget.\n")
    parts = [{"caption": "Chapters", "numbered": 1, "chapters": [{"file": "notebooks/01_one"}]}]
    toc = {"format": "jb-book", "root": "book/index", "parts": parts}
    (root / "_toc.yml").write_text(yaml.safe_dump(toc))
    (tables := root / "book/tables/01_one").mkdir(parents=True)
    (tables / "full.csv").write_text("word\nfern\n")
    (tables / "empty.csv").write_text("word\n")
    (root / "notebooks").mkdir()
    nbformat.write(_stand_in_chapter(), root / "notebooks/01_one.ipynb")
    subprocess.run([*book.JUPYTER_BOOK, "build", "--quiet", root], check=True)
    return root / "_build/html"


@pytest.fixture(scope="module")
def chapter_pages(html):
    pages = sorted(html.glob("notebooks/*.html"))
    assert pages, f"{html} has no chapters"
    return pages


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error, a missing file or an outside request."""
    faults = []

    def block(route):
        faults.append(f"outside request: {route.request.url}")
        route.abort()

    page = browser.new_page(has_touch=True)
    page.route(lambda url: not url.startswith("file:"), block)
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    page.on("console", lambda line: line.type == "error" and faults.append(f"{page.url}: {line}"))
    yield page
    page.close()
    assert faults == []


def visit(page, path):
    """Open a page and wait until each of its charts has drawn marks."""
    page.goto(path.as_uri())
    expect(page.locator(".chart:not(.drawn)")).to_have_count(0, timeout=60_000)
    for chart in page.locator(".chart").all():
        expect(chart.locator("svg .role-mark > *").first).to_be_attached()


def test_index_leads_to_the_first_page(page, html):
    page.goto((html / "index.html").as_uri(), wait_until="commit")
    page.wait_for_url("**/book/index.html")


def test_no_link_within_the_book_is_broken(html, chapter_pages):
    paths = [*html.glob("book/*.html"), *chapter_pages]
    pages = {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in paths}
    anchors = {path: {"", *(tag["id"] for tag in pages[path].select("[id]"))} for path in paths}
    for path in paths:
        assert not pages[path].select(".xref.myst, .problematic"), path.name
        for link in (urlsplit(tag["href"]) for tag in pages[path].select("a[href]")):
            if not link.scheme:
                target = (path.parent / unquote(link.path)).resolve() if link.path else path
                assert target.is_file(), (path.name, link)
                assert unquote(link.fragment) in anchors.get(target, {""}), (path.name, link)


def test_every_chapter_draws_a_chart_with_a_tooltip(page, chapter_pages):
    for path in chapter_pages:
        visit(page, path)
        assert page.locator(".chart").count(), f"{path.name} has no chart"
        assert any(_shows_tooltip(page, mark) for mark in _marks(page)), path.name


def _marks(page):
    for group in page.locator(".chart svg .role-mark").all():
        yield from group.locator("> path").all()[:5]


def _shows_tooltip(page, mark):
    if not mark.is_visible():
        return False
    mark.hover(force=True)
    return page.locator("#vg-tooltip-element.visible").count() > 0


def test_every_page_fits_a_phone_and_has_its_math_as_mathml(page, html, chapter_pages):
    page.set_viewport_size(PHONE)
    equations = 0
    for path in [*html.glob("book/*.html"), *chapter_pages]:
        visit(page, path)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path.name
        assert page.evaluate(SMALLEST_LABEL) >= 10, path.name
        written = page.locator("math").all_text_contents()
        assert not [text for text in written if "\\" in text or "&" in text], path.name
        equations += len(written)
    assert equations


def test_the_menu_opens_on_a_phone(page, chapter_pages):
    page.set_viewport_size(PHONE)
    visit(page, chapter_pages[0])
    page.locator(".primary-toggle:visible").click()
    expect(page.locator("nav.bd-links a").first).to_be_in_viewport()


@stand_in_only
def test_a_wide_chart_fits_a_phone_and_a_tap_opens_its_tooltip(page, chapter_pages):
    page.set_viewport_size(PHONE)
    visit(page, chapter_pages[0])
    assert page.locator(".chart").evaluate("chart => chart.scrollWidth == chart.clientWidth")
    tooltip = page.locator("#vg-tooltip-element.visible")
    page.locator(".chart .role-mark > path").nth(1).tap()
    expect(tooltip).to_contain_text("born_in")
    page.locator("article h1").tap()
    expect(tooltip).to_have_count(0)


@stand_in_only
def test_search_finds_the_manual_and_not_the_colophon(html, chapter_pages):
    index = json.loads((html / "searchindex.js").read_text().removeprefix("Search.setIndex(")[:-1])
    assert index["terms"]["budget"] == index["docnames"].index("book/index")
    assert "budget: 3" in chapter_pages[0].read_text()


@stand_in_only
def test_outputs_render_and_a_users_text_stays_text(page, chapter_pages):
    visit(page, chapter_pages[0])
    expect(page.locator(".cell_output math mfrac")).to_have_count(1)
    expect(page.locator(".cell_output td").first).to_have_text(
        '$5 or $6 <i>x</i> {ref}`y` -- "z" www.example.org {{ w }}'
    )
    page.locator(".chart .role-mark > path").first.hover()
    expect(page.locator("#vg-tooltip-element")).to_contain_text(MARKUP)
    expect(page.locator("#markup, .cell_output a")).to_have_count(0)


@stand_in_only
def test_failures_are_filtered_and_their_text_stays_text(page, chapter_pages):
    visit(page, chapter_pages[0])
    rows = page.locator(".failures b")
    expect(rows).to_have_count(6)
    page.get_by_text("Show more").click()
    expect(rows).to_have_text([MARKUP] * 9)
    page.get_by_label("cause").select_option("cue'")
    expect(page.locator(".failures")).to_contain_text("2 of 9 failures")
    page.get_by_label("words").fill("absent")
    expect(rows).to_have_count(0)


@pytest.mark.skipif(not BUILT, reason="needs the real chapters")
def test_the_explorer_folds_an_example(page, chapter_pages):
    visit(page, next(path for path in chapter_pages if "diagnosis" in path.name))
    first = page.locator(".explorer .choice").first
    assert "Cause:" in first.inner_text()
    first.locator("summary").click()
    assert "Cause:" not in first.inner_text()


@stand_in_only
def test_only_tables_with_rows_are_offered(chapter_pages):
    links = BeautifulSoup(chapter_pages[0].read_bytes(), "html.parser").select("p.tables a")
    assert [link.text for link in links] == ["full.csv"]
