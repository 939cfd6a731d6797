"""A paper's contribution graph, drawn as an indented tree that grows down and never sideways."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Any, NamedTuple

import altair as alt
import vl_convert

from relprobe.contributions import UNITS, Finding
from relprobe.contributions.links import NAMES, ROOT
from relprobe.display.charts import PALETTE

Row = dict[str, Any]

_FONT, _SIZE = "Arial, Liberation Sans, Helvetica, sans-serif", 12
_LINE, _INDENT, _GAP = 17, 14, 6  # pixels
_COLOURS = dict(zip(UNITS, cycle(PALETTE[:6])))
_TIP = ("unit", "subject", "predicate", "object", "confidence", "sentences")


class Node(NamedTuple):
    depth: int
    text: str
    unit: str = ""
    finding: Finding | None = None
    """The triple whose object this is. The root has none, nor has a loose subject."""


def graph(findings: Iterable[Finding], width: int = 300) -> alt.LayerChart:
    """Every triple as a row: its predicate on an edge from its subject, then a dot and its object.

    A fainter dot has less confidence. A dashed edge is no triple: it holds a subject that no
    triple leads to. The default `width`, in pixels, fits a phone.
    """
    nodes = outline(findings)
    indent = min(_INDENT, 0.4 * width / max(1, *(node.depth for node in nodes)))
    rows: list[Row] = []
    last: dict[int, float] = {}  # for each depth, where its latest node's edges leave from
    y = _LINE / 2
    for node in nodes:
        y += _LINE / 3 * (node.depth == 1)
        x = _GAP + indent * node.depth
        if node.depth:
            style = {"colour": _COLOURS[node.unit], "loose": node.finding is None}
            trunk, end = x - indent, {"x2": x - 3, "y2": y}
            rows.append({"part": "edge", "x": trunk, "y": y} | end | style)
            down = {"x": trunk, "y": last[node.depth - 1], "x2": trunk, "y2": y}
            rows.append({"part": "edge"} | down | style)
            last[node.depth - 1] = y
        drawn = _node(node, x, y, width)
        rows += drawn
        last[node.depth] = y + _LINE / 2 - 1
        y = drawn[-1]["y"] + _LINE
    return _chart(rows, width, round(y - _LINE / 2))


def picture(findings: Iterable[Finding], kind: str) -> bytes:
    """The graph at a page's width, as the content of an `svg` or a `png` file."""
    spec = graph(findings, width=640).to_dict()
    if kind == "svg":
        return vl_convert.vegalite_to_svg(spec).encode("utf-8")
    return vl_convert.vegalite_to_png(spec, scale=2)


def outline(findings: Iterable[Finding]) -> list[Node]:
    """The root, then each finding once. A node's parent is the last shallower node before it.

    A phrase that several triples lead to is repeated, and has its children at its first place.
    """
    by_unit: dict[str, list[Finding]] = {unit: [] for unit in UNITS}
    for finding in findings:
        by_unit[finding.unit].append(finding)
    return [Node(0, ROOT), *(node for unit in UNITS for node in _unit(unit, by_unit[unit]))]


def _unit(unit: str, findings: list[Finding]) -> Iterator[Node]:
    edges: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        edges[finding.triple.subject].append(finding)
    objects = {finding.triple.object for finding in findings}
    # Loose subjects hang from the unit's own node, if it has one.
    loose = 2 if [finding.triple.predicate for finding in edges[ROOT]] == ["has"] else 1
    yield from _below(ROOT, 0, edges)
    for subject in sorted(edges, key=objects.__contains__):  # cycles come last
        if subject in edges:
            yield Node(loose, subject, unit)
            yield from _below(subject, loose, edges)


def _below(subject: str, depth: int, edges: dict[str, list[Finding]]) -> Iterator[Node]:
    """Depth first. Takes what it visits out of `edges`."""
    stack = [(depth + 1, finding) for finding in reversed(edges.pop(subject))]
    while stack:
        depth, finding = stack.pop()
        yield Node(depth, finding.triple.object, finding.unit, finding)
        stack += [(depth + 1, child) for child in reversed(edges.pop(finding.triple.object, []))]


