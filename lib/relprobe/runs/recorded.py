"""The functions whose results are recorded, and each result as a row that holds no sentence."""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from relprobe.analysis.cues import find_cues
from relprobe.analysis.edits import SingleEdit, deletion_curves, single_edits
from relprobe.analysis.methods import explain
from relprobe.analysis.salience import Salience
from relprobe.attacks.attempt import Attempt
from relprobe.attacks.behaviour import built_in, check
from relprobe.attacks.engine import generator
from relprobe.attacks.recipes import attack
from relprobe.attacks.settings import Attack
from relprobe.data import Dataset, Example
from relprobe.models.victim import Victim

KINDS: dict[Callable[..., Any], str] = {
    Victim.classify: "predictions",
    attack: "attempts",
    check: "behaviour",
    explain: "salience",
    deletion_curves: "deletions",
    single_edits: "edits",
    find_cues: "cues",
}
Row = dict[str, Any]
_BARE = {"predictions": "prediction", "deletions": "gold", "edits": "tried"}
"""Where a result is a plain value, its name in the row."""


def to_row(kind: str, result: Any) -> Row:
    """One sentence's result. A behavioural test's variant is left out, since it may hold names."""
    if kind in _BARE:
        return rounded({_BARE[kind]: result})
    values = {field.name: getattr(result, field.name) for field in fields(result)}
    row = {name: value for name, value in values.items() if not isinstance(value, Example)}
    if kind == "attempts":
        row["edits"] = [[edit.position, edit.new] for edit in result.edits]
    return rounded(row)


def rounded(row: Row) -> Row:
    return json.loads(json.dumps(row), parse_float=lambda text: float(f"{float(text):.4g}"))


def reader(kind: str, settings: Row, data: Dataset, model: Victim) -> Callable[[Any, Row], Any]:
    """The inverse of `to_row`, given the sentence. A variant is made again from the seed."""
    if kind == "edits":
        return lambda _, row: [SingleEdit(*edit) for edit in row["tried"]]
    if kind in _BARE:
        return lambda _, row: row[_BARE[kind]]
    if kind == "salience":
        return lambda sentence, row: Salience(sentence, **_fields(Salience, row))
    if kind == "attempts":
        return lambda sentence, row: _attempt(sentence, swapped(sentence, row["edits"]), row)
    rules = Attack.model_validate(settings.get("settings") or {})
    vary = built_in(settings["test"], model.labels, data, rules)

    def tested(sentence: Example, row: Row) -> Attempt:
        variant = vary(sentence, generator(rules.seed, sentence)) if row["candidates"] else sentence
        return _attempt(sentence, variant, row)

    return tested


def swapped(sentence: Example, words: list[tuple[int, str]]) -> Example:
    for position, word in words:
        sentence = sentence.swap(position, word)
    return sentence


def _attempt(original: Example, final: Any, row: Row) -> Attempt:
    values = _fields(Attempt, row)
    values["editable"] = tuple(row["editable"])
    return Attempt(original, final, **values)


def _fields(kind: Any, row: Row) -> Row:
    return {name: value for name, value in row.items() if name in kind.__dataclass_fields__}
