"""How many counted failures are real, from blind labels of samples of them.

A label's row names the `dataset`, `split` and `index` of its sentence, the `model`, the `rules`,
the `attack`, and the `edits` or a behavioural test's `expected` relation. `label` is `yes` if the
labeller found the meaning kept, or that relation stated. `second` is another labeller's, or empty.
"""

from pathlib import Path

import pandas as pd

from relprobe.analysis.intervals import Interval, proportion

ORIGINAL = "none"
"""The `attack` of an unchanged sentence, which is labelled as a control."""


def read_labels(folder: Path) -> pd.DataFrame:
    """The rows of all the CSV files in a folder."""
    files = sorted(folder.glob("*.csv"))
    tables = (pd.read_csv(file, dtype=str, keep_default_na=False) for file in files)
    return pd.concat(tables, ignore_index=True).astype({"index": int})


def confirmed(labels: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group of labels, their number and the share that say `yes`."""
    return pd.DataFrame(
        dict(zip(by, key, strict=True)) | {"labelled": len(rows), "confirmed": _yes(rows.label)}
        for key, rows in labels.groupby(by, sort=False)
    )


def tests_confirmed(labels: pd.DataFrame) -> pd.DataFrame:
    """For each behavioural test, the share of variants whose expected relation is confirmed.

    Beside it are that share for their originals, and for the variants of confirmed originals.
    """
    sentence = ["dataset", "split", "index"]
    control = labels.loc[labels.attack == ORIGINAL, [*sentence, "label"]]
    variants = labels[(labels.expected != "") & (labels.attack != ORIGINAL)]
    both = variants.merge(control, on=sentence, suffixes=("", "_before"))
    return pd.DataFrame(
        {"test": test, "labelled": len(rows), "variants": _yes(rows.label)}
        | {"their originals": _yes(rows.label_before)}
        | {"variants of confirmed originals": _yes(rows.label[rows.label_before == "yes"])}
        for test, rows in both.groupby("attack")
    )


def _yes(answers: pd.Series) -> Interval:
    return proportion((answers == "yes").tolist())


def broken(attempts: pd.DataFrame) -> pd.DataFrame:
    """For each model and set of rules, the share of the recorded attempts that succeeded."""
    return pd.DataFrame(
        {"model": model, "rules": rules, "attacked": len(rows)}
        | {"testable": (rows.candidates > 0).mean()}
        | {"broken": proportion((rows.outcome == "success").tolist())}
        for (model, rules), rows in attempts.groupby(["model", "rules"])
    )


def agreement(labels: pd.DataFrame) -> tuple[int, Interval, float]:
    """Of the items that were labelled twice: how many, the share alike, and Cohen's kappa."""
    twice = labels[labels.second != ""]
    one, other = twice.label == "yes", twice.second == "yes"
    alike = proportion((one == other).tolist())
    chance = one.mean() * other.mean() + (1 - one.mean()) * (1 - other.mean())
    return len(twice), alike, (alike.value - chance) / (1 - chance)


def headline(labels: pd.DataFrame, attempts: pd.DataFrame) -> dict[str, Interval | float]:
    """The figures of `book/results.json` that rest on the committed labels and attempts.

    The share that keeps the meaning is given for each model, and pooled over a data set's models.
    """
    pairs = labels[labels.expected == ""]
    searched = attempts[(attempts.attack == "exhaustive") & (attempts.rules == "meaning")]
    figures: dict[str, Interval | float] = {"label_agreement": agreement(labels)[1]}
    for (dataset, rules), rows in pairs.groupby(["dataset", "rules"]):
        key = "paper_rules_meaning_kept" if rules == "paper" else "meaning_kept"
        figures[key if dataset == "wiki80" else f"{dataset}_{key}"] = _yes(rows.label)
        for model, own in rows.groupby("model"):
            figures[f"{model}_{key}".replace("-", "_")] = _yes(own.label)
    for row in broken(searched).to_dict("records"):
        name = row["model"].replace("-", "_")
        figures |= {f"{name}_attacked": row["attacked"], f"{name}_meaning_success": row["broken"]}
        figures[f"{name}_meaning_testable"] = row["testable"]
    return figures


def meaning_kept(labels: pd.DataFrame, rules: str) -> dict[str, str]:
    """For each model, how many of its labelled successes keep the meaning, in words."""
    rows = confirmed(labels[(labels.expected == "") & (labels.rules == rules)], ["model"])
    return {row.model: f"{row.confirmed:.0%} of {row.labelled}" for row in rows.itertuples()}
