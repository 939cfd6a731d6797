"""The record of one attack or behavioural test on one sentence."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from difflib import SequenceMatcher
from typing import Any, Literal, Self

from relprobe import markup
from relprobe.attacks.settings import Rules
from relprobe.data.example import Edit, Example

Outcome = Literal["success", "failure", "budget", "untested", "skipped", "diagnostic"]


@dataclass(frozen=True)
class Attempt:
    """`final` has its own right label. It is `original` again unless a valid change was kept."""

    original: Example
    final: Example
    attack: str
    outcome: Outcome
    """`success` if the model is wrong on `final`, `failure` if it held, and `budget` if the queries
    ran out. `untested` if the `meaning` rules allow no change to the sentence. `skipped` if the
    model was already wrong, or if the gold label is the target. `diagnostic` for a behavioural
    test whose sentence has no right answer."""
    prediction: str
    queries: int
    editable: tuple[int, ...]
    """The positions that had a substitute."""
    candidates: int
    """The substitutes on offer, over all positions."""
    gold_before: float
    gold_after: float
    confidence: float
    """The probability of `prediction` for the final sentence."""
    similarity: float | None
    """To the original; None if the constraint was off."""
    rules: Rules = "paper"
    fit: float | None = None
    """The judge's lowest log-probability among the edits; None if it judged none."""

    @property
    def success(self) -> bool:
        return self.outcome == "success"

    @property
    def edits(self) -> list[Edit]:
        """The words that changed. Where the length did too, an edit holds a run of words."""
        old, new = self.original.words, self.final.words
        return [Edit(a.start, " ".join(old[a]), " ".join(new[b])) for a, b in self._changes()]

    def _changes(self) -> list[tuple[slice, slice]]:
        """Each changed stretch, in the original and in the final sentence."""
        old, new = self.original, self.final
        if len(old.words) == len(new.words) and {*old.spans} == {*new.spans}:
            return [(slice(i, i + 1),) * 2 for i, _, _ in old.edits_to(new)]
        steps = SequenceMatcher(None, old.words, new.words, autojunk=False).get_opcodes()
        return [(slice(a, b), slice(c, d)) for kind, a, b, c, d in steps if kind != "equal"]

    def html(
        self,
        before: markup.Shading | None = None,
        after: markup.Shading | None = None,
        remark: str = "",
    ) -> str:
        """A card with the original and any edited sentence, shaded by their salience if given."""
        gold, changes = self.final.label, self._changes()
        now = f"{self.prediction} {self.confidence:.0%}"
        now += "" if self.prediction == gold else f" ({gold} {self.gold_after:.0%})"
        sides = [(f"Original: {self.original.label} {self.gold_before:.0%}", self.original, before)]
        if self.final != self.original:
            sides += [(f"{'Adversarial' if self.success else 'Edited'}: {now}", self.final, after)]
        boxed = [{i for c in changes for i in range(c[k].start, c[k].stop)} for k in (0, 1)]
        top = markup.peak(before, after)
        columns = (
            markup.note(title) + markup.sentence(e.words, e.spans, shading, edited, top)
            for (title, e, shading), edited in zip(sides, boxed, strict=False)
        )
        queries = f"{self.queries} {'query' if self.queries == 1 else 'queries'}"
        edits = ", ".join(f"{old or '∅'} → {new or '∅'}" for _, old, new in self.edits[:8])
        edits += f" and {len(changes) - 8} more" if changes[8:] else ""
        outcome = {
            "success": f"made the answer wrong in {queries}{': ' if edits else ''}{edits}",
            "failure": f"left the answer right in {queries}",
            "budget": f"stopped after {queries}, since its next step would pass the budget",
            "untested": "found no change that is sure to keep the meaning",
            "diagnostic": "shows what the model reads, and is not counted as a failure",
            "skipped": f"did not attack it: the model already answers {now}",
        }[self.outcome]
        notes = markup.note(f"{self.attack} {outcome.removesuffix('.')}."), markup.note(remark)
        legend = markup.legend(bool(self.original.spans), len(sides)) if before else ""
        return markup.card(markup.side_by_side(*columns), *notes, legend)

    def _repr_html_(self) -> str:
        return self.html()

    def to_record(self) -> dict[str, Any]:
        """A row of `adversarial.jsonl`, which is also a row of OpenNRE JSON Lines."""
        rest = {field.name: getattr(self, field.name) for field in fields(self)[2:]}
        if replace(self.final, words=self.original.words) != self.original:
            rest["original_row"] = self.original.to_record()  # its entities or its label differ
        return self.final.to_record() | {"original": list(self.original.words)} | rest

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The inverse of `to_record`. A row that names no rules was made under the paper's."""
        original = record.get("original_row") or {**record, "token": record["original"]}
        rest = {f.name: record[f.name] for f in fields(cls)[2:] if f.name in record}
        rest["editable"] = tuple(rest["editable"])
        return cls(Example.from_record(original), Example.from_record(record), **rest)
