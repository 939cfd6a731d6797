"""Why each successful attack won: a cue, an unseen word, both or neither."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import pandas as pd

from relprobe.analysis.cues import EXPRESSES
from relprobe.analysis.unseen import unseen_edits
from relprobe.attacks.attempt import Attempt
from relprobe.data.example import Edit, Example, normalise
from relprobe.models.victim import Victim

CAUSES = ["cue", "unseen word", "both", "neither"]


@dataclass(frozen=True)
class Cause:
    name: str
    """One of `CAUSES`."""
    evidence: str


def find_causes(
    victim: Victim, successes: Sequence[Attempt], cues: pd.DataFrame, vocabulary: Collection[str]
) -> list[Cause]:
    """Words count as a cause only if the wrong label goes away when they are put back."""
    known = {(row.word, row.label): row for row in cues.itertuples()}
    suspects: list[list[Edit]] = []
    for attempt in successes:
        rows = ((e, known.get((normalise(e.new), attempt.prediction))) for e in attempt.edits)
        suspects += [[e for e, row in rows if row and row.cue], unseen_edits(attempt, vocabulary)]
    reverted = [
        _revert(successes[k // 2].final, edits) for k, edits in enumerate(suspects) if edits
    ]
    answers = iter(victim.classify(reverted))
    needed = [
        bool(edits) and next(answers) != successes[k // 2].prediction
        for k, edits in enumerate(suspects)
    ]
    causes = []
    for k, attempt in enumerate(successes):
        notes = []
        for edit in attempt.edits:
            row = known.get((normalise(edit.new), attempt.prediction))
            if row and (row.cue or row.kind == EXPRESSES):
                tie = f"{row.together} of its {row.sentences} training sentences are {row.label}"
                role = "is a cue" if row.cue else f"{EXPRESSES}, so the meaning may have changed"
                notes.append(f"“{edit.new}” {role}: {tie}, and it pulls by {row.pull:.1f}.")
            elif edit in suspects[2 * k + 1]:
                notes.append(f"“{edit.new}” is in no training sentence.")
        for n, what in (2 * k, "cue"), (2 * k + 1, "unseen"):
            if suspects[n]:
                result = "undoes the flip" if needed[n] else "leaves the flip in place"
                notes.append(f"Reverting the {what} words {result}.")
        name = CAUSES[needed[2 * k] + 2 * needed[2 * k + 1] - 1]
        causes.append(
            Cause(name, " ".join(notes) or "Every new word is familiar, and none is a cue.")
        )
    return causes


def _revert(sentence: Example, edits: list[Edit]) -> Example:
    return sentence.apply(Edit(edit.position, edit.new, edit.old) for edit in edits)
