"""Parameter files: found, changed, checked and explained before anything starts."""

import difflib
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError

from relprobe import paths
from relprobe.data import NAMED
from relprobe.data.download import provided
from relprobe.data.reading import numbered_labels
from relprobe.errors import RelprobeError
from relprobe.paths import located
from relprobe.plugins import is_place
from relprobe.runs import yaml12
from relprobe.runs.settings import Settings

PATHS = {
    "data": ("source", "test", "validation", "label_map"),
    "model": ("source", "only"),
    "training": ("encoder", "only", "teacher", "regime"),
    "attack": (
        *("substitutes", "synonyms", "marks", "judge", "sentence_encoder", "language_model"),
        *("recipes", "paper_recipes", "tests", "constraints"),
    ),
    "salience": ("method",),
    "repair": ("unseen_substitutes", "teacher", "encoder"),
    "pipeline": ("source", "relprobe", "reader", "parsers", "itnlp", "encoder", "language_model"),
}
"""The settings that may name a file or folder."""
NAMES = ("", "wordnet", "counter-fitted", "ncg", *NAMED)
"""These are never paths."""
SHIPPED = [("model", "source")]
"""But here a folder wins over a name."""
CODE = ("regime", "recipes", "paper_recipes", "tests", "constraints", "method")
"""These are paths only in the form `file.py:name`."""
LARGEST = 1_000_000


def load_settings(
    params: str | Path | Mapping[str, Any], changes: Mapping[str, Any] | None = None
) -> Settings:
    """A YAML file, a profile by name or a file's content, with `changes` such as
    `{"attack.budget": 50}`.

    Paths in the file are relative to the file, or failing that to the working folder.
    """
    raw, tree, origin = _read(params)
    for key, value in (changes or {}).items():
        if isinstance(value, str):
            value, _ = yaml12.parse(value.encode(), f"the change to {key}")
        _change(raw, str(key).split("."), _plain(value))
    try:
        return Settings.model_validate(_anchored(_anchored(raw, Path.cwd()), paths.workspace()))
    except ValidationError as error:
        faults = (_explain(fault, tree, origin, changes or {}) for fault in error.errors())
        raise RelprobeError("\n".join(dict.fromkeys(faults))) from None


def notebook_settings(
    params: str | Path, changes: Mapping[str, Any] | str | None, knobs: Mapping[str, Any]
) -> Settings:
    """The settings that a chapter's parameters cell, and papermill after it, ask for.

    `papermill -f FILE` turns the file's sections into variables. Unless `params` is given too,
    they stand in its place, so that the file means what it does to `relprobe run`.
    """
    if isinstance(changes, str):
        key, equals, value = changes.partition("=")
        single = equals and re.fullmatch(r"[\w.]+", key)
        changes = {key: value} if single else yaml12.parse(changes.encode(), "changes")[0]
    if not isinstance(changes, Mapping | None):
        raise RelprobeError('changes: expected settings by key, such as {"attack.budget": 50}.')
    declared, injected = _papermill_variables()
    known = [*declared, *Settings.model_fields]
    for name in injected.keys() - known:
        nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)[0]
        raise RelprobeError(
            f"This chapter has no parameter {name!r}. The nearest is {nearest!r}. Any setting can "
            'be changed with: -p changes "{attack.budget: 50}"'
        )
    file = {name: value for name, value in injected.items() if name in Settings.model_fields}
    turned = {key: value for key, value in knobs.items() if value is not None and key not in file}
    alone = file and params == "sample" and "params" not in injected
    every = ({} if alone else file) | dict(changes or {}) | turned
    whole_sections_first = sorted(every.items(), key=lambda item: str(item[0]).count("."))
    return load_settings(file if alone else params, dict(whole_sections_first))


def model_settings(source: str, template: str, outputs: str) -> dict[str, Any]:
    """An entry of `model`, from a template's name or YAML and the file that names its outputs."""
    entry: dict[str, Any] = {"source": source}
    if template != "auto":
        entry["template"], _ = yaml12.parse(template.encode(), "--template")
    if outputs != "auto":
        entry["labels"] = numbered_labels(Path(outputs))
    return entry


def files_named(settings: Settings) -> list[Path]:
    """The user's files and folders that the settings name, and local copies of named data sets."""
    found = [provided(data.source) for data in settings.data if data.source in NAMED]

    def note(value: str, path: Path) -> str:
        found.append(path if path.is_absolute() and path.exists() else None)
        return value

    _each_path(settings.model_dump(mode="json"), note)
    return list(dict.fromkeys(path for path in found if path))


def sections(model: type[BaseModel] = Settings) -> Iterator[tuple[str, type[BaseModel]]]:
    """Each group of settings, by its key."""

    def inside(annotation: Any) -> Iterator[type[BaseModel]]:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            yield annotation
        for argument in get_args(annotation):
            yield from inside(argument)

    for name, field in model.model_fields.items():
        yield from ((name, section) for section in inside(field.annotation))


def _read(params: str | Path | Mapping[str, Any]) -> tuple[dict[str, Any], Any, str]:
    """The raw settings with the run's name, their YAML tree, and what to call them in a message."""
    if isinstance(params, Mapping):
        profiles = sorted((paths.root() / "params").glob("*.yml"))
        alike = (p.stem for p in profiles if yaml.safe_load(p.read_bytes()) == params)
        return {"name": next(alike, "run")} | _plain(params), None, "the parameters"
    path = _find(params)
    if path.stat().st_size > LARGEST:
        raise RelprobeError(f"{params} is over 1 MB, so it is not a parameter file.")
    document, tree = yaml12.parse(path.read_bytes(), str(params))
    if not isinstance(document, Mapping | None):
        raise RelprobeError(f"{params}: expected lines of the form `key: value`.")
    name = re.sub(r"[^\w. -]", "-", path.stem).lstrip(". -")[:100] or "run"
    return _anchored({"name": name} | _plain(document or {}), path.parent), tree, str(params)


