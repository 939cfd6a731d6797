"""A hash of a value's content, and of all the code that it can reach.

The code is read from the live functions, not from their files. So a function defined in a cell,
or a constant changed in one, counts like the library's own, and a comment does not count at all.
"""

import dis
import importlib
import importlib.util
import logging
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
import xxhash
from pydantic import BaseModel

from relprobe import plugins
from relprobe.data import Example
from relprobe.data.download import PINS, provided

_ATOMS = {type(None), bool, int, float, complex, str, bytes}
_BOOKKEEPING = ("relprobe.plugins", "relprobe.progress", "relprobe.markup", "relprobe.runs.cache")
"""These modules decide no result, and hold state that changes from call to call."""


def fingerprint(*values: Any) -> str:
    """Equal for equal values and code, in any process. A file that a value names counts by what
    it holds, and an installed package by its version."""
    return _Hasher()([_file_or_itself(value) for value in values]).hex()


def checksum(file: Path) -> str:
    digest = xxhash.xxh3_128()
    with file.open("rb") as stream:
        while block := stream.read(2**22):
            digest.update(block)
    return digest.hexdigest()


def checksums(path: Path) -> dict[str, str]:
    """Of a file, or of each file under a folder. Hidden ones, such as `.git`, are left out."""
    if not path.is_dir():
        return {"": checksum(path)}
    names = sorted(file.relative_to(path).as_posix() for file in path.rglob("*") if file.is_file())
    kept = (name for name in names if "/." not in f"/{name}" and "__pycache__" not in name)
    return {name: checksum(path / name) for name in kept}


def _file_or_itself(value: Any) -> Any:
    """An argument or a setting, with what it names in place of its name."""
    if isinstance(value, list) and any(map(plugins.is_place, value)):
        return list(map(_file_or_itself, value))
    if plugins.is_place(value):
        return plugins.name_of(value), plugins.resolve(value)
    if isinstance(value, Path) and value.exists():
        return checksums(value)
    if isinstance(value, str) and _has_content(path := Path(value.removeprefix("mlm:"))):
        return path
    return value


def _has_content(path: Path) -> bool:
    """A file or a model's folder. Any other folder may be a whole project, or a mere namesake."""
    with suppress(OSError, ValueError):  # a sentence is too long for a file's name
        return path.is_file() or any((path / f"{n}.json").is_file() for n in ("config", "relprobe"))
    return False


class _Hasher:
    def __init__(self) -> None:
        self.known: dict[int, tuple[Any, bytes]] = {}

    def __call__(self, value: Any) -> bytes:
        kind = type(value)
        if kind in _ATOMS or kind in (tuple, list) and _ATOMS.issuperset(map(type, value)):
            return xxhash.xxh3_128_digest(ascii(value).encode())
        if kind is memoryview:
            return xxhash.xxh3_128_digest(value)
        if id(value) not in self.known:
            name = getattr(value, "__qualname__", "") if kind is FunctionType else ""
            self.known[id(value)] = value, name.encode()  # what a cycle back to it finds
            digest = xxhash.xxh3_128_digest(b"".join(map(self, self.parts(value))))
            self.known[id(value)] = value, digest
        return self.known[id(value)][1]

    def parts(self, value: Any) -> list[Any]:
        """What a value consists of."""
        if isinstance(value, type):
            return _class_parts(value)
        if isinstance(value, FunctionType):
            return _function_parts(value)
        if isinstance(value, ModuleType):
            return _module_parts(value, sorted(n for n in vars(value) if not n.startswith("__")))
        if hasattr(type(value), "__fingerprint__"):
            return [value.__fingerprint__()]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(map(self, value))]
        return _object_parts(value)


def _object_parts(value: Any) -> list[Any]:
    match value:
        case Example():
            return [type(value), repr(value)]
        case list():
            return ["list", *value]
        case tuple():
            return [type(value), *value]
        case dict():
            return ["dict", *(part for item in value.items() for part in item)]
        case BaseModel():
            return [type(value), {name: _file_or_itself(item) for name, item in value}]
        case Path():
            return [checksums(value) if _has_content(value) else str(value)]
        case CodeType():
            return [value.co_code, value.co_names, value.co_varnames, value.co_consts]
        case MethodType():
            return [value.__func__, value.__self__]
        case property():
            return [value.fget]
        case cached_property():
            return [value.func]
        case np.ndarray():
            plain = value.tolist() if value.dtype.hasobject else value.tobytes()
            return [str(value.dtype), value.shape, plain]
        case pd.DataFrame():
            return [value.to_dict("split")]
        case logging.Logger():
            return []
    if (parts := _neural_parts(value)) is not None:
        return parts
    if "__wrapped__" in getattr(value, "__dict__", ()) or type(value) in (
        classmethod,
        staticmethod,
    ):
        return [value.__wrapped__]
    try:
        recipe = value.__reduce_ex__(4)  # how Python would copy it
    except Exception:  # a lock, a file or a connection
        return [type(value)]
    if isinstance(recipe, str):
        return [recipe]
    return [type(value), *(_settled(part, type(value)) for part in recipe)]


