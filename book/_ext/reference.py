"""The reference pages: the `parameters` directive, and what autodoc needs to read the library."""

import json
import sys
from collections.abc import Iterator
from typing import Any, Union

from docutils.nodes import Node
from markdown_it import MarkdownIt
from pydantic import BaseModel
from sphinx.application import Sphinx
from sphinx.ext.autodoc.mock import _MockObject
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

from relprobe.runs.parameters import sections
from relprobe.runs.settings import Settings
from relprobe.training.settings import Hyperparameters


class Parameters(SphinxDirective):
    """Every setting, with its default and its description."""

    def run(self) -> list[Node]:
        text = "\n\n".join(["### Top level", *_entries(Settings, "")])
        return self.parse_text_to_nodes(text, allow_section_headings=True)


def _entries(group: type[BaseModel], prefix: str) -> Iterator[str]:
    """A group's own settings, then each group inside it under a heading."""
    inner = {name: kind for name, kind in sections(group) if name in group.model_fields}
    same = _as_in_training(group, prefix)
    if same:
        names = ", ".join(f"`{name}`" for name in same)
        yield f"As under `training`, and with the same defaults: {names}."
    for name, field in group.model_fields.items():
        if name not in inner and name not in same:
            default = (
                "required" if field.is_required() else f"default `{json.dumps(field.default)}`"
            )
            yield f"`{prefix}{name}` ({default})\n: {_flat(field.description)}"
    for name, kind in inner.items():
        yield f"### `{prefix}{name}`"
        yield f"{_flat(kind.__doc__)} {_flat(group.model_fields[name].description)}"
        yield from _entries(kind, f"{prefix}{name}.")


def _as_in_training(group: type[BaseModel], prefix: str) -> list[str]:
    """The loop's settings that this group takes unchanged. They are explained only once."""
    if prefix == "training." or not issubclass(group, Hyperparameters):
        return []
    return [
        name
        for name, field in Hyperparameters.model_fields.items()
        if (own := group.model_fields[name]).default == field.default
        and own.description == field.description
    ]


def _flat(text: str | None) -> str:
    return " ".join((text or "").split())


def render_docstring(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, lines: list[str]
) -> None:
    """Docstrings are Markdown, and autodoc expects reStructuredText."""
    if lines and lines[0].startswith("Alias for field number"):  # a named tuple's own
        lines.clear()
    if lines:
        html = MarkdownIt("js-default").render("\n".join(lines))
        html = html.replace("<code>", '<code class="literal">')
        lines[:] = [".. raw:: html", "", *(f"   {line}" for line in html.splitlines()), ""]


def shorten_signature(
    app: Sphinx, kind: str, name: str, value: Any, options: Any, *signature: str | None
) -> tuple[str | None, str | None]:
    """A group of settings has its fields on the parameters page, and not in its signature."""
    if _is_group(value):
        return "(**settings)", None
    arguments, result = signature  # Sphinx cannot parse a dataclass's `<factory>`
    return arguments and arguments.replace("<factory>", "..."), result


def skip_fields(app: Sphinx, kind: str, *member: Any) -> bool | None:
    module, owner = (app.env.temp_data.get(f"autodoc:{key}") or "" for key in ("module", "class"))
    return kind == "class" and _is_group(getattr(sys.modules.get(module), owner, None)) or None


def _is_group(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, BaseModel)


def setup(app: Sphinx) -> ExtensionMetadata:
    # Sphinx 7's stand-ins for mocked packages fail on an annotation such as `Tensor | None`.
    _MockObject.__or__ = lambda self, other: Union[self, other]  # type: ignore  # noqa: UP007
    _MockObject.__ror__ = lambda self, other: Union[other, self]  # type: ignore  # noqa: UP007
    app.setup_extension("sphinx.ext.autodoc")
    app.add_directive("parameters", Parameters)
    app.connect("autodoc-process-docstring", render_docstring)
    app.connect("autodoc-process-signature", shorten_signature)
    app.connect("autodoc-skip-member", skip_fields)
    return {"parallel_read_safe": True}
