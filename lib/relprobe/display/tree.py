"""A paper's triples in the order and at the depth of an indented tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from relprobe.contributions import UNITS, Finding
from relprobe.contributions.links import ROOT


class Node(NamedTuple):
    depth: int
    text: str
    unit: str = ""
    finding: Finding | None = None
    """The triple whose object this is. The root has none, nor has a loose subject."""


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
