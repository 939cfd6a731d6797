"""A chapter's last lines: the settings, software and hardware that made it."""

from html import escape
from pathlib import PurePath
from typing import Any

import yaml
from IPython.display import HTML, display

from relprobe.runs import cache, provenance
from relprobe.runs.run import Run


def colophon(run: Run) -> None:
    """Call it last, so that it knows every stage that the chapter has used."""
    here = _machine(provenance.hardware())
    computed = sorted({_machine(machine) for machine in cache.machines()} - {here})
    where = f"It ran on {here}."
    if computed:
        where = f"Stages were computed on {' and on '.join(computed)}, and the rest on {here}."
    about = f"This page comes from the run “{run.settings.name}”. {where}"
    versions = ", ".join(f"{name} {version}" for name, version in provenance.versions().items())
    settings = yaml.safe_dump(
        _without_folders(run.settings.model_dump(mode="json")),
        default_flow_style=None,
        sort_keys=False,
        allow_unicode=True,
    )
    display(
        HTML(
            '<div class="colophon tex2jax_ignore mathjax_ignore">'
            f"<p>{escape(about)}</p><details><summary>Settings and versions</summary>"
            f"<p>{escape(versions)}</p><pre>{escape(settings)}</pre></details></div>"
        )
    )


def _machine(hardware: dict[str, Any]) -> str:
    size = f"{hardware['cores']} cores, {hardware['memory_gib']:.0f} GiB"
    return f"{hardware['machine']} {hardware['system']} ({', '.join([*hardware['gpus'], size])})"


def _without_folders(value: Any) -> Any:
    """A local file goes by its name alone, since pages get shared."""
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    if isinstance(value, str) and (path := PurePath(value.removeprefix("mlm:"))).is_absolute():
        return value.replace(str(path), path.name)
    return value
