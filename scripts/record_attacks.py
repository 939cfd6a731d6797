"""Remake the records behind the validity figures, and have samples of them labelled blind.

    python scripts/record_attacks.py attempts [NAME ...]       attack what the records lack
    python scripts/record_attacks.py tasks FOLDER NAME ...     write shuffled items and their key
    python scripts/record_attacks.py labels FOLDER             record the labellers' answers

Give each FOLDER/*.task.md, and nothing else, to a labeller of its own. Records name a sentence by
its index in the test split, and hold no sentence.
"""

import argparse
import math
from functools import cache
from pathlib import Path

import pandas as pd

import relprobe
from relprobe import paths
from relprobe.analysis.validity import ORIGINAL
from relprobe.attacks.attempt import Attempt
from relprobe.attacks.behaviour import DIAGNOSTICS
from relprobe.attacks.settings import TESTS
from relprobe.data import Example
from relprobe.runs import cached, records
from relprobe.runs.experiments import draw

RECORDS = paths.root() / "published" / "records"
COUNTED = [test for test in TESTS if test not in DIAGNOSTICS]
PAPERS = ["pwws", "textfooler", "hotflip"]
SAMPLES = {  # data set, model, rules, attacks or tests, sentences drawn, items labelled
    "wiki80-meaning": ("wiki80", "wiki80-minilm", "meaning", ["exhaustive"], None, 200),
    "wiki80-lead-meaning": ("wiki80", "wiki80", "meaning", ["exhaustive"], None, 200),
    "wiki80-paper": ("wiki80", "wiki80-minilm", "paper", ["pwws", "textfooler"], 400, 100),
    "wiki80-entity-meaning": ("wiki80", "wiki80-bert-entity", "meaning", ["exhaustive"], 0, 100),
    "wiki80-cls-meaning": ("wiki80", "wiki80-bert-cls", "meaning", ["exhaustive"], 0, 100),
    "wiki80-entity-paper": ("wiki80", "wiki80-bert-entity", "paper", PAPERS, 0, 60),
    "wiki80-cls-paper": ("wiki80", "wiki80-bert-cls", "paper", PAPERS, 0, 60),
    "semeval2010-meaning": ("semeval2010", "semeval2010", "meaning", ["exhaustive"], None, 100),
    "wiki80-behaviour": ("wiki80", "wiki80-minilm", "meaning", COUNTED, 700, 50),
}
"""A sample that draws 0 sentences takes those that `make publish` has attacked."""
CONTROL = "wiki80-originals"
TWICE = "wiki80-meaning", "wiki80-paper"
"""Of each of these, half as many items as `SECOND` go to a second labeller too."""
SECOND, MOST_ITEMS, SHARD = 100, 250, 500
NAMES = ["dataset", "split", "index", "model", "rules", "attack", "edits", "expected"]
OPENING = """# Labelling task

Read only this file, and judge every item yourself by reading it. Write your labels to {answers}:
a header line `item,label`, then a line for each of the {count} items, such as `7,yes` or `8,no`.
The sentences are tokenized, so ignore spaces around punctuation. The head entity is marked
<e1>...</e1>, and the tail entity <e2>...</e2>.

"""
PAIRS = """Each item is a sentence (A) and an edited copy (B). Words that differ are in **bold**.
Ignore faults that A already has.

An edit **keeps the meaning** if a fluent reader would find the new sentence grammatical and would
take it to state the same facts, above all between the two entities. Unsure counts as no. "started
the firm" to "founded the firm" keeps it; "son" to "yarn", "painter" to "cougar", "brother" to
"friar" and "star" to "champion" do not.

Label `yes` if B keeps the meaning of A, and `no` otherwise.

"""
VARIANTS = """Each item is a text and a relation, which is named as a Wikidata property of the head
whose value is the tail: `father` means that the tail is the head's father, `part of` that the head
is part of the tail, and `follows` that the head comes after the tail.

Take the text at its word, whether or not it is true of the real world. Label `yes` if a fluent
reader would take it to state or imply this relation between the two marked entities, in this
direction, and `no` otherwise. Unsure counts as no.

"""
dataset, load = cache(relprobe.load_dataset), cache(relprobe.load)


def attempted(sample: str, attack: str) -> list[Attempt]:
    """The attempts of one attack or test, with the default settings of its rules.

    An attack's are read from its record, to which any that it lacks are added first.
    """
    name, source, rules, _, most, _ = SAMPLES[sample]
    model, settings = load(source), relprobe.Attack.model_validate({"rules": rules})
    sentences = draw(dataset(name).unseen_test, most, seed=0)
    if attack in TESTS:
        return cached(relprobe.check)(model, sentences, attack, dataset(name), settings)
    record = records.record_of(RECORDS, relprobe.attack, (model, sentences, attack, settings))
    assert record, f"{source} is not a shipped model"
    while part := record.missing(sentences)[:SHARD]:
        record.add(part, relprobe.attack(model, part, attack, settings))
    return record.results(sentences or [record.item(row) for row in record.rows.values()])


