"""The `comparison` directive: a published table, with the run's figures beside it."""

from collections.abc import Iterable, Iterator, Mapping
from statistics import mean

from docutils.nodes import Node
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import ExtensionMetadata

from relprobe.analysis import published
from relprobe.contributions import published as task
from results import NAMES, data_sets, results, shown

OURS = {"Wiki80": ("wiki80_full", "wiki80"), "TACRED": ("tacred",)}
"""For each of the paper's data sets, ours that are the same, best first."""
HEADS = {"cls": "BERT", "entity": "MTB"}
ATTACKS = {"hotflip": "HotFlip", "pwws": "PWWS", "textfooler": "TextFooler"}
FORMATS = {"edits": ".1f", "confidence_change": "+.2f"}
SAID = {
    "natural": "natural",
    "fgm": "FGM",
    "fat": "FAT",
    "none": "Neither",
    "title": "Heading",
    "context": "Context",
    "rr": "RR",
    "rs": "RS",
    "both": "Both",
}
ABLATIONS = {
    "regimes": {
        (f"{stage.capitalize()}, {SAID[regime]}", f"{stage}_{regime}"): f1
        for stage, scores in task.REGIMES.items()
        for regime, f1 in scores.items()
    },
    "features": {(SAID[k], f"features_{k}"): mean(f1) for k, f1 in task.FEATURES.items()},
    "negatives": {(SAID[k], f"negatives_{k}"): mean(f1) for k, f1 in task.NEGATIVES.items()},
}
"""Each table's published F1, by the row's title and the key of ours."""
Row = Iterable[str]


class Comparison(SphinxDirective):
    """For Li et al., its argument is `score`, `cue_share` or a field of `published.Figures`.

    For Task 11 it is `pipeline`, `regimes`, `features` or `negatives`.
    """

    required_arguments = 1

    def run(self) -> list[Node]:
        [name] = self.arguments
        tables = {"pipeline": _pipeline} | dict.fromkeys(ABLATIONS, _ablation)
        header, *rows = map(list, tables.get(name, _relations)(name, results(self.env)))
        rule = [":--", *["--:"] * (len(header) - 1)]
        lines = (f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        return self.parse_text_to_nodes("\n".join(lines))


def _relations(measure: str, figures: dict[str, float]) -> Iterator[Row]:
    """The header and rows of one measure of Li et al."""
    have, spec = data_sets(figures), FORMATS.get(measure, ".1%")
    pairs = {paper: [name for name in names if name in have][:1] for paper, names in OURS.items()}

    def row(title: str, theirs: Mapping[str, float], key: str) -> Row:
        yield title
        for paper, ours in pairs.items():
            yield shown(theirs.get(paper), spec)
            yield from (_ours(figures, f"{name}_{key}", spec) for name in ours)

    titles = ([f"Paper, {p}", *(f"Ours, {NAMES[name]}" for name in o)] for p, o in pairs.items())
    yield ["Model", *(title for some in titles for title in some)]
    if measure == "cue_share":
        yield row("Due to a cue", {"TACRED": published.CUE_SHARE}, "paper_rules_cue_share")
        return
    for head, model in HEADS.items():
        if measure == "score":
            yield row(model, {p: published.SCORES[p, head] for p in pairs}, f"score_{head}")
            continue
        for attack, name in ATTACKS.items():
            theirs = {p: getattr(published.ATTACKS[p, head, attack], measure) for p in pairs}
            yield row(f"{model}, {name}", theirs, f"{attack}_{measure}_{head}")


def _pipeline(_: str, figures: dict[str, float]) -> Iterator[Row]:
    yield "F1", "ITNLP", "Our replica", "Best in the task", "Our system"
    for stage, f1 in task.ITNLP.items():
        replica, own = (_ours(figures, f"{system}_{stage}_f1") for system in ("ncg_itnlp", "ncg"))
        yield stage.capitalize(), shown(f1, ".3f"), replica, shown(task.BEST.get(stage), ".3f"), own


def _ablation(name: str, figures: dict[str, float]) -> Iterator[Row]:
    yield "F1", "ITNLP", "Our replica"
    for (title, key), f1 in ABLATIONS[name].items():
        yield title, shown(f1, ".3f"), _ours(figures, f"ncg_ablation_{key}_f1")


def _ours(figures: dict[str, float], key: str, spec: str = ".3f") -> str:
    return f"**{shown(figures.get(key), spec)}**"


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("comparison", Comparison)
    return {"parallel_read_safe": True}
