"""The `parameters` directive: a reference for every setting, made from the typed settings."""

import json

from docutils.nodes import Node
from pydantic import BaseModel
from sphinx.util.docutils import SphinxDirective

from relprobe.runs.parameters import sections
from relprobe.runs.settings import Settings


class Parameters(SphinxDirective):
    def run(self) -> list[Node]:
        groups = dict(sections())
        parts = [_table(Settings, "", skip=set(groups))]
        for key, group in groups.items():
            parts += [f"**`{key}`**: {_flat(group.__doc__)}", _table(group, f"{key}.", skip=set())]
        return self.parse_text_to_nodes("\n\n".join(parts))


def _table(group: type[BaseModel], prefix: str, skip: set[str]) -> str:
    entries = []
    for name, field in group.model_fields.items():
        if name not in skip:
            default = (
                "required" if field.is_required() else f"default `{json.dumps(field.default)}`"
            )
            entries.append(f"`{prefix}{name}` ({default})\n: {_flat(field.description)}")
    return "\n\n".join(entries)


def _flat(text: str | None) -> str:
    return " ".join((text or "").split())
