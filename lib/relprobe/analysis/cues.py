"""Cues: words that go with a label in training, and pull the model to it wherever they stand.

First the association, then the pull, and last whether a cue is why an attack won.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from relprobe.analysis.edits import unseen_edits
from relprobe.analysis.settings import Cues
from relprobe.attacks import english
from relprobe.attacks.attempt import Attempt
from relprobe.data.dataset import Dataset
from relprobe.data.example import Edit, Example, normalise
from relprobe.models.victim import Victim
from relprobe.progress import bar

NEUTRAL = 8
"""Unassociated words inserted in each carrier, to learn what any insertion does there."""
TOGETHER = 16
"""Words whose insertions share one call to the model."""
EXPRESSES, SPURIOUS, UNDECIDED, INERT = "names the relation", "spurious", "undecided", "no pull"
CAUSES = ["cue", "unseen word", "both", "neither"]


def context_words(example: Example) -> set[str]:
    """The normalised words outside the entities."""
    return {normalise(example.words[i]) for i in example.context} - {""}


def associations(train: Sequence[Example], settings: Cues) -> pd.DataFrame:
    """The (word, label) pairs that occur together beyond chance, strongest first.

    Each pair gets Fisher's one-sided exact test. The false-discovery rate is held over every
    pair that could have been found, those that never co-occur too.
    """
    labels = Counter(example.label for example in train)
    pairs = Counter((w, e.label) for e in train for w in context_words(e) if w.isalpha())
    table = pd.DataFrame(
        [(*pair, n) for pair, n in pairs.items()], columns=["word", "label", "together"]
    )
    table["sentences"] = table.groupby("word").together.transform("sum")
    table = table[table.sentences >= settings.min_count]
    tests = table.word.nunique() * len(labels)
    counts = np.column_stack([table.together, table.sentences, table.label.map(labels)]).astype(int)
    distinct, inverse = np.unique(counts, axis=0, return_inverse=True)
    p = stats.hypergeom.sf(distinct[:, 0] - 1, len(train), distinct[:, 1], distinct[:, 2])[inverse]
    q = stats.false_discovery_control(np.r_[p.clip(0, 1), np.ones(tests - len(p))])[: len(p)]
    table = table.assign(q=q)[q <= settings.false_discovery]
    return table.sort_values(["q", "word", "label"], ignore_index=True)


def shuffled(train: Sequence[Example], seed: int) -> list[Example]:
    """The same sentences with their labels dealt out at random: the control for `associations`."""
    order = np.random.default_rng(seed).permutation(len(train)).tolist()
    return [replace(e, label=train[i].label) for e, i in zip(train, order, strict=True)]


def sentences_behind(train: Sequence[Example], word: str, label: str) -> list[Example]:
    """The training sentences that tie this word to this label."""
    return [e for e in train if e.label == label and normalise(word) in context_words(e)]


def find_cues(victim: Victim, data: Dataset, settings: Cues) -> pd.DataFrame:
    """Each associated pair with its `pull` and its `kind`, the strongest pull first.

    `cue` is true where the pull is real and the word does not name the relation. Only training
    and validation sentences are used.
    """
    table = associations(data.train, settings)
    table = table[table.label.isin(victim.labels)].reset_index(drop=True)
    found = pulls(victim, data, table, settings)
    table["pull"], table["pull_q"] = found[:, 0], stats.false_discovery_control(found[:, 1])
    pulling = table.pull_q <= settings.false_discovery

    held_out = Counter((w, e.label) for e in data.validation for w in context_words(e))
    totals = Counter(w for e in data.validation for w in context_words(e))
    table["held_out_together"] = [
        held_out[pair] for pair in zip(table.word, table.label, strict=True)
    ]
    table["held_out_sentences"] = [totals[word] for word in table.word]
    table["kind"] = np.where(pulling, UNDECIDED, INERT)
    table.loc[weakened(table[pulling], settings), "kind"] = SPURIOUS
    named = np.array(list(map(names_relation, table.word, table.label)), dtype=bool)
    table.loc[pulling & named, "kind"] = EXPRESSES
    table["cue"] = pulling & ~named
    return table.sort_values("pull", ascending=False, ignore_index=True)


def weakened(pairs: pd.DataFrame, settings: Cues) -> pd.Index:
    """The pairs whose tie is at most half as strong on validation data, and beyond chance so.

    Each gets Fisher's one-sided exact test. A word that is too rare there for any count to be
    significant is not tested, so that it does not dilute the others' correction.
    """

    def p_value(rows: pd.DataFrame, hits: pd.Series | int) -> np.ndarray:
        drawn, tied = rows.held_out_sentences, rows.together + rows.held_out_together
        return stats.hypergeom.cdf(hits, rows.sentences + drawn, tied, drawn).clip(0, 1)

    tested = pairs[p_value(pairs, 0) <= settings.false_discovery]
    q = stats.false_discovery_control(p_value(tested, tested.held_out_together))
    share = tested.held_out_together / tested.held_out_sentences
    halved = share <= tested.together / tested.sentences / 2
    return tested.index[halved & (q <= settings.false_discovery)]


def pulls(victim: Victim, data: Dataset, pairs: pd.DataFrame, settings: Cues) -> np.ndarray:
    """Each pair's pull and its one-sided p-value, [pairs, 2].

    The pull is the rise in the label's logit over the others' mean, when the word is put
    into sentences of other labels, beyond the rise that neutral words give in the same places.
    The shortest sentences carry it: they dilute one word least, and cost least.
    """
    random = np.random.default_rng(settings.seed)
    pool = [example for example in data.validation or data.train if example.context]
    counts = Counter(w for example in data.train for w in context_words(example) if w.isalpha())
    plain = sorted({w for w, n in counts.items() if n >= settings.min_count} - set(pairs.word))
    found = np.tile([0.0, 1.0], (len(pairs), 1))
    if pairs.empty or not pool:
        return found
    carriers = sorted(pool, key=lambda e: (len(e.words), e.words))[: 2 * settings.carriers]
    places = [int(random.choice(carrier.context)) for carrier in carriers]

    def logits(asked: Sequence[tuple[int, str]]) -> np.ndarray:  # [insertions, labels]
        grown = [carriers[k].insert(places[k], word) for k, word in asked]
        logs = np.log(victim.probabilities(grown).clip(1e-12))
        return logs - (logs.sum(1, keepdims=True) - logs) / (logs.shape[1] - 1)

    neutral = [(k, w) for k in range(len(carriers)) for w in random.choice(plain or [""], NEUTRAL)]
    usual = logits(neutral).reshape(len(carriers), NEUTRAL, -1).mean(1)
    held, tests = [context_words(carrier) for carrier in carriers], []
    for word, rows in pairs.groupby("word"):
        tied = set(rows.label) if len(rows) < len(victim.labels) else set()
        free = [k for k, words in enumerate(held) if word not in words]
        chosen = [k for k in free if carriers[k].label not in tied][: settings.carriers]
        if len(chosen) > 2:
            tests.append((str(word), rows.label, chosen))
    for start in bar(range(0, len(tests), TOGETHER), "Inserting words"):
        group = tests[start : start + TOGETHER]
        answers = iter(logits([(k, word) for word, _, chosen in group for k in chosen]))
        for _, labels, chosen in group:
            rises = np.array([next(answers) - usual[k] for k in chosen])
            for i, label in labels.items():
                found[i] = _mean_and_p(rises[:, victim.index(label)])
    return found


def names_relation(word: str, label: str) -> bool:
    """Whether the word is a form, or a WordNet synonym, of a content word in the label's name."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    name = set(re.findall(r"[^\W\d_]{3,}", normalise(spaced))) - english.STOP_WORDS
    lemmas = {root for part in name for root in english.roots(part)}
    near = {
        s for lemma in lemmas for kind in ("NOUN", "VERB") for s in english.synonyms(lemma, kind)
    }
    stems = {lemma[:6] for lemma in lemmas if len(lemma) >= 6}
    return bool(english.roots(word) & (lemmas | near)) or word[:6] in stems


def _mean_and_p(rises: np.ndarray) -> tuple[float, float]:
    spread = max(stats.sem(rises), 1e-9)
    return rises.mean(), stats.t.sf(rises.mean() / spread, len(rises) - 1)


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
    reverted = [_revert(successes[k // 2].final, edits) for k, edits in enumerate(suspects)]
    answers = {a.final: a.prediction for a in successes}
    answers |= {a.original: a.original.label for a in successes}
    new = [sentence for sentence in dict.fromkeys(reverted) if sentence not in answers]
    answers |= zip(new, victim.classify(new), strict=True)
    needed = [answers[s] != successes[k // 2].prediction for k, s in enumerate(reverted)]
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
