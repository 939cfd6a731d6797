"""Imports point one way, and the library leaves the book's tools and private calls alone."""

import ast
import re
from pathlib import Path

import relprobe

PACKAGE = Path(relprobe.__file__).parent
ORDER = """data models attacks analysis training repairs
    contributions display manuscripts runs cli""".split()


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def level(name):
    """The small modules at the top of the package come first."""
    return ORDER.index(name) if name in ORDER else -1


def test_a_package_imports_only_those_before_it():
    for path in PACKAGE.rglob("*.py"):
        own = level(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for name in imported(path):
            top, _, rest = name.partition(".")
            assert top not in ("sphinx", "docutils", "myst_nb", "ruamel"), path
            assert top != "relprobe" or level(rest.partition(".")[0]) <= own, (path, name)
        assert not re.search(r"\b(torch|ray)(\.\w+)*\._[a-zA-Z]", path.read_text()), path
