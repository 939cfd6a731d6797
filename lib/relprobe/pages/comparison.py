"""The `comparison` directive: a published table, with the run's figures beside it."""

from collections.abc import Iterable, Iterator, Mapping

from docutils.nodes import Node
from sphinx.util.docutils import SphinxDirective

from relprobe.analysis import published
from relprobe.pages.figures import NAMES, data_sets, results, shown

OURS = {"Wiki80": ("wiki80_full", "wiki80"), "TACRED": ("tacred", "semeval2010")}
"""For each of the paper's data sets, those of ours that may stand beside it, best first."""
HEADS = {"cls": "BERT", "entity": "MTB"}
ATTACKS = {"hotflip": "HotFlip", "pwws": "PWWS", "textfooler": "TextFooler"}
FORMATS = {"edits": ".1f", "confidence_change": "+.2f"}
Row = Iterable[str]


class Comparison(SphinxDirective):
    """Its argument is `score`, `cue_share` or a field of `published.Figures`."""

    required_arguments = 1

    def run(self) -> list[Node]:
        header, *rows = (list(row) for row in _relations(self.arguments[0], results(self.env)))
        rule = [":--", *["--:"] * (len(header) - 1)]
        lines = (f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        return self.parse_text_to_nodes("\n".join(lines))


def _relations(measure: str, figures: dict[str, float]) -> Iterator[Row]:
    """The header and rows of one measure of Li et al."""
    have = data_sets(figures)
    pairs = {
        paper: next((name for name in names if name in have), names[-1])
        for paper, names in OURS.items()
    }

    def row(title: str, theirs: Mapping[str, float], key: str) -> Row:
        yield title
        for paper, ours in pairs.items():
            yield shown(theirs.get(paper), FORMATS.get(measure, ".1%"))
            yield f"**{shown(figures.get(f'{ours}_{key}'), FORMATS.get(measure, '.1%'))}**"

    yield ["Model", *(t for p, o in pairs.items() for t in (f"Paper, {p}", f"Ours, {NAMES[o]}"))]
    if measure == "cue_share":
        yield row("Successes due to a cue", {"TACRED": published.CUE_SHARE}, measure)
        return
    for head, model in HEADS.items():
        if measure == "score":
            yield row(model, {p: published.SCORES[p, head] for p in pairs}, f"score_{head}")
            continue
        for attack, name in ATTACKS.items():
            theirs = {p: getattr(published.ATTACKS[p, head, attack], measure) for p in pairs}
            yield row(f"{model}, {name}", theirs, f"{attack}_{measure}_{head}")
