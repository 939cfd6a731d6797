"""The selector's trees and features, and the selector of a system in format 1."""

import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scipy.special import log_softmax

from relprobe.contributions import Paper
from relprobe.contributions.corpus import corpus_named
from relprobe.contributions.paper import find_paragraphs, paragraphs
from relprobe.contributions.structure import FEATURES, stacker_input, with_context
from relprobe.contributions.system import load_system, save_system
from relprobe.contributions.trees import as_tensors, boost
from relprobe.manuscripts.reading import read_paper


def random_scores(paper):
    return log_softmax(np.random.default_rng(0).normal(size=(len(paper.sentences), 13)), 1)


@pytest.mark.parametrize("rows", [40, 2000])
def test_stored_trees_give_scikit_learns_log_odds(rows):
    seen, new = torch.randn(2, rows, 200, generator=torch.Generator().manual_seed(0))
    seen[:, :190] = 0
    model = boost(seen, (seen[:, 198] * seen[:, 199] > 0.1).numpy())
    assert as_tensors(model)(new).numpy() == pytest.approx(model.decision_function(new), abs=1e-4)


def test_paragraphs_are_found_although_spaces_and_marks_differ():
    grobid = "Results\nIt wins (by far). It wins again.\n\nA lost line.\n? = ?\nIt wins. Ends."
    lines = "Results", "It wins ( by far ) .", "It wins again .", "? = ?", "It wins .", "Ends ."
    paper = Paper("t", 0, lines, (1,), find_paragraphs(grobid, lines))
    assert list(map(list, paragraphs(paper))) == [[1], [2, 3, 4], [5, 6]]


def test_a_manuscript_keeps_its_paragraphs(tmp_path):
    file = tmp_path / "paper.md"
    file.write_text("# Ferns\n\n## Introduction\n\nWe count. We sort.\n\nIt works. It is quick.\n")
    assert list(map(list, paragraphs(read_paper(file).paper))) == [[1], [2], [3], [4, 5], [6, 7]]


@pytest.mark.parametrize(
    "lines", [("",), ("the", "of"), corpus_named("sample").test[0].paper.sentences]
)
def test_any_paper_has_finite_features_that_the_trees_can_number(lines):
    paper = Paper("t", 0, lines)
    seen = stacker_input(paper, random_scores(paper), np.zeros(len(lines)))
    assert seen.features.shape == (len(lines), FEATURES)
    assert with_context(seen).isfinite().all() and with_context(seen).shape[1] <= 256


def first_weights():
    """Random weights, with the names and shapes of format 1."""
    layers = {"first": (48, 41), "last": (13, 48)} | {f"layers.{k}": (48, 240) for k in range(3)}
    shapes = {"lexical": (2**18 + 1,), "presence.shared": (3, 1), "presence.bias": (12,)}
    shapes |= {"presence.own": (3, 12), "presence.others": (12, 12), "presence.cues": (15, 12)}
    for k in range(4):
        shapes[f"stackers.{k}.trust"] = ()
        for name, shape in layers.items():
            shapes |= {f"stackers.{k}.{name}.weight": shape, f"stackers.{k}.{name}.bias": shape[:1]}
    random = np.random.RandomState(0)
    return {
        name: torch.tensor(random.normal(0, 0.1, shape)).float() for name, shape in shapes.items()
    }


def test_a_system_of_format_1_answers_as_it_did_and_saves_again(system_folder, tmp_path):
    """The expected values are from the code that wrote that format."""
    folder = shutil.copytree(system_folder, tmp_path / "first")
    save_file(first_weights(), folder / "selector.safetensors")
    card = json.loads((folder / "system.json").read_bytes())
    (folder / "system.json").write_text(json.dumps(card | {"format": 1}))
    save_system(load_system(folder), tmp_path / "again")
    lines = "Results", "We use one GPU .", "Our code is on GitHub .", "Ablation", "It helps ."
    paper, system = Paper("t", 0, lines), load_system(tmp_path / "again")
    probs = system.selector(paper, random_scores(paper))
    assert probs.diagonal() == pytest.approx(
        [0.085798, 0.084911, 0.071413, 0.069523, 0.074676], abs=1e-5
    )
    assert system.selector.units(paper, probs)[::3] == pytest.approx(
        [0.394074, 0.666061, 0.547888, 0.63145], abs=1e-5
    )
    assert system.extract(paper).contribution.sentences