def items_of(sample: str) -> pd.DataFrame:
    """A random draw of distinct successes, or of each test's variants, with the `text` to show."""
    name, source, rules, attacks, _, count = SAMPLES[sample]
    index = {example: i for i, example in reversed(list(enumerate(dataset(name).test)))}
    rows = []
    for a in (a for attack in attacks for a in attempted(sample, attack)):
        row = [sample, name, "test", index[a.original], source, rules, a.attack]
        if a.attack in TESTS and a.candidates:
            rows.append([*row, "", a.final.label, f"{_shown(a.final)}\nRelation: {a.final.label}"])
        elif a.success:
            edits = " ".join(f"{i}:{old}>{new}" for i, old, new in a.edits)
            rows.append([*row, edits, "", _pair(a)])
    table = pd.DataFrame(rows, columns=["sample", *NAMES, "text"]).sample(frac=1, random_state=0)
    if attacks == COUNTED:
        return table.groupby("attack").head(count)
    return table.drop_duplicates(["index", "edits"])[:count]


def originals() -> pd.DataFrame:
    """The unchanged sentences behind the labelled variants: the control for those labels."""
    rows = pd.read_csv(RECORDS / "labels" / "wiki80-behaviour.csv").drop_duplicates("index")
    examples = [dataset("wiki80").test[i] for i in rows["index"]]
    texts = [f"{_shown(example)}\nRelation: {example.label}" for example in examples]
    labels = [example.label for example in examples]
    return rows[NAMES].assign(sample=CONTROL, attack=ORIGINAL, expected=labels, text=texts)


def write_tasks(folder: Path, samples: list[str]) -> None:
    """Shuffle the samples' items together. Pairs and variants must go in separate calls."""
    items = pd.concat(originals() if name == CONTROL else items_of(name) for name in samples)
    items = items.sample(frac=1, random_state=1).assign(turn="label")
    again = items[items["sample"].isin(TWICE)].groupby("sample").head(SECOND // 2)
    count = math.ceil(len(items) / MOST_ITEMS)
    parts = [items[k::count] for k in range(count)]
    parts += [again.sample(frac=1, random_state=2).assign(turn="second")] if len(again) else []
    (folder / "keys").mkdir(parents=True, exist_ok=True)
    for part in parts:
        name = f"task-{len(list((folder / 'keys').iterdir())) + 1}"
        text = OPENING.format(answers=folder / f"{name}.csv", count=len(part))
        text += VARIANTS if (part.expected != "").all() else PAIRS
        text += "\n".join(f"{k}.\n{item}\n" for k, item in enumerate(part.text, 1))
        (folder / f"{name}.task.md").write_text(text, encoding="utf-8")
        _write(part.drop(columns="text"), folder / "keys" / f"{name}.csv")


def record_labels(folder: Path) -> None:
    """Join the answers in the folder to their keys."""
    parts = []
    for file in sorted((folder / "keys").iterdir()):
        key = pd.read_csv(file, dtype=str, keep_default_na=False)
        answers = pd.read_csv(folder / file.name, index_col="item").label.str.strip().str.lower()
        key["answer"] = answers.reindex(range(1, len(key) + 1)).to_numpy()
        if not key.answer.isin(["yes", "no"]).all():
            raise SystemExit(f"{folder / file.name} must have yes or no for every item.")
        parts.append(key)
    labels = pd.concat(parts).pivot(index=["sample", *NAMES], columns="turn", values="answer")
    for sample, rows in labels.reindex(columns=["label", "second"]).reset_index().groupby("sample"):
        _write(rows.drop(columns="sample"), RECORDS / "labels" / f"{sample}.csv")


def _pair(attempt: Attempt) -> str:
    old = new = attempt.original
    for i, before, after in attempt.edits:
        old, new = old.swap(i, f"**{before}**"), new.swap(i, f"**{after}**")
    return f"A: {_shown(old)}\nB: {_shown(new)}"


def _shown(example: Example) -> str:
    return " ".join(example.marked.split())


def _write(table: pd.DataFrame, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(file, index=False, lineterminator="\n")


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("step", choices=["attempts", "tasks", "labels"])
    parser.add_argument(
        "names", nargs="*", help=f"a folder, and any of: {', '.join([*SAMPLES, CONTROL])}"
    )
    arguments = parser.parse_args()
    if arguments.step == "attempts":
        for sample in arguments.names or SAMPLES:
            for attack in SAMPLES[sample][3]:
                attempted(sample, attack)
    elif not arguments.names:
        parser.error("name the folder of the tasks")
    elif arguments.step == "tasks":
        write_tasks(Path(arguments.names[0]), arguments.names[1:])
    else:
        record_labels(Path(arguments.names[0]))


if __name__ == "__main__":
    main()
