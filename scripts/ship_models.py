"""Train the shipped models again, or repeat the trials that chose them.

    python scripts/ship_models.py try minilm-fgm-0.3      # a trial's score on the held-out part
    python scripts/ship_models.py try roberta --levels 2 3 4   # the same after compression
    python scripts/ship_models.py train wiki80            # the full-size model, resumable
    python scripts/ship_models.py ship wiki80             # its difference and card

Full-size models and checkpoints lie in --work. No trial reads a test split.
"""

import argparse
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from relprobe import Attack, Example, Training, load, load_dataset, save, train
from relprobe.data.dataset import Dataset
from relprobe.data.measures import score
from relprobe.data.splitting import hold_out
from relprobe.models.differences import Levels
from relprobe.models.storage import CARD, compress, shipped_folder
from relprobe.repairs.methods import training_of
from relprobe.runs.parameters import load_settings
from relprobe.runs.trials import Trials

BERT: dict[str, Any] = {
    "encoder": "google-bert/bert-base-uncased",
    "learning_rate": 8e-5,
    "epochs": 5,
}
ROBERTA: dict[str, Any] = {"encoder": "FacebookAI/roberta-base", "learning_rate": 5e-5}
TRIALS: dict[str, dict[str, Any]] = {
    "roberta": ROBERTA | {"head": "prompt", "learning_rate": 4e-5, "batch_size": 16, "epochs": 3},
    **{f"minilm-seed-{seed}": {"seed": seed} for seed in range(3)},
    **{f"minilm-fgm-{e}": {"regime": "fgm", "epsilon": e} for e in (0.1, 0.3, 1.0)},
}


class Recipe(NamedTuple):
    data: str
    settings: dict[str, Any]
    levels: Levels
    teacher: str | None = None
    """The shipped model whose full-size weights `settings` describe as the teacher."""
    repair: str | None = None
    """A repair, trained as in the published chapter 6."""


RECIPES = {
    "wiki80": Recipe(
        "wiki80",
        ROBERTA | {"head": "prompt", "epochs": 3, "regime": "fgm", "epsilon": 0.5, "final": True},
        4,
    ),
    "wiki80-minilm": Recipe(
        "wiki80",
        {
            "teacher": BERT | {"precision": "mixed"},
            "epochs": 5,
            "learning_rate": 3e-4,
            "final": True,
        },
        16,
        "wiki80-bert-entity",
    ),
    "wiki80-minilm-robust": Recipe("wiki80", {}, 3, repair="combined"),
    "wiki80-bert-entity": Recipe("wiki80", BERT | {"head": "entity", "final": True}, 3),
    "wiki80-bert-cls": Recipe("wiki80", BERT | {"head": "cls", "final": True}, 3),
    "semeval2010": Recipe("semeval2010", ROBERTA | {"epochs": 2}, 3),
}


def settings_of(fields: dict[str, Any]) -> Training:
    return Training(**fields, precision="mixed")


def choice_parts() -> tuple[Dataset, list[Example]]:
    """Wiki80 with 3,119 of its training sentences, and the other 801, which score trials."""
    data = load_dataset("wiki80")
    kept, held = hold_out(data.train + data.validation, 800 / 3920, "choice")
    return replace(data, train=kept, validation=[], test=[]), held


def trained(folder: Path, data: Dataset, settings: Training, teacher: Path | None = None) -> Path:
    """The folder, with the full-size model in it. One that is already there is kept."""
    if not (folder / CARD).exists():
        checkpoint = folder.with_name(f"{folder.name}.checkpoint")
        save(train(data, settings, checkpoint, teacher=teacher and load(teacher))[0], folder)
        checkpoint.unlink()
    return folder


def published_trials() -> Trials:
    settings = load_settings("repair")
    training, rules = settings.training[0].narrowed(Training), settings.attack.narrowed(Attack)
    return Trials(load_dataset(settings.data[0].source), training, rules, settings.repair)


def training_of_recipe(recipe: Recipe) -> Training:
    if not recipe.repair:
        return settings_of(recipe.settings)
    trials = published_trials()
    return training_of(recipe.repair, trials.training, trials.plan)


def final_model(name: str, work: Path) -> Path:
    recipe = RECIPES[name]
    if recipe.repair and not (work / name / CARD).exists():
        save(published_trials().model(recipe.repair, 0), work / name)
    teacher = final_model(recipe.teacher, work) if recipe.teacher else None
    return trained(work / name, load_dataset(recipe.data), settings_of(recipe.settings), teacher)


def run_trial(name: str, work: Path, levels: list[Levels]) -> None:
    """Print the held-out score in full and at each level. A recipe that is not `final` is its own
    trial, on its data set's validation split."""
    if name in TRIALS:
        data, held = choice_parts()
        settings = settings_of(TRIALS[name] | {"final": True})
        folder = trained(work / name, data, settings)
    else:
        recipe = RECIPES[name]
        data = published_trials().splits if recipe.repair else load_dataset(recipe.data)
        settings = training_of_recipe(recipe)
        held, folder = data.validation, final_model(name, work)
    gold, full = [example.label for example in held], load(folder).classify(held)
    print(f"{name}, in full: {score(data, gold, full):.4f}", flush=True)
    for count in levels:
        with tempfile.TemporaryDirectory() as scratch:
            compress(folder, Path(scratch), settings.encoder, count)
            size = sum(file.stat().st_size for file in Path(scratch).iterdir()) / 1e6
            found = load(scratch).classify(held)
        same = sum(a == b for a, b in zip(found, full, strict=True)) / len(held)
        result = f"{score(data, gold, found):.4f}, {size:.1f} MB, {same:.1%} equal answers"
        print(f"{name}, {count} levels: {result}", flush=True)


def ship(name: str, work: Path, validation: float | None) -> None:
    """Replace the shipped files, but for the README, which is written by hand."""
    recipe = RECIPES[name]
    settings = training_of_recipe(recipe)
    with tempfile.TemporaryDirectory() as scratch:
        compress(final_model(name, work), Path(scratch), settings.encoder, recipe.levels)
        folder = shutil.copytree(scratch, shipped_folder() / name, dirs_exist_ok=True)
    training = settings.model_dump(mode="json")
    card = {"name": name, "data": recipe.data, "training": training, "validation": validation}
    stored = json.loads((folder / CARD).read_text(encoding="utf-8"))
    (folder / CARD).write_text(json.dumps(stored | {"card": card}, indent=1), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--work", type=Path, default=Path("runs/shipping"))
    commands = parser.add_subparsers(dest="command", required=True)
    trial = commands.add_parser("try")
    own = [name for name, recipe in RECIPES.items() if not recipe.settings.get("final")]
    trial.add_argument("name", choices=[*TRIALS, *own])
    trial.add_argument("--levels", type=int, nargs="*", default=[], choices=[2, 3, 4, 6, 16])
    commands.add_parser("train").add_argument("name", choices=RECIPES)
    shipping = commands.add_parser("ship")
    shipping.add_argument("name", choices=RECIPES)
    shipping.add_argument("--validation", type=float, help="the score that `try` printed")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    if given.command == "try":
        run_trial(given.name, given.work, given.levels)
    elif given.command == "train":
        final_model(given.name, given.work)
    else:
        ship(given.name, given.work, given.validation)


if __name__ == "__main__":
    main()
