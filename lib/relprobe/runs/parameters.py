"""Parameter files: found, changed, checked and explained before anything starts."""

import difflib
import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML, CommentedMap, YAMLError

from relprobe.data import NAMED
from relprobe.errors import RelprobeError
from relprobe.runs import resources
from relprobe.runs.settings import Settings

PATHS = {
    "data": ("source", "test", "validation"),
    "model": ("source",),
    "training": ("encoder", "only", "teacher"),
    "attack": ("substitutes", "sentence_encoder", "language_model"),
    "repair": ("unseen_substitutes",),
    "pipeline": ("source", "relprobe", "reader", "parsers", "itnlp", "encoder", "language_model"),
}
"""The settings that may name a file or folder."""
NAMES = ("", "wordnet", "counter-fitted", "ncg", *NAMED)
"""These are never paths."""
LARGEST = 1_000_000


def load_settings(params: str | Path, changes: Mapping[str, Any] | None = None) -> Settings:
    """A YAML file or a profile by name, with `changes` such as `{"attack.budget": 50}`.

    Paths in the file are relative to the file, or failing that to the working folder.
    """
    path = _find(params)
    if path.stat().st_size > LARGEST:
        raise RelprobeError(f"{params} is over 1 MB, so it is not a parameter file.")
    document = _parse(path.read_bytes(), str(params)) or {}
    if not isinstance(document, Mapping):
        raise RelprobeError(f"{params}: expected lines of the form `key: value`.")
    name = re.sub(r"[^\w. -]", "-", path.stem).lstrip(". -")[:100] or "run"
    raw = _anchored({"name": name} | _plain(document), path.parent)
    for key, value in (changes or {}).items():
        if isinstance(value, str):
            value = _parse(value.encode(), f"the change to {key}")
        _change(raw, key.split("."), _plain(value))
    try:
        return Settings.model_validate(_anchored(raw, Path.cwd()))
    except ValidationError as error:
        faults = (_explain(fault, document, str(params), changes or {}) for fault in error.errors())
        raise RelprobeError("\n".join(dict.fromkeys(faults))) from None


def sections(model: type[BaseModel] = Settings) -> Iterator[tuple[str, type[BaseModel]]]:
    """Each group of settings, by its key."""

    def inside(annotation: Any) -> Iterator[type[BaseModel]]:
        if isinstance(annotation, type) and issubclass(annotation, BaseModel):
            yield annotation
        for argument in get_args(annotation):
            yield from inside(argument)

    for name, field in model.model_fields.items():
        yield from ((name, section) for section in inside(field.annotation))


def _find(params: str | Path) -> Path:
    profiles = resources.root() / "params"
    shipped = {
        name: file for file in profiles.glob("*.yml") for name in (file.stem, f"params/{file.name}")
    }
    path = Path(params).expanduser()
    if path.is_file():
        return path
    if path.as_posix() in shipped:
        return shipped[path.as_posix()]
    names = ", ".join(sorted(file.stem for file in profiles.glob("*.yml")))
    raise RelprobeError(f"{params} is neither a file nor one of the profiles: {names}.")


def _parse(content: bytes, origin: str) -> Any:
    """YAML 1.2, in which `1e-5` is a number, `no` is a word and a repeated key is an error."""
    try:
        return YAML().load(io.BytesIO(content))
    except (YAMLError, ValueError) as error:  # a date that does not exist is a ValueError
        mark = getattr(error, "problem_mark", None)
        place = f"{origin}, line {mark.line + 1}" if mark else origin
        cause = getattr(error, "problem", None) or error
        if "\xa0".encode() in content:
            cause = f"{cause}. The text has no-break spaces: use plain ones."
        raise RelprobeError(f"{place}: this is not valid YAML: {cause}") from None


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

    def anchor(value: Any, keys: tuple[str, ...]) -> Any:
        if isinstance(value, list):
            return [anchor(item, keys) for item in value]
        if isinstance(value, dict):
            return {k: anchor(v, keys) if k in keys else v for k, v in value.items()}
        if not isinstance(value, str | Path) or value in NAMES:
            return value
        prefix = "mlm:" if str(value).startswith("mlm:") else ""
        name, function, suffix = str(value).removeprefix(prefix).partition(".py:")
        path = folder / Path(name + function[:-1]).expanduser()
        return f"{prefix}{path.resolve()}{function[-1:]}{suffix}" if path.exists() else value

    return {key: anchor(value, PATHS[key]) if key in PATHS else value for key, value in raw.items()}


def _explain(fault: Any, document: Any, origin: str, changes: Mapping[str, Any]) -> str:
    keys = [key for key in fault["loc"] if isinstance(key, str)]
    name, places = ".".join(keys), list(_lines(document, keys))
    lines = [line for line, value in places if value == fault["input"]] + [n for n, _ in places]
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


def _lines(node: Any, keys: list[str]) -> Iterator[tuple[int, Any]]:
    """Each line that sets this key, with its value."""
    if isinstance(node, list):
        for item in node:
            yield from _lines(item, keys)
    elif keys and isinstance(node, CommentedMap) and keys[0] in node:
        if keys[1:]:
            yield from _lines(node[keys[0]], keys[1:])
        elif position := (node.lc.data or {}).get(keys[0]):
            yield position[0] + 1, node[keys[0]]
