"""What one timed process is asked to do. Every side reads the same job."""

import json
import sys
import time
from pathlib import Path

from relprobe.attacks.constraints import constraints_of
from relprobe.attacks.settings import Attack
from relprobe.attacks.substitutes import options, source_named
from relprobe.data import Example
from relprobe.models import states
from relprobe.models.storage import load

WARM_UP = 4
"""Sentences that each side handles before its clock starts. They are not among the timed ones."""


def read_job():
    """The tool to time, and what it is to do."""
    return sys.argv[2], json.loads(Path(sys.argv[1]).read_text())


def report(seconds, results, **more):
    found = {"seconds": seconds, "results": results, **more}
    Path(sys.argv[1]).with_name("report.json").write_text(json.dumps(found))


class Job:
    """A victim and sentences, to attack or to explain."""

    def __init__(self):
        self.tool, self.spec = read_job()
        self.model = load(self.spec["model"])
        self.examples = [Example.from_record(row) for row in self.spec["examples"]]
        self.rules = Attack(**self.spec["rules"])
        self.source = source_named(self.rules.substitutes)
        if self.tool.startswith(("openattack", "textattack", "captum")) and not self.spec["lend"]:
            states.BERT_LIKE = set()  # peers run Transformers' own forward pass, padded per batch

    def options(self, example):
        return options(example, self.source, constraints_of(self.rules), self.rules.candidates)

    def time(self, work):
        """Time `work(examples)`, which returns a JSON value per sentence, and report it."""
        work(self.examples[:WARM_UP])
        began = time.perf_counter()
        results = work(self.examples[WARM_UP:])
        report(time.perf_counter() - began, results)
