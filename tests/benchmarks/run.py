"""Side-by-side timings. Each side runs alone, in a process of its own: keep the machine idle.

`runs/bench.json` gets the speed ratios, and `runs/bench-details.json` all that lies behind them.
"""

import argparse
import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
from job import WARM_UP
from triples import triples

import relprobe
from relprobe.analysis.intervals import rank_correlation
from relprobe.runs.experiments import (
    draw,
    load_datasets,
    model_grid,
    train_or_load,
)
from relprobe.runs.parameters import load_settings

HERE = Path(__file__).resolve().parent
TEXTATTACK = HERE.parents[1] / ".venv-textattack"
TORCH = version("torch").partition("+")[0]
REFERENCE = 24
"""Sentences that get the 256-step reference for integrated gradients."""


def textattack_python():
    python, ready = TEXTATTACK / "bin" / "python", TEXTATTACK / "post_install_check_3"
    if not ready.exists():  # the same file stops TextAttack from downloading NLTK data
        subprocess.run([sys.executable, "-m", "venv", TEXTATTACK], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", f"torch=={TORCH}"], check=True)
        install = ["uv", "pip", "install", "-q", "--python", python, "-r", HERE / "textattack.txt"]
        subprocess.run([sys.executable, "-m", *install], check=True)
        (TEXTATTACK / "corpora" / "stopwords").mkdir(parents=True, exist_ok=True)
        (TEXTATTACK / "corpora" / "stopwords" / "english").write_text("the\n")
        ready.touch()
    return python


def side(tool, spec, script=None):
    peer = tool.partition("-")[0]
    script = script or (peer if peer in ("openattack", "textattack", "captum") else "relprobe")
    python = textattack_python() if peer == "textattack" else sys.executable
    places = {
        "PYTHONPATH": HERE.parents[1] / "lib",
        "TA_CACHE_DIR": TEXTATTACK,
        "NLTK_DATA": TEXTATTACK,
    }
    with tempfile.TemporaryDirectory() as folder:
        (job := Path(folder, "job.json")).write_text(json.dumps(spec))
        command = [python, HERE / f"side_{script}.py", job, tool]
        done = subprocess.run(command, env=os.environ | places, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{tool} failed:\n{done.stderr}")
        report = json.loads(job.with_name("report.json").read_text())
    print(f"{tool}: {report['seconds']:.1f} s", file=sys.stderr)
    return report


def victim_job(arguments, rules="paper"):
    changes = {"attack.rules": rules, "attack.similarity": 0, "attack.substitutes": "wordnet"}
    changes |= {"attack.sentences": WARM_UP + arguments.sentences}
    changes |= dict(change.split("=", 1) for change in arguments.set)
    settings = load_settings(arguments.params, changes)
    data, plan = next(iter(model_grid(settings, load_datasets(settings)).values()))
    experiment, source = train_or_load(data, plan), getattr(plan, "source", None)
    if source is None:
        source = tempfile.mkdtemp(prefix="relprobe-victim-")
        atexit.register(shutil.rmtree, source)
        relprobe.save(experiment.model, source)
    drawn = draw(data.unseen_test, 3 * settings.attack.sentences, settings.attack.seed)
    pairs = zip(drawn, experiment.model.classify(drawn), strict=True)
    targets = [e for e, label in pairs if label == e.label][: settings.attack.sentences]
    return {
        "model": source,
        "examples": [example.to_record() for example in targets],
        "rules": settings.attack.narrowed(relprobe.Attack).model_dump(),
        "lend": arguments.lend,
    }


def attacks(arguments):
    spec = victim_job(arguments)
    peers = ["openattack-pwws", "textattack-delete", "textattack-random"]
    reports = {tool: side(tool, spec) for tool in ["pwws", "textfooler", "guided", *peers]}
    details = {}
    for tool, report in reports.items():
        pairs = zip(spec["examples"][WARM_UP:], report["results"], strict=True)
        edits = [np.not_equal(row["token"], words).sum() for row, words in pairs if words]
        details[tool] = {
            "seconds": report["seconds"],
            "successes": len(edits),
            "edits": float(np.mean(edits)),
            "successes_per_minute": 60 * len(edits) / report["seconds"],
        }
    ours, theirs = reports["pwws"]["results"], reports["openattack-pwws"]["results"]
    details["pwws"]["results_unlike_openattack"] = sum(map(lambda a, b: a != b, ours, theirs))
    seconds = {tool: row["seconds"] for tool, row in details.items()}
    pace = {tool: row["successes_per_minute"] for tool, row in details.items()}
    ratios = {
        "pwws_vs_openattack": seconds["openattack-pwws"] / seconds["pwws"],
        "textfooler_vs_textattack": seconds["textattack-delete"] / seconds["textfooler"],
        "guided_vs_best_peer": pace["guided"] / max(pace[peer] for peer in peers),
    }
    return ratios, details


def meaning(arguments):
    """Every side starts with a judge that has seen none of the sentences, and pays for it."""
    spec, details = victim_job(arguments, "meaning"), {}
    peers = ["textattack-delete", "textattack-greedy"]
    for tool in "exhaustive", *peers:
        report = side(tool, spec)
        won = sum(words is not None for words in report["results"])
        details[f"{tool}, meaning rules"] = {
            "seconds": report["seconds"],
            "successes": won,
            "successes_per_minute": 60 * won / report["seconds"],
        }
    ours, *theirs = (row["successes_per_minute"] for row in details.values())
    return {"meaning_vs_textattack": ours / max(theirs) if any(theirs) else None}, details


def salience(arguments):
    spec = victim_job(arguments)
    ours, theirs = side("ig", spec), side("captum-50", spec)
    exact = side("captum-256", spec | {"examples": spec["examples"][: WARM_UP + REFERENCE]})
    errors = np.array([error for _, error in ours["results"]])
    pairs = zip(ours["results"], exact["results"], strict=False)
    ranks = [rank_correlation(mine, reference) for (mine, _), (reference, _) in pairs]
    details = {
        "seconds": ours["seconds"],
        "median_error": np.median(errors),
        "share_under_5_percent": np.mean(errors < 0.05),
        "mean_rank_correlation": np.mean(ranks),
        "least_rank_correlation": min(ranks),
    }
    ratio = theirs["seconds"] / ours["seconds"]
    return {"ig_vs_captum": ratio}, {"ig": details, "captum": {"seconds": theirs["seconds"]}}


def trainings(arguments, key, ours, *peers, **settings):
    """The ratio is against the first peer. Every side is scored on the same test sentences."""
    spec = {"labels": arguments.labels, "settings": {"seed": arguments.seed, **settings}}
    reports = {tool: side(tool, spec, "training") for tool in (ours, *peers)}
    details = {}
    for tool, report in reports.items():
        right = report.pop("results")
        details[tool] = report | {"accuracy": np.mean(right), "test_sentences": len(right)}
    return {key: details[peers[0]]["seconds"] / details[ours]["seconds"]}, details


def training(arguments):
    return trainings(arguments, "training_vs_hf_trainer", "natural", "trainer", "trainer-grouped")


def fat(arguments):
    return trainings(arguments, "fat_vs_matrix_pgd", "fat", "matrix-pgd")


def pgd(arguments):
    """Neither side stops early, so both take exactly three steps. One epoch shows the speed."""
    return trainings(arguments, "pgd_vs_matrix_pgd", "pgd", "matrix-pgd-full", epochs=1)


COMPARISONS = {f.__name__: f for f in (attacks, meaning, salience, training, fat, pgd, triples)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=COMPARISONS, help="may be repeated")
    parser.add_argument("--out", type=Path, default=Path("runs/bench.json"))
    group = parser.add_argument_group("attacks, meaning and salience")
    group.add_argument("--params", default="wiki80", help="its first model is the victim")
    group.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    group.add_argument("--sentences", type=int, default=200)
    group.add_argument("--lend", action="store_true", help="give the peers our forward pass")
    group = parser.add_argument_group("training, fat and pgd")
    group.add_argument("--labels", type=int, default=12, help="how many of Wiki80's 80")
    group.add_argument("--seed", type=int, default=0)
    group = parser.add_argument_group("triples")
    group.add_argument("--system", help="a trained Task 11 system, to time whole papers too")
    arguments = parser.parse_args()
    ratios, details, out = {}, {}, arguments.out
    out.parent.mkdir(parents=True, exist_ok=True)
    for name in arguments.only or COMPARISONS:
        new_ratios, new_details = COMPARISONS[name](arguments)
        ratios, details = ratios | new_ratios, details | new_details
        out.write_text(json.dumps(ratios, indent=1) + "\n")
        out.with_stem(f"{out.stem}-details").write_text(json.dumps(details, indent=1) + "\n")
    print(json.dumps(details | ratios, indent=1))


if __name__ == "__main__":
    main()
