"""From headings and paragraphs to a paper that looks like one of the corpus's."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from relprobe.contributions import Paper
from relprobe.data import limits
from relprobe.errors import RelprobeError
from relprobe.manuscripts.blocks import (
    ABSTRACT,
    CAPTION,
    ITEM,
    NOTICE,
    Block,
    closed,
    resumed,
    unnumbered,
    unwrapped,
    vocabulary,
)
from relprobe.manuscripts.tokens import Token, line, split_sentences, tokenise

_REFERENCES = re.compile(r"(?:references?|bibliography|literature cited|works cited):?", re.I)
_LEFT_OUT = re.compile(r"(?:acknowledge?ments?|references|bibliography):?", re.I)
_TITLE_WORDS = 30
_FRONT_WORDS = 600  # that authors, addresses and notices may take before the abstract
_SEPARATE = 0.9  # paragraphs a sentence, above which a file only sets its sentences apart


class Sentence(NamedTuple):
    section: str
    text: str
    """As the paper has it, on one line."""


class Manuscript(NamedTuple):
    """`paper` is what a system reads. `sentences` and `tokens` have an item for each line of it."""

    title: str
    paper: Paper
    sentences: tuple[Sentence, ...]
    tokens: tuple[list[Token], ...]


def manuscript(blocks: list[Block]) -> Manuscript:
    blocks = _without_notice(_filled(blocks))
    words = vocabulary(blocks)
    title, blocks = _front(blocks)
    name = unwrapped(title, words) if title else ""
    lines = [Sentence("title", "title"), Sentence("title", name)] if name else []
    headings, section = [1] if name else [], ""
    paragraphs = []
    for block in resumed(_body(blocks)):
        text = unwrapped(block.lines, words)
        if block.heading:
            section = text
            lines.append(Sentence(section, unnumbered(text)))
            headings.append(len(lines))
        else:
            paragraphs.append(len(lines) + 1)
            lines += [Sentence(section, sentence) for sentence in _sentences(text)]
    prose = len(lines) - len(headings) - bool(name)
    if not prose:
        raise RelprobeError("no sentences were found in it")
    if len(lines) > limits.MAX_PAPER_SENTENCES:
        raise RelprobeError(
            f"the paper has {len(lines):,} sentences; the limit is {limits.MAX_PAPER_SENTENCES:,}"
        )
    if len(paragraphs) > _SEPARATE * prose:
        paragraphs = []
    tokens = tuple(tokenise(sentence.text) for sentence in lines)
    paper = Paper("paper", 0, tuple(map(line, tokens)), tuple(headings), tuple(paragraphs))
    return Manuscript(name, paper, tuple(lines), tokens)


def _filled(blocks: list[Block]) -> list[Block]:
    return [b._replace(lines=kept) for b in blocks if (kept := list(filter(str.strip, b.lines)))]


def _without_notice(blocks: list[Block]) -> list[Block]:
    """Without an opening "Published as ...", here and wherever a later page repeats it."""
    if not (notice := blocks and NOTICE.match(blocks[0].lines[0])):
        return blocks
    text = notice[0].strip()
    return _filled(
        [b._replace(lines=[line.removeprefix(text).strip() for line in b.lines]) for b in blocks]
    )


def _front(blocks: list[Block]) -> tuple[list[str], list[Block]]:
    """The title's lines, and the blocks from the abstract on, which leaves the authors out."""
    if blocks and blocks[0].text.casefold() in ("title", "title:"):
        blocks = blocks[1:]
    title: list[str] = []
    if _opens_with_title(blocks):
        first, *rest = blocks[0].lines
        if not blocks[0].heading:  # the authors may follow with no empty line
            rest = list(takewhile(lambda line: "@" not in line and line.count(",") < 2, rest))
        blocks = blocks[1:]
        title = [re.sub(r"(?i)^title: +(?=\S)", "", first), *rest]
    skipped = 0
    for number, block in enumerate(blocks):
        if found := ABSTRACT.match(block.lines[0]):
            rest = list(filter(None, [block.lines[0][found.end() :], *block.lines[1:]]))
            opening = [
                Block(["abstract"], heading=True),
                *([Block(rest, small=block.small)] if rest else []),
            ]
            return title, opening + blocks[number + 1 :]
        skipped += len(block.text.split())
        if skipped > _FRONT_WORDS or _is_introduction(block):
            break
    unnamed = title and blocks and not blocks[0].heading
    return title, [Block(["abstract"], heading=True), *blocks] if unnamed else blocks


def _opens_with_title(blocks: list[Block]) -> bool:
    """A short first block is one, unless it is a section's name or a sentence of running text."""
    if not blocks or _is_introduction(blocks[0]):
        return False
    text = blocks[0].text
    front = any(ABSTRACT.match(block.lines[0]) for block in blocks[1:10])
    if ABSTRACT.match(text):  # "Abstract Meaning Representation" is a title
        return front and blocks[0].heading and not ABSTRACT.fullmatch(text)
    return len(text.split()) <= _TITLE_WORDS and (front or not text.endswith("."))


def _is_introduction(block: Block) -> bool:
    return unnumbered(block.text).casefold() == "introduction"


def _body(blocks: list[Block]) -> Iterator[Block]:
    """What the corpus has: no captions, thanks or references, and nothing after the references."""
    names = [unnumbered(block.text) for block in blocks]
    end = max((i for i, name in enumerate(names) if _REFERENCES.fullmatch(name)), default=None)
    skip = False
    for block, name in zip(blocks[:end], names, strict=False):
        if block.heading:
            skip = bool(_LEFT_OUT.fullmatch(name))
        if not skip and not CAPTION.match(block.text) and (block.heading or _has_words(block)):
            yield block


def _has_words(block: Block) -> bool:
    """Unlike a table's row or a displayed formula."""
    words = block.text.split()
    plain = sum(bool(re.search(r"[^\W\d_]{2}", word)) for word in words)
    if block.text.startswith("$$") or not plain:
        return False
    return 2 * plain >= len(words) or closed(block.text)


def _sentences(paragraph: str) -> Iterator[str]:
    for sentence in split_sentences(paragraph):
        if mark := ITEM.match(sentence):
            sentence = sentence[mark.end() :]
        if len(sentence) > limits.MAX_PAPER_SENTENCE_CHARACTERS:
            raise RelprobeError(
                f"the sentence that starts {sentence[:60]!r} has {len(sentence):,} characters; "
                f"the limit is {limits.MAX_PAPER_SENTENCE_CHARACTERS:,}"
            )
        if any(map(str.isalpha, line(tokenise(sentence)))):
            yield sentence
