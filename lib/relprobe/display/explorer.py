"""Browse successful attacks, and try a sentence of your own."""

from collections.abc import Iterable, Sequence
from html import escape

import ipywidgets
from IPython.display import HTML

from relprobe import markup
from relprobe.analysis.methods import explain
from relprobe.attacks.recipes import Recipe, attack
from relprobe.attacks.settings import Attack
from relprobe.data import Example, parse
from relprobe.errors import RelprobeError
from relprobe.models.victim import Victim


def explorer(choices: Sequence[tuple[str, str]]) -> HTML:
    """Titles that each unfold into their card, which is given as HTML.

    It has no script, so it works in the static book and in a notebook that is not yet trusted.
    """
    items = (
        f'<details class="choice"{"" if i else " open"}><summary>{escape(title)}</summary>{card}'
        "</details>"
        for i, (title, card) in enumerate(choices)
    )
    return HTML(f'<div class="explorer tex2jax_ignore mathjax_ignore">{"".join(items)}</div>')


def playground(
    model: Victim, text: str, recipes: Iterable[Recipe], rules: Attack
) -> ipywidgets.VBox:
    """A box for a sentence, and buttons that predict, explain and attack it. It needs a kernel."""
    wide = ipywidgets.Layout(width="95%")
    box = ipywidgets.Textarea(text, rows=3, layout=wide)
    recipe = ipywidgets.Dropdown(options=[(r.name, r) for r in recipes], description="Attack with")
    result = ipywidgets.HTML(layout=wide)

    def answer(action: str, example: Example) -> str:
        if action == "Predict":
            return model.predict(example)._repr_html_()
        if action == "Explain":
            return explain(model, example)[0]._repr_html_()
        [attempt] = attack(model, example, recipe.value, rules)
        before, after = explain(model, [attempt.original, attempt.final])
        return attempt.html(before, after)

    def clicked(button: ipywidgets.Button) -> None:
        result.value = markup.card(markup.note("Working…"))
        try:
            result.value = answer(button.description, parse(box.value))
        except KeyboardInterrupt:
            result.value = markup.card(markup.note("Interrupted. Press a button to try again."))
        except Exception as error:  # a widget has no other place to show it
            cause = str(error) if isinstance(error, RelprobeError) else repr(error)
            result.value = markup.card(markup.note(cause))

    buttons = [ipywidgets.Button(description=name) for name in ("Predict", "Explain", "Attack")]
    for button in buttons:
        button.on_click(clicked)
    hint = ipywidgets.Label("Mark the head as <e1>…</e1> and the tail as <e2>…</e2>.")
    return ipywidgets.VBox([hint, box, ipywidgets.HBox([*buttons, recipe]), result])
