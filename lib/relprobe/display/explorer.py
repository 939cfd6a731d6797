"""A picker over cards that are already rendered, so it works in the static book."""

from collections.abc import Sequence
from html import escape

from IPython.display import HTML

SHOW_CHOSEN = (
    "[...this.closest('.explorer').querySelectorAll('.choice')]"
    ".forEach((card, i) => card.hidden = i !== this.selectedIndex)"
)


def explorer(choices: Sequence[tuple[str, str]]) -> HTML:
    """Each choice is a title, as text, and a card, as HTML."""
    if not choices:
        return HTML("<p><em>No attack succeeded, so there is no example to explore.</em></p>")
    titles = "".join(f"<option>{escape(title)}</option>" for title, _ in choices)
    cards = "".join(
        f'<div class="choice"{" hidden" if i else ""}>{card}</div>'
        for i, (_, card) in enumerate(choices)
    )
    style = "max-width:100%;padding:.3em;background:#fff;color:#1a1a1a"
    picker = (
        f'<select style="{style}" autocomplete="off" onchange="{SHOW_CHOSEN}">{titles}</select>'
    )
    return HTML(
        '<div class="explorer tex2jax_ignore mathjax_ignore">'
        f'<label style="max-width:100%">Example: {picker}</label>{cards}</div>'
    )
