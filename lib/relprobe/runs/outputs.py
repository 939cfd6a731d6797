"""What chapters leave in the run folder."""

import json
import math
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from relprobe.attacks.attempt import Attempt
from relprobe.runs.cache import HARDWARE, MANIFEST
from relprobe.runs.folder import write_atomically
from relprobe.runs.subjects import Subject


class Outputs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Write `tables/<name>.csv`, and hand the table back. An interval takes three columns."""
        columns: dict[str, Any] = {}
        for key, column in table.items():
            if len(column) and all(isinstance(cell, tuple) for cell in column):
                for k, part in enumerate(("", " low", " high")):
                    columns[_inert(f"{key}{part}")] = [cell[k] for cell in column]
            else:
                columns[_inert(str(key))] = [_inert(cell) for cell in column]
        text = pd.DataFrame(columns).to_csv(index=False, lineterminator="\r\n")
        write_atomically(self.folder / "tables" / f"{name}.csv", text)
        return table

    def figures(self, figures: Mapping[str, float]) -> None:
        """Add headline figures to `summary.json`. One that is undefined is left out."""
        path = self.folder / "summary.json"
        known = json.loads(path.read_bytes()) if path.exists() else {}
        known |= {slug(k, "_"): float(v) for k, v in figures.items() if not math.isnan(v)}
        write_atomically(path, json.dumps(known, indent=1, sort_keys=True) + "\n")

    def attempts(self, attempts: Iterable[tuple[Subject, Attempt]]) -> None:
        rows = (json.dumps(a.to_record() | {"model": s.name}) + "\n" for s, a in attempts)
        write_atomically(self.folder / "adversarial.jsonl", "".join(rows))

    def model(self, subject: Subject) -> str:
        """Copy a trained model out of the cache, and give its path within the run folder."""
        return self.copy(subject.handle.source, subject.name)

    def copy(self, stage: str | Path, name: str) -> str:
        """Copy a stage's folder to `models/`, and give its path within the run folder."""
        target = self.folder / "models" / slug(name, "-")
        draft = target.with_name(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(stage, draft, ignore=shutil.ignore_patterns(MANIFEST, HARDWARE))
        shutil.rmtree(target, ignore_errors=True)
        return draft.rename(target).relative_to(self.folder).as_posix()


def slug(name: str, joint: str) -> str:
    return joint.join(re.findall(r"[^\W_]+", name.lower()))


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky else cell
