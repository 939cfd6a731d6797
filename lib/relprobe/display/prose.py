"""Text that a chapter computes, so that it stays true under any parameters."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from IPython.display import Markdown, display

from relprobe.analysis.published import counterpart
from relprobe.data import Dataset


def say(markdown: str) -> None:
    """Show Markdown. Pass anything from a user's data through `plain` first."""
    display(Markdown(markdown))


def say_list(opening: str, items: Iterable[str]) -> None:
    """Show a Markdown list under its opening line."""
    say("\n- ".join([opening, *(list(items) or ["None."])]))


def plain(text: object) -> str:
    """Text that Markdown, HTML and math will all leave alone."""
    return re.sub(r"[^\w\s,.]|_", lambda found: f"&#{ord(found[0])};", " ".join(str(text).split()))


def listing(items: Iterable[object]) -> str:
    """The items as plain text, in the form "a, b and c", or with semicolons if one has a comma."""
    *first, last = [plain(item) for item in items] or ["none"]
    between, before_last = ("; ", "; and ") if "," in "".join([*first, last]) else (", ", " and ")
    return between.join(first) + before_last + last if first else last


def called(name: str, experiment: Any) -> str:
    """A model in a sentence that stands alone, such as "*MiniLM* on wiki80"."""
    data = experiment.data.name
    return f"*{plain(name.removeprefix(f'{data}, '))}* on {plain(data)}"


def source(*functions: Callable[..., Any]) -> None:
    """Show the library's own code, so that a chapter never repeats it."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(function)) for function in functions)
    say(f"```python\n{code}```")


def introduce(datasets: list[Dataset], paper: bool = True) -> None:
    """Say which data the page is about, and which of the paper's stands beside it."""
    lines = []
    for data in {data.name: data for data in datasets}.values():
        kind = f"Data: **{plain(data.name)}**."
        if data.is_sample:
            kind = "**Sample data**: this page shows the method, not a finding."
        lines += [f"{kind} {data.credit}", *map(plain, data.notes)]
    if paper and (theirs := dict.fromkeys(filter(None, map(counterpart, datasets)))):
        lines.append(f"Figures marked “paper” are those of Li et al. (2021) on {listing(theirs)}.")
    say("> " + " ".join(lines))
