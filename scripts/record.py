"""Compute the records that chapters 2 to 5 will ask for and do not have, with no notebook.

The chapters would compute them too. This needs no Jupyter, so it suits a machine with a GPU, and
several copies that are started together share the work.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from relprobe import Attack, attack, check, explain
from relprobe.analysis.cues import find_cues
from relprobe.analysis.edits import Deletion, deletion_curves, random_deletions, single_edits
from relprobe.analysis.methods import compared_methods
from relprobe.analysis.settings import Cues, Integration
from relprobe.attacks.attempt import Attempt
from relprobe.attacks.rules import Fits
from relprobe.attacks.settings import LOWEST_FIT
from relprobe.data import Example, probes
from relprobe.models.victim import Victim
from relprobe.paths import cache_dir
from relprobe.runs.experiments import (
    Experiment,
    attack_jobs,
    attack_targets,
    load_datasets,
    model_grid,
    train_or_load,
)
from relprobe.runs.parameters import load_settings
from relprobe.runs.records import record_of
from relprobe.runs.settings import Settings

SHARD = 1000
Step = Callable[[], Any]


class Study:
    """The chapters' calls for one model. A data set's first model, its lead, gets more of them."""

    def __init__(self, settings: Settings, experiment: Experiment, lead: bool, fits: Fits) -> None:
        self.settings, self.plan, self.lead, self.fits = settings, settings.attack, lead, fits
        self.experiment, self.data = experiment, experiment.data
        self.how = settings.salience.narrowed(Integration)
        said = self.record(Victim.classify, self.data.test, wait=True)
        self.targets = attack_targets(self.data, said, self.plan)
        self.probes = probes(self.data.name)

    def record(self, function: Any, items: Any, *rest: Any, wait: bool = False) -> Any:
        """The call's results. It raises Timeout if another copy is computing them."""
        model, folder = self.experiment.model, Path(self.settings.records or "")
        record = record_of(folder, function, (model, items, *rest))
        assert record, f"{function.__name__} cannot be recorded with these settings"
        with FileLock(cache_dir() / f"{record.kind}-{record.path.name}.lock", -1 if wait else 0):
            while missing := record.missing(items):
                part = missing[:SHARD] if isinstance(missing, list) else missing
                record.add(part, function(model, part, *rest))
                print(time.strftime("%X"), record.kind, record.path.name, len(record.rows))
        return record.results(items)

    def steps(self) -> Iterator[Step]:
        """The most valuable first."""
        plan, rules = self.plan, self.plan.narrowed(Attack)
        yield from self.attacks(self.targets)
        for test in plan.tests:
            tested = self.targets[: plan.tested_sentences]
            yield partial(self.record, check, tested, test, self.data, rules)
        yield partial(self.record, find_cues, self.data, self.settings.diagnosis.narrowed(Cues))
        yield from (partial(self.explain_successes, kind) for kind in plan.by_rules())
        if not self.lead:
            return
        yield from (partial(self.try_edits, kind) for kind in plan.by_rules())
        lenient = plan.narrowed(Attack, fit=LOWEST_FIT, meaning_edits=1)
        yield partial(self.record, attack, self.targets[:500], "exhaustive", lenient, self.fits)
        few = self.targets[: plan.paper_sentences][:150]
        for level in plan.loosened().values():
            yield partial(self.record, attack, few, "guided", level)
        for method in compared_methods(self.experiment.model, self.how).values():
            yield partial(self.delete, method)
        yield partial(self.delete, None)
        yield from self.attacks(self.probes)
        yield self.explain_probes
        for test in plan.tests:
            yield partial(self.record, check, self.probes, test, self.data, rules)

    def attacks(self, sentences: list[Example], kind: str | None = None) -> list[Step]:
        jobs = attack_jobs({"": self.experiment}, {"": sentences}, self.plan, {"": self.fits})
        chosen = (job for key, job in jobs.items() if kind in (None, key[1]))
        return [partial(self.record, attack, *job[1:]) for job in chosen]

    def successes(self, sentences: list[Example], kind: str) -> list[Attempt]:
        return [a for step in self.attacks(sentences, kind) for a in step() if a.success]

    def explain(self, sentences: list[Example]) -> None:
        distinct = list(dict.fromkeys(sentences))
        self.record(explain, distinct, self.settings.salience.method, self.how)

    def explain_successes(self, kind: str) -> None:
        won, compared = self.successes(self.targets, kind), self.settings.salience.compared
        finals = list(dict.fromkeys(a.final for a in won))[: 2 * compared]
        further = finals + self.targets[:compared] if self.lead else []
        self.explain([a.original for a in won] + further)

    def explain_probes(self) -> None:
        won = self.successes(self.probes, self.plan.rules)
        self.explain([sentence for a in won for sentence in (a.original, a.final)])

    def try_edits(self, kind: str) -> None:
        broken = list(dict.fromkeys(a.original for a in self.successes(self.targets, kind)))
        self.record(single_edits, broken, self.plan.narrowed(Attack, rules=kind), self.fits)

    def delete(self, method: tuple[str, Integration] | None) -> None:
        compared = self.targets[: self.settings.salience.compared]
        deletions = random_deletions(compared, self.plan.seed)
        if method:
            found = self.record(explain, compared, *method)
            deletions = [Deletion(salience.example, salience.order) for salience in found]
        self.record(deletion_curves, deletions, 4)


def take(steps: list[Step]) -> bool:
    """Make each step, coming back to those that wait for another copy. Say whether all worked."""
    sound = True
    while steps:
        try:
            (step := steps.pop(0))()
        except Timeout:
            steps.append(step)
            time.sleep(0.2)
        except Exception as error:  # the other steps are still worth having
            print(f"Failed: {error!r}")
            sound = False
    return sound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help="shipped models, by name; by default all")
    parser.add_argument("--params", default="published")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    kept = "JSON lists of [before, word, after, fit] from `judge`, to spare running it"
    parser.add_argument("--fits", nargs="+", default=[], type=Path, help=kept)
    arguments = parser.parse_args()
    settings = load_settings(arguments.params, dict(pair.split("=", 1) for pair in arguments.set))
    rows = (row for file in arguments.fits for row in json.loads(file.read_bytes()))
    fits = {(before, word, after): fit for before, word, after, fit in rows}
    grid = list(model_grid(settings, load_datasets(settings)).values())
    plans = {getattr(plan, "source", ""): (data, plan) for data, plan in grid}
    leads = {data.name: plan for data, plan in reversed(grid)}
    cache_dir().mkdir(parents=True, exist_ok=True)
    sound = True
    for data, plan in (plans[name] for name in arguments.models or plans):
        study = Study(settings, train_or_load(data, plan), plan is leads[data.name], fits)
        sound &= take(list(study.steps()))
    raise SystemExit(not sound)


if __name__ == "__main__":
    main()
