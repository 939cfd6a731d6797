"""A list of all the failures on test sentences, which a reader can filter."""

import json
from collections.abc import Sequence
from html import escape
from pathlib import Path

import pandas as pd
from IPython.display import HTML

from relprobe import markup
from relprobe.attacks.attempt import Attempt
from relprobe.data import Dataset
from relprobe.data.variants import names

MOST = 5000
"""Rows on a page. A longer table is sampled."""
FILTERS = "model", "rules", "attack", "test", "relation", "answer", "cause"


def failure_table(successes: Sequence[Attempt], data: Dataset, sentences: bool) -> pd.DataFrame:
    """Each one's `index` in the test split, its labels, its change and perhaps its sentence."""
    indices = {example: i for i, example in reversed(list(enumerate(data.test)))}
    rows = [
        (indices[a.original], a.final.label, a.prediction, change(a), a.final.marked)
        for a in successes
    ]
    table = pd.DataFrame(rows, columns=["index", "relation", "answer", "change", "sentence"])
    return table if sentences else table.drop(columns="sentence")


def change(attempt: Attempt) -> str:
    """What was edited, without giving away a name or most of the sentence."""
    old, new, edits = attempt.original, attempt.final, attempt.edits
    if names(old) != names(new):
        return "head and tail exchanged" if old.words == new.words else "other names"
    if (touched := sum(len(edit.old.split()) for edit in edits)) > len(old.words) / 4 + 1:
        return f"{touched} of {len(old.words)} words changed"
    return ", ".join(f"{a} → {b}" if a and b else f"+ {b}" if b else f"− {a}" for _, a, b in edits)


def browser(table: pd.DataFrame) -> HTML:
    """Those rows, with a menu for each of their columns that is among `FILTERS`."""
    if table.empty:
        return HTML("<p><em>There is no failure to list in this run.</em></p>")
    rows = table.sample(min(len(table), MOST), random_state=0)
    if "rules" in rows:  # those that keep the meaning come first
        rows = rows.sort_values("rules", kind="stable")
    menus = {name: sorted(set(rows[name])) for name in FILTERS if name in rows}
    chosen = zip(*(rows[name].map(values.index) for name, values in menus.items()), strict=True)
    texts = rows.filter(["index", "change", "sentence"]).itertuples(index=False)
    lines = [[picked, *text] for picked, text in zip(chosen, texts, strict=True)]
    data = json.dumps({"filters": menus, "rows": lines}, ensure_ascii=False, separators=(",", ":"))
    data = escape(data, quote=False).replace("'", "&#39;")
    unfilled = markup.note(
        "This list needs scripts. Its rows are among the chapter's CSV files too."
    )
    drawn = f"A random {MOST:,} of {len(table):,}." if len(table) > MOST else ""
    box = f"<div class=\"failures\" data-table='{data}'>{unfilled}</div>"
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    return HTML(f"{markup.card(box, markup.note(drawn))}<script>{script}</script>")
