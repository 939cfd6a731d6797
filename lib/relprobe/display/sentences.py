"""Sentences as HTML. All text is escaped.

Each card has its own light ground, so it reads the same in light and dark themes. Salience is
one hue from light to dark, entities are bracketed and edits are boxed: none needs colour vision.
"""

from collections.abc import Collection
from html import escape

from relprobe.analysis.salience import Salience
from relprobe.attacks.attempt import Attempt
from relprobe.data.example import Example
from relprobe.models.victim import Prediction

CARD = (
    "background:#fff;color:#1a1a1a;border:1px solid #bbb;border-radius:4px;padding:.6em .8em;"
    "margin:.5em 0;overflow-wrap:anywhere;font-size:15px"
)


def words(example: Example, scores: Salience | None = None, edited: Collection[int] = ()) -> str:
    shades, spans = scores.scaled() if scores else {}, []
    for i, word in enumerate(example.words):
        style = f"padding:1px;margin:1px;background:rgba(230,159,0,{0.85 * shades.get(i, 0):.2f})"
        style += ";outline:1.5px solid #1a1a1a" if i in edited else ""
        style += ";font-weight:700" if any(a <= i < b for a, b in example.spans) else ""
        tip = f' title="salience {scores.scores[i]:.3g}"' if scores else ""
        spans.append(f'<span style="{style}"{tip}>{escape(word)}</span>')
    for name, (start, end) in zip(("head", "tail"), example.spans, strict=False):
        spans[start] = "[" + spans[start]
        spans[end - 1] += f"]<sub>{name}</sub>"
    return f'<div style="line-height:1.9">{" ".join(spans)}</div>'


def card(*parts: str) -> str:
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{CARD}">{"".join(parts)}</div>'


def note(text: str) -> str:
    return (
        f'<div style="font-size:13px;color:#444;margin:.2em 0;line-height:1.4">{escape(text)}</div>'
    )


def sentence(example: Example) -> str:
    return card(note(example.label), words(example))


def prediction(answer: Prediction) -> str:
    best = list(answer.probabilities.items())[:3]
    return card(words(answer.example), note(" · ".join(f"{y} {p:.1%}" for y, p in best)))


def salience(scores: Salience) -> str:
    error = "" if scores.error is None else f"; completeness error {scores.error:.1%}"
    about = f"Salience for {scores.target} by {scores.method}{error}. Darker is more salient."
    return card(words(scores.example, scores), note(about))


def attempt(
    result: Attempt, before: Salience | None = None, after: Salience | None = None, remark: str = ""
) -> str:
    """The normal and the adversarial sentence side by side, or stacked on a narrow screen."""
    gold, edited = result.original.label, [edit.position for edit in result.edits]
    now = f"{result.prediction} {result.confidence:.0%}"
    now += "" if result.prediction == gold else f" ({gold} {result.gold_after:.0%})"
    sides = [
        note(f"Normal: {gold} {result.gold_before:.0%}") + words(result.original, before, edited),
        note(f"Adversarial: {now}") + words(result.final, after, edited),
    ]
    columns = "".join(f'<div style="flex:1 1 16em">{side}</div>' for side in sides)
    edits = ", ".join(f"{edit.old} → {edit.new}" for edit in result.edits) or "none"
    outcome = f"{result.attack}: {result.outcome} after {result.queries} queries. Edits: {edits}."
    layout = f'<div style="display:flex;flex-wrap:wrap;gap:.3em 1.5em">{columns}</div>'
    return card(layout, note(outcome), note(remark) if remark else "")
