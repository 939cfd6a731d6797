"""The headings and paragraphs of plain text, hard-wrapped or not, and of Markdown."""

import re
from itertools import pairwise
from statistics import median

from markdown_it import MarkdownIt
from markdown_it.token import Token

from relprobe.manuscripts.blocks import (
    CAPTION,
    ITEM,
    SECTION,
    Block,
    closed,
    looks_like_heading,
    unfinished,
)

_NO_TEXT = re.compile(r"[-=_*~ ]{3,}|(?:Page |- )?\d{1,4}(?: of \d+| -)?")  # rules, page numbers


def text_blocks(text: str) -> list[Block]:
    lines = [line.strip() for line in text.splitlines()]
    lines = ["" if _NO_TEXT.fullmatch(line) else line for line in lines]
    if not any(above and below for above, below in pairwise(lines)):  # double spacing
        lines = [line for line in lines if line] if _wrapped_at(lines) else lines
    width = _wrapped_at(lines)
    blocks: list[Block] = []
    for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if not line:
            continue
        follows = _runs_on(above, line, width)
        alone = not _runs_on(line, below, width) and (not follows or closed(above))
        if alone and looks_like_heading(line):
            blocks.append(Block([line], heading=True))
        elif follows and not blocks[-1].heading:
            blocks[-1].lines.append(line)
        else:
            blocks.append(Block([line]))
    return blocks


def markdown_blocks(text: str) -> list[Block]:
    """Without code, tables, pictures and markup."""
    text = re.sub(r"\A---\n(?:title: *(.*)\n|.*\n){0,60}?---\n", r"# \1\n", text)
    text = re.sub(r"(?<![\d)])<sup>[^<]{1,3}</sup>", "", text)  # footnote marks
    tokens = MarkdownIt().enable("table").disable("code").parse(text)
    return [
        Block(_inline(token.children or []).split("\n"), opening.type == "heading_open")
        for opening, token in pairwise(tokens)
        if opening.type in ("heading_open", "paragraph_open") and token.content
    ]


def _inline(tokens: list[Token]) -> str:
    text = address = ""
    for token in tokens:
        if token.type in ("text", "code_inline"):
            text += token.content
        elif token.type in ("softbreak", "hardbreak"):
            text += "\n"
        elif token.type == "link_open":
            address = str(token.attrs["href"])
        elif token.type == "link_close" and "://" in address and not text.endswith(address):
            text += f" ({address})"
    return text


def _wrapped_at(lines: list[str]) -> float | None:
    """The usual length of a full line, if most of the longer lines end inside a sentence."""
    longer = sorted(filter(None, lines), key=len)
    longer = longer[len(longer) // 2 :]
    if 2 * sum(map(closed, longer)) >= len(longer):
        return None
    return median(map(len, longer))


def _runs_on(line: str, below: str, width: float | None) -> bool:
    """Whether `below` goes on with the line's paragraph."""
    if not line or not below or (ITEM.match(below) and closed(line)):
        return False
    if SECTION.fullmatch(line) or (SECTION.fullmatch(below) and not unfinished(line)):
        return False
    if CAPTION.match(below) and (closed(line) or ":" in below[:12]):
        return False
    if width and len(line) + 1 + len(below.split()[0]) > 0.85 * width:
        return True
    return not closed(line) and (below[0].islower() or unfinished(line))