def _papermill_variables() -> tuple[list[str], dict[str, Any]]:
    """The names in the parameters cell, and the variables that papermill has set after it.

    They are read from the kernel's history, since papermill itself only warns of a misspelt one.
    """
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    variables = shell.user_ns if shell else {}
    cells = variables.get("In", [])[-3:-1]
    if len(cells) < 2 or not cells[1].startswith("# Parameters\n"):
        return [], {}
    declared, injected = (re.findall(r"(?m)^(\w+) = ", cell) for cell in cells)
    return declared, {name: variables[name] for name in injected}


def _find(params: str | Path) -> Path:
    profiles = paths.root() / "params"
    shipped = {
        name: file for file in profiles.glob("*.yml") for name in (file.stem, f"params/{file.name}")
    }
    path = located(params)
    if path.is_file():
        return path
    if path.as_posix() in shipped:
        return shipped[path.as_posix()]
    names = ", ".join(sorted(file.stem for file in profiles.glob("*.yml")))
    raise RelprobeError(f"{params} is neither a file nor one of the profiles: {names}.")


def _plain(value: Any) -> Any:
    """A copy in built-in types. An empty section means its defaults."""
    if isinstance(value, Mapping):
        groups = dict(sections())
        return {str(k): _plain(v) for k, v in value.items() if v is not None or k not in groups}
    return [_plain(item) for item in value] if isinstance(value, list | tuple) else value


def _change(raw: dict[str, Any], keys: list[str], value: Any) -> None:
    key, *rest = keys
    if not rest:
        raw[key] = value
        return
    blocks = raw.get(key) if isinstance(raw.get(key), list) else [raw.get(key) or {}]
    assert blocks is not None
    changed = [block if isinstance(block, dict) else {"source": block} for block in blocks]
    for block in changed:
        _change(block, rest, value)
    raw[key] = changed if isinstance(raw.get(key), list) else changed[0]


def _anchored(raw: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Make absolute every path that exists under `folder`: chapters run in the run folder."""

    def anchor(value: str, path: Path) -> str:
        prefix, suffix = re.match("(mlm:)?", value), re.search(r"(?<=\.py):\w+$", value)
        whole = folder / path
        if not os.path.exists(whole):
            return value
        return f"{prefix[0] if prefix else ''}{whole.resolve()}{suffix[0] if suffix else ''}"

    if isinstance(raw.get("records"), str):  # the one path that need not exist yet
        raw = raw | {"records": str((folder / os.path.expanduser(raw["records"])).resolve())}
    return _each_path(raw, anchor)


def _each_path(raw: dict[str, Any], visit: Callable[[str, Path], str]) -> dict[str, Any]:
    """The settings, with each value that may be a path replaced by `visit(value, its path)`."""

    def walk(value: Any, section: str, key: str) -> Any:
        if isinstance(value, list):
            return [walk(item, section, key) for item in value]
        if isinstance(value, dict):
            return {k: walk(v, section, k) if k in PATHS[section] else v for k, v in value.items()}
        if not isinstance(value, str | Path) or value in NAMES and (section, key) not in SHIPPED:
            return value
        if key in CODE and not is_place(value):
            return value
        file = re.sub(r"^mlm:|(?<=\.py):\w+$", "", str(value))
        return visit(str(value), Path(os.path.expanduser(file)))

    return {
        key: walk(value, key, "source") if key in PATHS else value for key, value in raw.items()
    }


def _explain(fault: Any, tree: Any, origin: str, changes: Mapping[str, Any]) -> str:
    keys = [key for key in fault["loc"] if isinstance(key, str)]
    name, places = ".".join(keys), list(_lines(tree, keys))
    lines = [line for line, value in places if value == str(fault["input"])] + [
        n for n, _ in places
    ]
    place = f"{origin}, line {lines[0]}" if lines else origin
    if name in changes:
        place = f"the change to {name}"
    if fault["type"] != "extra_forbidden":
        found = "" if fault["type"] == "missing" else f" (found {str(fault['input'])[:80]!r})"
        return f"{place}: {name}: {fault['msg']}{found}." if name else f"{place}: {fault['msg']}."
    known = [*Settings.model_fields]
    known += [f"{key}.{field}" for key, section in sections() for field in section.model_fields]

    def likeness(other: str) -> float:
        pairs = (name.lower(), other), (keys[-1].lower(), other.rpartition(".")[2])
        whole, last = (difflib.SequenceMatcher(None, *pair).ratio() for pair in pairs)
        return whole + 2 * last

    return f"{place}: there is no setting {name!r}. The nearest is {max(known, key=likeness)!r}."


def _lines(node: yaml.Node | None, keys: list[str]) -> Iterator[tuple[int, Any]]:
    """Each line that sets this key, with its value as it is written."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _lines(item, keys)
    elif keys and isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if key.value == keys[0] and keys[1:]:
                yield from _lines(value, keys[1:])
            elif key.value == keys[0]:
                yield key.start_mark.line + 1, value.value
