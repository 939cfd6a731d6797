"""One repair with one seed: trained through the cache, tried on a split, and kept as a record."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from relprobe.attacks.settings import Attack
from relprobe.data import Dataset, Example
from relprobe.data.splitting import hold_out
from relprobe.errors import RelprobeError
from relprobe.models.model import Model
from relprobe.models.victim import Victim
from relprobe.repairs.families import frozen_variants, outcomes
from relprobe.repairs.methods import NEED_A_MODEL, REWORDINGS, augmented, copies_of, training_of
from relprobe.repairs.settings import Repair, ingredients
from relprobe.runs import records
from relprobe.runs.cache import cached
from relprobe.runs.experiments import draw, teacher_of
from relprobe.runs.run import slug
from relprobe.training.augmentation import SAME_LABEL, WILD
from relprobe.training.losses import CONSISTENCY
from relprobe.training.relations import train
from relprobe.training.settings import Training

Split = Literal["validation", "test"]
CONSTANTS = {"names": SAME_LABEL, "consistency": CONSISTENCY, "random": WILD, "salience": WILD}
"""What shapes an ingredient and is no setting. A record holds it, and so knows when it is stale."""


@dataclass(frozen=True, eq=False)
class Trials:
    """What all repairs of a comparison share.

    With `start`, each trains that model further, and the model is its own teacher: bare labels
    would wash out what it has learnt elsewhere, as from a larger teacher.
    """

    data: Dataset
    training: Training
    rules: Attack
    plan: Repair
    records: str | None = None
    start: Model | None = None

    @cached_property
    def splits(self) -> Dataset:
        """The data, split anew if `repair.validation_share` asks for that."""
        if not (share := self.plan.validation_share):
            return self.data
        kept, held = hold_out(self.data.train + self.data.validation, share, "choice")
        return replace(self.data, train=kept, validation=held)

    def model(self, method: str, seed: int) -> Model:
        """The baseline's recipe, trained with this repair and seed."""
        data, parts = replace(self.splits, test=[]), ingredients(method)
        if self.start and not parts:
            return self.start
        training = training_of(method, self.training, self.plan).model_copy(update={"seed": seed})
        natural = self.model("natural", self.training.seed) if parts & NEED_A_MODEL else None
        rules, copies = self.rules, training.epochs
        rewordings = [
            cached(copies_of)(kind, data, natural, rules, self.plan.share, copies)
            for kind in REWORDINGS
            if kind in parts
        ]
        pairs = cached(augmented)(method, data, natural, rewordings, copies, seed)
        sources = [source for source, _ in pairs] if "consistency" in parts or self.start else ()
        teacher = teacher_of(data, training) or self.start
        extra = [variant for _, variant in pairs] or ()
        return cached(train)(data, training, None, extra, teacher, sources, self.start)[0]

    def sentences(self, split: Split) -> list[Example]:
        """Those of the split that are attacked."""
        most = self.plan.sentences if split == "test" else self.plan.validation_sentences
        return draw(self._held_out(split).unseen_test, most, self.rules.seed)

    def outcomes(self, model: Victim, split: Split) -> pd.DataFrame:
        """`families.outcomes` for the split's attacked sentences."""
        source = self.plan.unseen_substitutes or self.rules.substitutes
        rules = self.rules.model_copy(update={"substitutes": source})
        if not (sentences := self.sentences(split)):
            raise RelprobeError(f"{self.data.name} has no {split} sentence of its own to attack.")
        return cached(_outcomes)(model, sentences, self._held_out(split), rules, self.plan.variants)

    def __call__(self, method: str, seed: int, split: Split) -> pd.DataFrame:
        """The outcomes of one repair with one seed, from its record if there is one."""
        if self.records is None:
            return self.outcomes(self.model(method, seed), split)
        name = slug(f"{self.data.name} {method} {seed} {split}", "-")
        path = Path(self.records) / "repairs" / f"{name}.jsonl.bz2"
        header = self._header(method, seed, split)
        if not path.is_file() or records.read(path)[0] != header:
            table = self.outcomes(self.model(method, seed), split).astype(int)
            index = {sentence: i for i, sentence in enumerate(self._held_out(split).test)}
            table.insert(0, "index", [index[sentence] for sentence in self.sentences(split)])
            records.write(path, header, table.to_dict("records"))
        return pd.DataFrame(records.read(path)[1]).drop(columns="index").astype(bool)

    def _held_out(self, split: Split) -> Dataset:
        data = self.splits
        return data if split == "test" else replace(data, validation=[], test=data.validation)

    def _header(self, method: str, seed: int, split: Split) -> dict[str, Any]:
        training = training_of(method, self.training, self.plan).model_copy(update={"seed": seed})
        used = {"validation_share", "variants", "share", "unseen_substitutes"}
        plan, data, parts = self.plan.model_dump(include=used), self.data, ingredients(method)
        content = json.dumps([e.to_record() for e in (*data.train, *data.validation, *data.test)])
        return {
            "kind": "repairs",
            "command": "relprobe run repair --only 6 --set records=null",
            "data": data.name,
            "data_checksum": hashlib.sha256(content.encode()).hexdigest(),
            "split": split,
            "sentences": len(self.sentences(split)),
            "ingredients": sorted(parts),
            "settings": plan
            | {"training": training.model_dump(mode="json")}
            | {"attack": self.rules.model_dump(mode="json")}
            | {f"{part} constant": CONSTANTS[part] for part in sorted(parts & set(CONSTANTS))},
        }


def _outcomes(
    model: Victim, sentences: list[Example], data: Dataset, rules: Attack, most: int
) -> pd.DataFrame:
    variants = cached(frozen_variants)(sentences, data, rules, most)
    return outcomes(model, sentences, variants, rules)
