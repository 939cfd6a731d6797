"""OpenAttack's own PWWS on the whole sentence. Protected words have no substitutes."""

import math

from job import Job

from relprobe.attacks.bridge import Translator, open_attack, run_attacker
from relprobe.attacks.meaning import sentence_encoder
from relprobe.attacks.problem import Goal
from relprobe.models.encoding import UNKNOWN

job = Job()


def attack(example):
    offered = job.options(example)
    words = Translator(example, offered, range(len(example.words)))
    # Without this list it would ask the victim again for each word that it cannot change.
    fixed = {w.lower() for w in example.words} - {example.words[i].lower() for i in offered}
    attacker = open_attack().attackers.PWWSAttacker(words, words, UNKNOWN, list(fixed))
    goal = Goal(job.model.index(example.label), targeted=False)
    final = run_attacker(attacker, words, goal, job.model.probabilities)
    edits = len(example.edits_to(final))
    if not 0 < edits <= math.ceil(job.rules.max_edits * len(example.words)):
        return None
    if job.rules.similarity:  # it has no such constraint, so only its result is checked
        before, after = sentence_encoder(job.rules.sentence_encoder)([example, final])
        if before @ after < job.rules.similarity:
            return None
    return list(final.words)


job.time(lambda examples: [attack(example) for example in examples])
