"""Undo what the page did to a paragraph: its line breaks, and whatever was set inside it."""

import re
from collections.abc import Iterable

from relprobe.manuscripts.blocks import NUMBER, Block, closed, is_prose, unfinished
from relprobe.manuscripts.tokens import PREFIXES

_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_ADDRESS_CUT = re.compile(r"\W*(?:https?:|www\.)(?:\S*[/._-])?")
_REACH = 60  # blocks that a table, its caption and a page's footnotes may make


def resumed(blocks: Iterable[Block]) -> list[Block]:
    """With each paragraph that stops inside a sentence joined to the one that ends the sentence."""
    joined: list[Block] = []
    waiting: dict[bool, int] = {}  # for small type and for the body, the unfinished paragraph
    for block in blocks:
        place = waiting.get(block.small, -_REACH)
        if not block.heading and len(joined) - place < _REACH and _goes_on(joined[place], block):
            joined[waiting.pop(block.small)].lines.extend(block.lines)
        else:
            place = len(joined)
            joined.append(block._replace(lines=list(block.lines)))
        if block.heading and (NUMBER.match(block.text) or block.lines[0] == "abstract"):
            waiting.clear()
        elif not block.heading and _stops_short(block.text):
            waiting[block.small] = place
    return joined


def vocabulary(blocks: Iterable[Block]) -> set[str]:
    """The words that stand whole on a line, in lower case."""
    text = re.sub(r"(?<!\S)\S+-\n\S+", " ", "\n".join("\n".join(b.lines) for b in blocks))
    return set(_WORD.findall(text.casefold()))


def unwrapped(lines: list[str], words: set[str]) -> str:
    """The lines as one, with the words and addresses that were cut at a line's end mended."""
    tokens = lines[0].split()
    for line in lines[1:]:
        first, *rest = line.split()
        tokens[-1:] = [*_mended(tokens[-1], first, words), *rest]
    return " ".join(tokens)


def _mended(end: str, start: str, words: set[str]) -> list[str]:
    if len(end) < 500 and _ADDRESS_CUT.fullmatch(end):
        goes_on = end.endswith(("//", ":", "-", "_")) or re.search(r"\w[/._-]\w|\w/", start)
        return [end + start] if goes_on else [end, start]
    if len(end) < 2 or not end.endswith(("-", "–", "—")):
        return [end, start]
    head, tail = _WORD.findall(end[-60:])[-1:], _WORD.match(start)
    if not (end[-2].isalpha() and end[-1] == "-" and head and tail and start[0].islower()):
        return [end + start]
    if tail[0] in ("and", "or") and head[0].casefold() + tail[0] not in words:  # pre- and post-
        return [end, start]
    hyphen = "-" if _is_compound(head[0].casefold(), tail[0].casefold(), words) else ""
    return [end[:-1] + hyphen + start]


def _is_compound(head: str, tail: str, words: set[str]) -> bool:
    """The paper's own spelling decides, and failing that a dictionary."""
    if f"{head}-{tail}" in words or head + tail in words:
        return f"{head}-{tail}" in words
    from textblob.en import lexicon  # imports NLTK, which takes a second

    head, tail = head.rpartition("-")[2], tail.partition("-")[0]
    halves = (half in words or half in PREFIXES or half in lexicon for half in (head, tail))
    return head + tail not in words and head + tail not in lexicon and all(halves)


def _stops_short(text: str) -> bool:
    return not closed(text) and is_prose(text) and "://" not in text.split()[-1]


def _goes_on(paragraph: Block, block: Block) -> bool:
    if block.text[0].islower():
        return closed(block.text) or is_prose(block.text)
    return unfinished(paragraph.lines[-1]) and is_prose(block.text)
