"""Predictions that count as wrong, perhaps only because of how their text was written out."""

import unicodedata
from collections.abc import Iterator

from relprobe.contributions.lines import format_line
from relprobe.contributions.paper import Contribution, Triple


def near_misses(gold: Contribution, predicted: Contribution) -> Iterator[str]:
    """Phrases with a gold span but other text, and triples with a gold one's letters and digits."""
    texts = {phrase[:3]: phrase.text for phrase in gold.phrases}
    for phrase in sorted(set(predicted.phrases) - set(gold.phrases)):
        if phrase[:3] in texts:
            yield f"{phrase.text!a} for {texts[phrase[:3]]!a}"
    for unit, triples in predicted.triples.items():
        wanted = gold.triples.get(unit, ())
        missed = {_letters(triple): triple for triple in wanted if triple not in triples}
        for triple in triples:
            if missed and triple not in wanted and (meant := missed.get(_letters(triple))):
                yield f"{format_line(triple)!a} for {format_line(meant)!a}"


def _letters(triple: Triple) -> tuple[str, ...]:
    fields = (unicodedata.normalize("NFKC", field).casefold() for field in triple)
    return tuple("".join(filter(str.isalnum, field)) for field in fields)
