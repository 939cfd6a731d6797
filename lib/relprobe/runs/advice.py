"""The `relprobe repair` command for a model that was audited, or why there is none."""

import json
import re
import shlex
from pathlib import PurePath
from typing import Any

from relprobe.attacks.settings import Attack
from relprobe.data.settings import Data
from relprobe.models.model import Model
from relprobe.runs.experiments import Experiment
from relprobe.runs.settings import OwnModel


def obstacle(experiment: Experiment) -> str | None:
    """Why `relprobe repair` cannot train this model, if it cannot."""
    if not isinstance(experiment.model, Model):
        return "relprobe cannot train a function"
    if experiment.model.encode.tokenizer.mask_token is None:
        return "relprobe cannot train a decoder"
    return None


def repair_command(data: Data, model: OwnModel, rules: Attack, folders: bool = True) -> str:
    """The command for a POSIX shell, which reads and changes the data as the audit did.

    Without `folders` a file goes by its name alone, as on a page that gets shared.
    """

    def shown(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(shown, value))
        local = not folders and isinstance(value, str) and PurePath(value).is_absolute()
        return f"./{PurePath(value).name}" if local else value

    words = ["relprobe", "repair", shown(data.source), "--model", shown(model.source)]
    for section, group in ("data", data), ("model", model), ("attack", rules):
        changed = group.model_dump(mode="json", exclude={"source"}, exclude_defaults=True)
        for key, value in changed.items():
            text = json.dumps(shown(value), ensure_ascii=False)
            bare = re.fullmatch(r'"(\.?/[\w./-]+)"', text)  # YAML reads such a path as it stands
            words += ["--set", f"{section}.{key}={bare[1] if bare else text}"]
    return shlex.join(words)
