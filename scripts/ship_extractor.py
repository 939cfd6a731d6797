"""Train the shipped Task 11 system or the replica again, and record its test answers.

    python scripts/ship_extractor.py relprobe   # the system, compressed, and its answers
    python scripts/ship_extractor.py selector   # the same with the shipped readers and parsers
    python scripts/ship_extractor.py try        # the selector's scores on held-out topics
    python scripts/ship_extractor.py itnlp      # the replica's end-to-end answers

Each resumes if it is stopped. In --out, models/ and records/ are laid out as in published/.
Only the answers read the test papers.
"""

import argparse
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from relprobe.contributions import Annotated, tally, total
from relprobe.contributions.answers import FILES, write_answers
from relprobe.contributions.corpus import Corpus, corpus_named, folds, split
from relprobe.contributions.decoding import apply_thresholds, combine
from relprobe.contributions.evaluation import GIVEN, Given, extract_all
from relprobe.contributions.extraction import System
from relprobe.contributions.links import CLASSES
from relprobe.contributions.parser import train_parser
from relprobe.contributions.reader import (
    PassageNetwork,
    score_papers,
    train_reader,
)
from relprobe.contributions.replica import Cascade, train_stage, train_tagger
from relprobe.contributions.selector import train_selector
from relprobe.contributions.settings import Joint, Replica, Thresholds, for_fold
from relprobe.contributions.system import JointSystem, load_system, save_system
from relprobe.manuscripts.extracting import SHIPPED
from relprobe.models.differences import Levels
from relprobe.models.model import Model
from relprobe.models.storage import compress, load_weights, save_weights
from relprobe.paths import root
from relprobe.runs import cached

JOINT, NETWORKS = Joint(), root() / SHIPPED
REPLICA = Replica(
    epsilon=0.25,  # the paper's code bounds a batch of 16 sentences by 1
    batch_size=32,
    learning_rate=3e-4,
    most_sentences=None,
    most_triples=3000,
)
LEVELS: Levels = 3
LARGE = 50_000
"""A head's matrices of more weights than this are stored in 8 bits."""


def shrunk(model: Model, encoder: str, folder: Path) -> None:
    """Store a network as a rounded difference from its encoder."""
    for name, weight in model.network.named_parameters():
        if not name.startswith("encoder.") and weight.numel() > LARGE:
            weight.data = weight.data.to(torch.float8_e4m3fn)
    with tempfile.TemporaryDirectory() as whole:
        save_weights(model, Path(whole))
        compress(Path(whole), folder, encoder, LEVELS)


def ship_system(corpus: Corpus, out: Path) -> None:
    shutil.rmtree(folder := out / "models" / "ncg", ignore_errors=True)
    for k in range(JOINT.folds):
        seen, _ = split(corpus.train, JOINT.folds, k)
        reader = cached(train_reader)(seen, for_fold(JOINT.reader, k))
        shrunk(reader, JOINT.reader.encoder, folder / f"reader-{k}")
    for k, plan in enumerate(JOINT.parsers):
        shrunk(cached(train_parser)(corpus.train, plan), plan.encoder, folder / f"parser-{k}")
    ship_selector(corpus, out, folder)


def ship_selector(corpus: Corpus, out: Path, networks: Path = NETWORKS) -> None:
    """Train a selector for the readers in `networks`, and record the whole system's answers."""
    papers, folder = corpus.train, out / "models" / "ncg"
    if folder.resolve() != networks.resolve():
        shutil.copytree(networks, folder, dirs_exist_ok=True)
    scores, every = held_out_scores(papers, folder), list(range(len(papers)))
    selector, _ = cached(train_selector)(papers, scores, every, JOINT.stacker_epochs)
    with tempfile.TemporaryDirectory() as rest:
        save_system(JointSystem([], selector.half(), [], JOINT), rest)
        shutil.copytree(rest, folder, dirs_exist_ok=True)
    record("relprobe", load_system(folder), corpus, out, GIVEN)


def held_out_scores(papers: Sequence[Annotated], folder: Path) -> list[list[np.ndarray]]:
    """Rounding shifts a reader's probabilities, so the selector learns from the rounded ones."""
    return [
        cached(score_papers)(
            load_weights(folder / f"reader-{k}", PassageNetwork, CLASSES),
            split(papers, JOINT.folds, k)[1],
            JOINT.reader.passage,
        )
        for k in range(JOINT.folds)
    ]


def try_selector(corpus: Corpus, _: Path) -> None:
    """Print the F1 of sentences and of units, each fold's from a selector of the other folds."""
    papers, tallies = corpus.train, []
    scores = held_out_scores(papers, NETWORKS)
    for fold in folds(papers, JOINT.folds):
        rest = [i for i in range(len(papers)) if i not in fold]
        selector, probs = cached(train_selector)(papers, scores, rest, JOINT.stacker_epochs)
        for i in fold:
            paper, gold = papers[i]
            items = combine(paper, probs[i], selector.units(paper, probs[i]), {})
            tallies.append(tally(gold, apply_thresholds(items, Thresholds()).contribution))
    f1 = total(tallies).f1()
    print(f"sentences {f1['sentences']:.3f}, units {f1['units']:.3f}")


def train_replica(corpus: Corpus, out: Path) -> None:
    stages = (cached(train_stage)(s, corpus.train, REPLICA) for s in ("sentences", "triples"))
    taggers = [
        cached(train_tagger)(*split(corpus.train, REPLICA.folds, k), for_fold(REPLICA, k))
        for k in range(REPLICA.folds)
    ]
    cascade = Cascade(next(stages), taggers, next(stages), REPLICA)
    record("itnlp", cascade, corpus, out, ["nothing"], settings=REPLICA.model_dump())


def record(
    name: str, system: System, corpus: Corpus, out: Path, inputs: Sequence[Given], **more: Any
) -> None:
    papers = [paper for paper, _ in corpus.test]
    for given in inputs:
        header = {"system": name, "data": "ncg", "given": given}
        header |= {"command": f"python scripts/ship_extractor.py {name}"}
        answers = zip(papers, cached(extract_all)(system, corpus.test, given), strict=True)
        write_answers(out / "records" / "ncg" / name / FILES[given], header | more, answers)


def main() -> None:
    steps = {
        "relprobe": ship_system,
        "selector": ship_selector,
        "try": try_selector,
        "itnlp": train_replica,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=steps)
    parser.add_argument("--out", type=Path, default=Path("runs/extractor"))
    given = parser.parse_args()
    steps[given.step](corpus_named("ncg"), given.out)


if __name__ == "__main__":
    main()
