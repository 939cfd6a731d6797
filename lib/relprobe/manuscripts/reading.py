"""Read a paper's file or say why it cannot be read, and find the blocks of text and Markdown."""

import re
from itertools import pairwise
from pathlib import Path
from statistics import median

from markdown_it import MarkdownIt
from markdown_it.token import Token

from relprobe.contributions.files import OnMessage, to_stderr
from relprobe.data import limits
from relprobe.data.files import decode, read_bytes
from relprobe.data.reading import FilePath
from relprobe.errors import RelprobeError
from relprobe.manuscripts.blocks import (
    CAPTION,
    ITEM,
    SECTION,
    Block,
    closed,
    looks_like_heading,
    printable,
    unfinished,
)
from relprobe.manuscripts.manuscript import Manuscript, manuscript
from relprobe.manuscripts.typeset import pdf_blocks

_OTHER_FORMATS = {
    "a web page": r"\A\s*<(?i:!doctype html|html)",
    "XML": r"\A\s*<\?xml",
    "JSON": r'\A\s*\[?\s*\{\s*"',
    "rich text (RTF)": r"\A\{\\rtf",
    "LaTeX source": r"(?m)^\\(?:documentclass|begin\{document\}|section\{)",
    "PostScript": r"\A%!PS",
}
_NO_TEXT = re.compile(r"[-=_*~ ]{3,}|(?:Page |- )?\d{1,4}(?: of \d+| -)?")  # rules, page numbers


def read_paper(path: FilePath, note: OnMessage = to_stderr) -> Manuscript:
    """A paper in plain text, Markdown or PDF. The content tells the format."""
    try:
        content = read_bytes(Path(path), limits.MAX_PAPER_BYTES)
        return manuscript(_blocks(content, ending(path), lambda text: note(f"{path}: {text}")))
    except RelprobeError as error:
        raise RelprobeError(f"{path}: {error}") from None


def ending(path: FilePath) -> str:
    """The ending of a file's name in lower case, before any `.gz`."""
    return Path(Path(path).name.casefold().removesuffix(".gz")).suffix


def _blocks(content: bytes, suffix: str, note: OnMessage) -> list[Block]:
    if re.search(rb"%PDF-\d", content[:1024]):
        return pdf_blocks(content, note)
    text = _text(content)
    if suffix == ".pdf":
        raise RelprobeError("not a PDF, despite its name: download or export it again")
    if suffix in (".md", ".markdown") or len(re.findall(r"(?m)^#{2,6} +\w", text)) > 1:
        return _markdown_blocks(text)
    return _text_blocks(text)


def _text(content: bytes) -> str:
    text = decode(content).text
    kinds = [kind for kind, pattern in _OTHER_FORMATS.items() if re.search(pattern, text[:9999])]
    if kinds or "\0" in text.rstrip("\0"):
        kind = kinds[0] if kinds else "neither text nor a PDF (it has NUL bytes)"
        raise RelprobeError(f"this is {kind}: save the paper as UTF-8 plain text or as PDF")
    limits.check_paper(len(text))
    if not (text := printable(text)).strip():
        raise RelprobeError("the file is empty")
    return text


def _text_blocks(text: str) -> list[Block]:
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


def _markdown_blocks(text: str) -> list[Block]:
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
    """The usual length of a full line, if most long lines end inside a sentence.

    Those are the longer half, or where paragraphs are short, several that are near the longest.
    """
    lines = sorted(filter(None, lines), key=len)
    longest = [line for line in lines if len(line) > 0.85 * len(lines[-1])]
    for full in lines[len(lines) // 2 :], longest if len(longest) > 2 else []:
        if 2 * sum(map(closed, full)) < len(full):
            return median(map(len, full))
    return None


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
