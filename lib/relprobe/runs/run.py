"""One chapter's run: its settings, its progress, and the files that it saves."""

import json
import math
import re
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import pandas as pd

from relprobe import plugins, progress
from relprobe.errors import RelprobeError
from relprobe.files import csv_cell, write_atomically
from relprobe.markup import Results
from relprobe.paths import workspace
from relprobe.runs import cache, folder, provenance
from relprobe.runs.fingerprint import checksums
from relprobe.runs.parameters import files_named, notebook_settings
from relprobe.runs.workers import precompute


class Run:
    """A chapter's settings and its outputs, which reach the run folder together at `finish`.

    `params` is a profile or a parameter file, and `changes` maps dotted keys to values, as `--set`
    does. `knobs` are further changes, of which those that are None do not count.
    """

    def __init__(
        self,
        params: str | Path = "sample",
        changes: Mapping[str, Any] | str | None = None,
        out: str | Path | None = None,
        *,
        chapter: str = "notebook",
        knobs: Mapping[str, Any] | None = None,
    ) -> None:
        self.settings = notebook_settings(params, changes, knobs or {})
        self.chapter = slug(chapter, "_")
        self.folder = folder.claim(out or workspace() / "runs" / self.settings.name)
        inputs = files_named(self.settings)
        folder.check_inputs(self.folder, [self.chapter], inputs)
        self._result = folder.Result(
            inputs=provenance.input_checksums(inputs), versions=provenance.versions()
        )
        self._slugs: dict[tuple[str, str], str] = {}
        self._finished = False
        self._draft = folder.Draft(self.folder)
        weakref.finalize(self, self._draft.close)
        self._write(folder.settings_file(self.chapter), self.settings.to_yaml())

    def map[K: Hashable](
        self, function: Callable[..., Any], jobs: Mapping[K, tuple[Any, ...]], shard: int = 0
    ) -> dict[K, Any]:
        """`function(*arguments)` for each named job, with progress and on the run's workers.

        The function should be `cached`, or call one that is. With `shard`, the second argument is
        a list that is worked on about so many items at a time, which is all that an interruption
        can lose. Under the setting `records`, what is recorded there is read and not computed.
        """
        records = {name: self._record(function, job) for name, job in jobs.items()}
        calls = {}
        for name, job in jobs.items():
            if (record := records[name]) is None:
                calls[name] = _shards(job, shard) if shard else [job]
            elif missing := record.missing(job[1]):
                job = (job[0], missing, *job[2:])
                calls[name] = _shards(job, shard) if shard else [job]
            else:
                calls[name] = []
        precompute(
            function, [call for job in calls.values() for call in job], self.settings.workers
        )
        results = {}
        for number, (name, record) in enumerate(records.items(), start=1):
            title, parts = ", ".join(map(str, name if isinstance(name, tuple) else [name])), []
            for k, call in enumerate(calls[name], start=1):
                part = f", part {k} of {len(calls[name])}" if len(calls[name]) > 1 else ""
                with progress.job(f"{title} ({number} of {len(jobs)}{part})"):
                    parts.append(function(*call))
                if record:
                    record.add(call[1], parts[-1])
            if record:
                results[name] = record.results(jobs[name][1])
            else:
                results[name] = Results(x for part in parts for x in part) if shard else parts[0]
        return results

    def save_table(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """Save `tables/<name>.csv`, and hand the table back. An interval takes three columns."""
        columns: dict[str, Any] = {}
        for key, column in table.items():
            if any(hasattr(cell, "low") for cell in column):
                for suffix, field in ("", "value"), (" low", "low"), (" high", "high"):
                    columns[csv_cell(f"{key}{suffix}")] = [getattr(x, field, None) for x in column]
            else:
                columns[csv_cell(str(key))] = [csv_cell(cell) for cell in column]
        text = pd.DataFrame(columns).to_csv(index=False, lineterminator="\r\n")
        self._write(f"tables/{self._slug(name, '_')}.csv", text)
        return table

    def save_metrics(self, metrics: Mapping[str, Any]) -> None:
        """Add headline numbers to `summary.json`. One that is undefined is left out.

        An interval also gives the keys `<key>_low` and `<key>_high`.
        """
        for key, given in metrics.items():
            values = given if hasattr(given, "low") else [given]
            for end, value in zip(("", "_low", "_high"), values, strict=False):
                if not math.isnan(value):
                    self._result.metrics[self._slug(key, "_") + end] = float(value)
        self._saved()

    def save_attempts(
        self, attempts: Mapping[tuple[str, ...], Iterable[Any]], name: str = "adversarial"
    ) -> None:
        """Save `<name>.jsonl` from lists of attempts, whose keys begin with the model's name."""
        rows = (a.to_record() | {"model": key[0]} for key, some in attempts.items() for a in some)
        self._write(f"{self._slug(name, '_')}.jsonl", "".join(f"{json.dumps(r)}\n" for r in rows))

    def save_model(self, name: str, model: Any) -> None:
        """Save a model that relprobe trained in `models/`, for `relprobe.load`."""
        from relprobe.models.storage import save

        save(model, self.draft(f"models/{self._slug(name, '-')}"))
        self._saved()

    def draft(self, name: str) -> Path:
        """A free path for any other output, such as `figures/map.png`. `finish` takes it along."""
        path = (self._draft.path / name).resolve()
        if self._draft.path not in path.parents:
            raise RelprobeError(f"{name} is not a path within the run folder.")
        folder.remove(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def finish(self) -> provenance.Colophon:
        """Put all that was saved in the place of this chapter's earlier result, and of no other's.

        Whatever is saved after this reaches the run folder at once.
        """
        files = checksums(self._draft.path)
        self._result.files = {p: files[p] for p in files.keys() - {folder.SUMMARY, folder.SETTINGS}}
        self._result.inputs = provenance.input_checksums(plugins.sources()) | self._result.inputs
        new, settings = {self.chapter: self._result}, self.settings
        placed = folder.commit(
            self.folder, self._draft.path, new, settings.to_yaml(), settings.seed
        )
        self._finished = True
        saved = sorted({"/".join(path.split("/")[:2]) for path in placed[self.chapter].files})
        return provenance.Colophon(settings.model_dump(mode="json"), saved, cache.machines())

    def _record(self, function: Callable[..., Any], job: tuple[Any, ...]) -> Any:
        if self.settings.records is None:
            return None
        from relprobe.runs.records import record_of  # it imports torch

        return record_of(Path(self.settings.records), function, job)

    def _write(self, name: str, text: str) -> None:
        write_atomically(self.draft(name), text)
        self._saved()

    def _saved(self) -> None:
        if self._finished:
            self.finish()

    def _slug(self, name: str, joint: str) -> str:
        """The name's slug, with a number if another name has the same, as `a` and `a+` do."""
        if (name, joint) not in self._slugs:
            used = {found for (_, other), found in self._slugs.items() if other == joint}
            numbered = (slug(f"{name} {n if n > 1 else ''}", joint) for n in count(1))
            self._slugs[name, joint] = next(s for s in numbered if s and s not in used)
        return self._slugs[name, joint]


def slug(name: str, joint: str) -> str:
    """The name's letters and digits in lower case, fit for a file or a key."""
    return joint.join(re.findall(r"[^\W_]+", name.lower()))


def _shards(job: tuple[Any, ...], most: int) -> list[tuple[Any, ...]]:
    first, items, *rest = job
    parts = math.ceil(len(items) / most)
    ends = [len(items) * k // parts for k in range(1, parts + 1)]
    return [(first, list(items[start:end]), *rest) for start, end in pairwise([0, *ends])]