def _node(node: Node, x: float, y: float, width: int) -> list[Row]:
    """The predicate, the dot and the lines of the text, from `x` and `y` on."""
    rows: list[Row] = []
    tip: Row = dict.fromkeys(_TIP, "") | {"unit": node.unit, "object": node.text}
    bold = node.depth < 2 and node.text == NAMES.get(node.unit, ROOT)
    dot = x
    if finding := node.finding:
        tip |= finding.triple._asdict() | {"confidence": round(finding.confidence, 2)}
        tip["sentences"] = ", ".join(map(str, finding.sentences))
        for line in _wrapped(finding.triple.predicate, width - x):
            rows.append({"part": "predicate", "text": line, "x": x, "y": y} | tip)
            y += _LINE
        dot = x + _extent(line) + _GAP
        if dot + _GAP + min(_extent(node.text), 0.4 * width) <= width:
            y -= _LINE
        else:
            dot = x + _INDENT
    certainty = finding.confidence if finding else 1
    style = {"colour": _COLOURS.get(node.unit, PALETTE[-1]), "opacity": 0.15 + 0.85 * certainty}
    rows.append({"part": "dot", "x": dot, "y": y} | style | tip)
    for number, line in enumerate(_wrapped(node.text, width - dot - _GAP)):
        place = {"x": dot + _GAP + 1, "y": y + number * _LINE}
        rows.append({"part": "name" if bold else "phrase", "text": line} | place | tip)
    return rows


def _wrapped(text: str, room: float) -> list[str]:
    """Lines that fit `room`, broken at a space where there is one."""
    lines = [""]
    for character in " ".join(text.split()):
        lines[-1] += character
        if _extent(lines[-1].rstrip()) > room:
            head, _, tail = lines[-1].rpartition(" ")
            lines[-1:] = [head, tail] if head else [tail[:-1], character]
    return lines


def _extent(text: str) -> float:
    """The text's width in pixels, erring on the wide side: Vega lays out no running text."""
    return _SIZE * sum(map(_ems, text))


def _ems(character: str) -> float:
    if character in "mwMW%@—" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in " fijlrtI.,:;'!|/()[]-":
        return 0.35
    return 0.62 if character.isascii() and not character.isupper() else 0.75


def _chart(rows: list[Row], width: int, height: int) -> alt.LayerChart:
    def layer(part: str) -> alt.Chart:
        values = [row for row in rows if row["part"] == part]
        return alt.Chart(alt.Data(values=values)).encode(
            x=alt.X("x:Q", scale=None, axis=None), y=alt.Y("y:Q", scale=None, axis=None)
        )

    def words(part: str, **style: Any) -> alt.Chart:
        marks = layer(part).mark_text(
            align="left", baseline="middle", font=_FONT, fontSize=_SIZE, **style
        )
        return marks.encode(text="text:N", tooltip=tooltip)

    tooltip = [f"{field}:N" for field in _TIP]
    colour = alt.Color("colour:N", scale=None)
    dashes = alt.when("datum.loose").then(alt.value([2, 2])).otherwise(alt.value([1, 0]))
    edges = layer("edge").mark_rule(tooltip=False, aria=False)
    dots = layer("dot").mark_circle(size=50, aria=False)
    return alt.LayerChart(
        layer=[
            edges.encode(x2="x2:Q", y2="y2:Q", color=colour, strokeDash=dashes),
            dots.encode(
                color=colour, opacity=alt.Opacity("opacity:Q", scale=None), tooltip=tooltip
            ),
            words("predicate", fontStyle="italic", color="#666666"),
            words("phrase", color="#222222"),
            words("name", color="#222222", fontWeight="bold"),
        ],
        width=width,
        height=height,
        # Vega would grow the chart by its own measure of the text, which for a script that no
        # installed font has can be twice the room that the letters take elsewhere.
        autosize=alt.AutoSizeParams(type="none", contains="content"),
        padding=5,
    ).configure_view(stroke=None)