def _settled(state: Any, owner: type) -> Any:
    """An object's state, less what it only computes on demand."""
    if isinstance(state, dict):
        lazy = {k for k in state if isinstance(getattr(owner, str(k), None), cached_property)}
        return {key: item for key, item in state.items() if key not in lazy}
    return list(state) if isinstance(state, Iterator) else state


def _neural_parts(value: Any) -> list[Any] | None:
    """Tensors, and Transformers' models and tokenizers, which also hold paths and scratch state."""
    torch, library = sys.modules.get("torch"), {c.__name__ for c in type(value).__mro__}
    if torch and isinstance(value, torch.Tensor):
        raw = value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
        return [str(value.dtype), tuple(value.shape), raw.data]
    if "PreTrainedModel" in library:
        config = {k: v for k, v in value.config.to_dict().items() if not k.startswith("_")}
        return [config, list(map(type, value.modules())), dict(value.state_dict())]
    if "PreTrainedTokenizerBase" in library:
        backend = getattr(value, "backend_tokenizer", None)
        rules = backend.to_str() if backend else sorted(value.get_vocab().items())
        return [type(value), memoryview(str(rules).encode()), value.model_max_length]
    return None


def _class_parts(kind: type) -> list[Any]:
    if not _is_read(kind.__module__):
        return [kind.__module__, kind.__qualname__, _version(kind.__module__)]
    members = {
        name: member
        for name, member in vars(kind).items()
        if not name.startswith(("_repr", "_abc", "__annotate", "model_"))
        and (isinstance(member, FunctionType) or not name.startswith("__"))
    }
    fields = kind.model_fields if issubclass(kind, BaseModel) else {}
    return [kind.__qualname__, kind.__bases__, members, {k: f.default for k, f in fields.items()}]


def _function_parts(function: FunctionType) -> list[Any]:
    home, code = function.__globals__.get("__name__", "__main__"), function.__code__
    enclosed = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            enclosed.append(cell.cell_contents)
    if not _is_read(home):  # but a decorator's wrapper holds the function that it decorates
        held = [item for item in enclosed if isinstance(item, FunctionType)]
        return [home, function.__qualname__, _version(home), held]
    loaded, imported, names = _names(code)
    used = {name: function.__globals__[name] for name in loaded if name in function.__globals__}
    for name in imported:
        used[f"import {name}"] = name, _version(name)
        with suppress(ImportError, ValueError):
            if _is_read(name):
                used[f"import {name}"] = importlib.import_module(name)
    for name, value in used.items():
        if isinstance(value, ModuleType):
            used[name] = _module_parts(value, names)
        elif isinstance(value, str) and value in PINS:
            used[name] = provided(value) or value
    constants = [None if c is function.__doc__ else c for c in code.co_consts]
    shape = function.__name__, code.co_code, code.co_names, code.co_varnames
    return [shape, constants, function.__defaults__, function.__kwdefaults__, enclosed, used]


def _module_parts(module: ModuleType, names: list[str], depth: int = 3) -> list[Any]:
    """The attributes that are among `names`, which are all that some code can take from it."""
    if not (_is_read(module.__name__) and depth):
        return [module.__name__, _version(module.__name__)]
    found = {name: getattr(module, name) for name in names if hasattr(module, name)}
    return [
        (name, _module_parts(item, names, depth - 1) if isinstance(item, ModuleType) else item)
        for name, item in found.items()
    ]


@lru_cache(maxsize=4096)
def _names(code: CodeType) -> tuple[list[str], list[str], list[str]]:
    """The globals that the code loads, the modules that it imports, and every name in it."""
    steps = list(dis.get_instructions(code))
    loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    imported = {step.argval for step in steps if step.opname == "IMPORT_NAME"}
    names = set(code.co_names)
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        for found, more in zip((loaded, imported, names), _names(inner), strict=True):
            found.update(more)
    return sorted(loaded), sorted(imported), sorted(names)


@cache
def _is_read(module: str) -> bool:
    """Whether a module's code counts: relprobe's and the user's does, other packages' does not."""
    package = module.partition(".")[0]
    if package == "relprobe":
        return module not in _BOOKKEEPING
    if package in sys.stdlib_module_names:
        return False
    if package in sys.modules:
        places = [getattr(sys.modules[package], "__file__", None)]
        places += list(getattr(sys.modules[package], "__path__", ()))
    else:
        spec = importlib.util.find_spec(package) if package.isidentifier() else None
        places = [spec.origin, *(spec.submodule_search_locations or ())] if spec else []
    return package == "__main__" or not any(plugins.is_installed(p) for p in places if p)


@cache
def _version(module: str) -> str:
    """Without a build's suffix, such as `+cpu`, so that a cache can move between machines."""
    with suppress(metadata.PackageNotFoundError, ValueError):
        return metadata.version(module.partition(".")[0]).partition("+")[0]
    return ""
