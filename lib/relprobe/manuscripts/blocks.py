"""Headings and paragraphs, as every file format gives them, and the looks that tell them apart."""

import re
import unicodedata
from typing import NamedTuple

from relprobe.data.text import composed

NUMBER = re.compile(r"(?:\d{1,2}(?:\.\d{1,2})*[.)]?|[A-H](?:\.\d{1,2})+\.?|(?:[IVX]+|[A-H])\.)\s+")
"""A section's number."""
CAPTION = re.compile(r"(?:Figure|Fig\.|Table|FIGURE|TABLE|Algorithm) [\dIVX]+(?:[:.|](?:\s|$)|$)")
SECTION = re.compile(r"Abstract|ABSTRACT|(?:1\.? |I\. )?(?:Introduction|INTRODUCTION)|References")
"""A line that is a heading wherever it stands."""
ITEM = re.compile(r"(?:[•◦▪‣*–-]|\(?(?:\d\d?|[a-h]|[iv]{1,3})\))\s+")
"""What opens an item of a list."""

_END = re.compile(r"[.!?:][\"'”’)\]]{0,2}\d?$")
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u2060\ufeff\ufffe\uffff]"
)
_UNFINISHED = re.compile(r"(?:[,-]|\b(?:a|an|and|by|for|from|in|of|on|the|to|with))$")
_MOST_WORDS = 12


class Block(NamedTuple):
    lines: list[str]
    heading: bool = False
    small: bool = False
    """In smaller type than the body, as footnotes and tables are."""

    @property
    def text(self) -> str:
        return " ".join(self.lines)


def closed(line: str) -> bool:
    """Whether the line ends as a sentence may, with or without a footnote's mark."""
    return bool(_END.search(line[-4:]))


def unfinished(line: str) -> bool:
    """Whether the line ends as no sentence or heading does."""
    return bool(_UNFINISHED.search(line[-7:]))


def is_prose(text: str) -> bool:
    words = text.split()
    return len(words) >= 8 and 2 * sum(word.islower() for word in words) > len(words)


def unnumbered(heading: str) -> str:
    number = NUMBER.match(heading)
    return heading[number.end() :] if number else heading


def looks_like_heading(line: str) -> bool:
    """A few words with a capital, and no sentence, caption, formula or table row."""
    name = unnumbered(line)
    return (
        name[:1].isupper()
        and len(name.split()) <= _MOST_WORDS
        and sum(map(str.isalpha, name)) > max(2, 0.6 * len(name))
        and not re.search(r"[.,;!-]$|[=@\t]|://|   |[a-z]{3}\. |\d\.\d+ \d", name)
        and (name[-1] not in "?:" or name != line or len(name.split()) <= 2)
        and not CAPTION.match(name)
    )


def printable(text: str) -> str:
    """With ligatures as letters, plain spaces and line ends, and nothing that is invisible."""
    text = re.sub(r"\r\n?|[\v\f\x85\u2028\u2029]", "\n", text)
    text = re.sub(r"[\ufb00-\ufb06]", lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = re.sub(r"[^\S\n\t]", " ", text.replace("\xad\n", "-\n"))
    return composed(_INVISIBLE.sub("", text))
