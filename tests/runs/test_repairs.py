from dataclasses import replace

import pytest

from relprobe import RelprobeError
from relprobe.data.variants import names
from relprobe.runs.repairs import METHODS, Repairs
from relprobe.runs.run import Run


@pytest.fixture
def repairs(quick, tmp_path):
    def make(epochs=2, **plan):
        changes = {f"repair.{key}": value for key, value in plan.items()}
        changes |= {"training.epochs": epochs, "attack.similarity": 0}
        return Repairs(Run("sample", quick | changes, tmp_path / "run"))

    return make


def test_every_method_and_seed_gives_its_own_model(repairs):
    methods = [m for m in METHODS if m not in ("natural", "cues")]
    made = repairs(methods=methods, seeds=2, seeds_of={"pgd": 1})
    prints = [s.handle.fingerprint for seeds in made.models.values() for s in seeds]
    assert len(set(prints)) == 2 * len(methods) + 1
    assert prints[0] == made.run.subjects[0].handle.fingerprint


@pytest.mark.parametrize("kind", ["random", "salience", "mined"])
def test_extra_sentences_come_from_the_training_split_alone(repairs, kind):
    made = repairs()
    made.data = replace(made.data, test=None)
    extra, train = made.extra(kind), made.data.train
    assert set(extra) - set(train)
    assert {(*names(e), e.label) for e in extra} <= {(*names(e), e.label) for e in train}


def test_only_sentences_that_a_model_gets_right_can_be_broken(repairs):
    made = repairs(12, methods=[], sentences=40)
    right = made.right("natural", made.test)
    broken = made.broken("natural", made.test, "pwws", "wordnet")
    assert broken.shape == right.shape == (1, len(made.test))
    assert broken.any() and not (broken & ~right).any()


def test_a_model_can_be_kept_to_one_data_set(quick, corpus, tmp_path):
    plans = [quick["training"], quick["training"] | {"seed": 1, "only": "sample", "name": "b"}]
    run = Run(
        "sample", quick | {"data": [str(corpus), "sample"], "training": plans}, tmp_path / "r"
    )
    first = "entity head, natural"
    assert [list(run.trainings(data)) for data in run.datasets] == [[first], [first, "b"]]
    with pytest.raises(RelprobeError, match="training.only"):
        Run("sample", quick | {"training.only": "wiki8"}, tmp_path / "r")
