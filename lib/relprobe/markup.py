"""The HTML from which sentences and results draw themselves in a notebook. All text is escaped.

Each card has its own light ground, so it reads the same in light and dark themes. Salience is a
number and one hue from light to dark, entities are bracketed and edits are boxed: none needs colour
vision. All three have a tag of their own, since GitHub's notebook view drops every style.
"""

from collections.abc import Collection, Sequence
from html import escape
from typing import Any, Protocol

CARD = (
    "background:#fff;color:#1a1a1a;border:1px solid #bbb;border-radius:4px;padding:.6em .8em;"
    "margin:.5em 0;overflow-wrap:anywhere;font-size:15px"
)
BOX = "text-decoration:none;outline:1.5px solid #1a1a1a;padding:1px;margin:2px"
SHADED = (
    '<span style="display:inline-block;line-height:1.4;margin-bottom:.3em">'
    '<ruby style="ruby-position:under">'
    '<span style="padding:1px;background:rgba(230,159,0,{shade:.2f})">{word}</span>'
    '<rt style="font-size:11px;color:#444;padding-top:2px">{number:.0f}</rt></ruby></span>'
)
SHOWN = 10
"""The most results of a list that are drawn."""


class Shading(Protocol):
    """A score for each word, and the positions to shade, the most salient first."""

    @property
    def scores(self) -> Sequence[float]: ...

    @property
    def order(self) -> list[int]: ...


def peak(*shadings: Shading | None) -> float:
    """The greatest score of any shaded word, for sentences that share a scale."""
    return max((s.scores[i] for s in shadings if s for i in s.order[:1]), default=0.0)


def sentence(
    words: Sequence[str],
    entities: Sequence[tuple[int, int]],
    shading: Shading | None = None,
    edited: Collection[int] = (),
    top: float | None = None,
) -> str:
    """Under each shaded word is its score, where `top`, by default the greatest, is 100."""
    top, spans = peak(shading) if top is None else top, list(map(escape, words))
    for i in edited:
        spans[i] = f'<ins style="{BOX}">{spans[i]}</ins>'
    for i in shading.order if shading else ():
        share = max(shading.scores[i], 0) / top if shading and top > 0 else 0
        spans[i] = SHADED.format(word=spans[i], shade=0.85 * share, number=100 * share)
    for i in {i for start, end in entities for i in range(start, end)}:
        spans[i] = f"<b>{spans[i]}</b>"
    for name, (start, end) in zip(("head", "tail"), entities, strict=False):
        spans[start] = "[" + spans[start]
        spans[end - 1] += f"]<sub>{name}</sub>"
    return f'<div style="line-height:1.9">{" ".join(spans)}</div>'


def legend(entities: bool, sentences: int = 1) -> str:
    """The words that explain a shaded card."""
    where = " in either sentence" if sentences > 1 else ""
    scale = f"Numbers and shades are salience, with the greatest{where} as 100."
    return note(scale + " Entities are left out, since no attack edits them." * entities)


def card(*parts: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{CARD}">{"".join(parts)}</div>'


def note(text: str) -> str:
    style = "font-size:13px;color:#444;margin:.2em 0;line-height:1.4"
    return f'<div style="{style}">{escape(text)}</div>' if text else ""


def side_by_side(*parts: str) -> str:
    """Columns, which stack on a narrow screen."""
    columns = "".join(f'<div style="flex:1 1 16em">{part}</div>' for part in parts)
    return f'<div style="display:flex;flex-wrap:wrap;gap:.3em 1.5em">{columns}</div>'


class Results[T](list[T]):
    """A list whose first items a notebook draws as cards. A slice of it is drawn too."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Results(found) if isinstance(index, slice) else found

    def _repr_html_(self) -> str | None:
        if not all(hasattr(item, "_repr_html_") for item in self[:SHOWN]):
            return None
        rest = f"… and {len(self) - SHOWN:,} more." if len(self) > SHOWN else ""
        last = card(note(rest or "No results.")) if rest or not self else ""
        return "".join(item._repr_html_() for item in self[:SHOWN]) + last
