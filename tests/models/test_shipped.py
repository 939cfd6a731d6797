"""The committed models, as far as they can be checked without their encoders."""

import hashlib
import json

import pytest

from relprobe import Training
from relprobe.models.storage import shipped, shipped_folder
from ship_models import RECIPES, training_of_recipe


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_model_is_whole_and_its_card_gives_its_recipe(name):
    folder, recipe = shipped_folder() / name, RECIPES[name]
    card = json.loads((folder / "relprobe.json").read_text())["card"]
    manifest = json.loads((folder / "weights.json").read_text())
    assert (card["name"], card["data"]) == (name, recipe.data)
    assert Training(**card["training"]) == training_of_recipe(recipe)
    assert manifest["difference"]["levels"] == recipe.levels
    assert manifest["difference"]["encoder"] in (folder / "README.md").read_text(encoding="utf-8")
    for file in folder.glob("*.safetensors"):
        assert hashlib.sha256(file.read_bytes()).hexdigest() == manifest["files"].pop(file.name)
    assert not manifest["files"]


def test_what_is_published_stays_small():
    files = [path for path in shipped_folder().parent.rglob("*") if path.is_file()]
    assert max(path.stat().st_size for path in files) < 25e6
    assert sum(path.stat().st_size for path in files) < 120e6
