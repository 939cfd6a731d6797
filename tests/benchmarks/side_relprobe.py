"""Our side of each comparison, through the public library."""

from job import Job

import relprobe

job = Job()


def attacks(examples):
    attempts = relprobe.attack(job.model, examples, job.tool, job.rules)
    return [list(a.final.words) if a.success else None for a in attempts]


def salience(examples):
    return [[s.scores, s.error] for s in relprobe.explain(job.model, examples)]


job.time(salience if job.tool == "ig" else attacks)
