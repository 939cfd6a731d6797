"""The lines of a PDF's text layer, each with its place and its type."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from typing import NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from relprobe.data import limits
from relprobe.errors import RelprobeError
from relprobe.manuscripts.blocks import printable

_BOLD = re.compile(rb"bold|medi|demi|black|heavy|cmbx|sfbx|libertine.?[bz]", re.IGNORECASE)
# Where a number in small type points to a footnote, and is no exponent or index.
_MARK = re.compile(r"(?:^|(?<=[a-z]{3})|(?<=[a-z)][.,]))\d{1,2}(?![\d.]\d)")
_LOCKED = (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)


class Line(NamedTuple):
    """Lengths are in points, and `y` grows up the page."""

    text: str
    page: int
    left: float
    right: float
    y: float
    size: float
    lead: str
    """The part of the text, from its start, that is bold."""

    @property
    def bold(self) -> bool:
        return len(self.lead) >= len(self.text)


def pdf_pages(content: bytes) -> list[list[Line]]:
    """In the order of writing, which in a typeset paper is the order of reading."""
    try:
        with closing(pypdfium2.PdfDocument(content)) as document:
            if len(document) > limits.MAX_PAPER_PAGES:
                raise RelprobeError(
                    f"the PDF has {len(document):,} pages; the limit is {limits.MAX_PAPER_PAGES}"
                )
            pages, characters = [], 0
            for number, page in enumerate(document):
                text = page.get_textpage()
                characters += text.count_chars()
                limits.check_paper(characters)
                pages.append(_lines(_pieces(text, number)))
            return pages
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise RelprobeError("the PDF is encrypted: save a copy without its password") from None
        raise RelprobeError(
            "the PDF is damaged, incomplete or has no pages: download or export it again"
        ) from None


def _pieces(text: pypdfium2.PdfTextPage, page: int) -> Iterator[Line]:
    """PDFium's lines, which also break at some raised letters and in some kerned words."""
    codes = [pdfium.FPDFText_GetUnicode(text, i) for i in range(text.count_chars())]
    characters = [chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes]
    # PDFium writes a hyphen that ends a line as U+0002, with no line break after it.
    for found in re.finditer(r"[^\r\n\x02]+\x02?", "".join(characters)):
        inked = [i for i in range(*found.span()) if not characters[i].isspace()]
        letters = [i for i in inked if characters[i].isalpha()] or inked
        if not letters:
            continue
        probes = [*letters[:: max(1, len(letters) // 8)], letters[-1]]
        size, y = sorted(_size_and_baseline(text, i) for i in probes)[3 * len(probes) // 4]
        if not size:
            continue
        for mark in _MARK.finditer(found[0]):
            start, end = (found.start() + offset for offset in mark.span())
            if _size_and_baseline(text, start)[0] < 0.85 * size:
                characters[start:end] = [""] * (end - start)
        plain = next((i for i in letters if not _is_bold(text, i)), found.end())
        lead, rest = (
            _written(characters[a:b]) for a, b in pairwise((inked[0], plain, found.end()))
        )
        left, right = text.get_charbox(inked[0])[0], text.get_charbox(inked[-1])[2]
        yield Line(lead + rest, page, left, right, y, size, lead if plain > letters[0] else "")


def _written(characters: list[str]) -> str:
    text = "".join(characters).replace("\x02", "-")
    return printable(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _lines(pieces: Iterator[Line]) -> list[Line]:
    """With pieces that stand side by side as one line, and without footnote marks."""
    lines: list[Line] = []
    for piece in pieces:
        last = lines[-1] if lines else piece
        size, gap = max(last.size, piece.size), piece.left - last.right
        if not lines or abs(last.y - piece.y) > 0.6 * size or not -2 * size < gap < 2 * size:
            lines.append(piece)
            continue
        text = last.text + " " * (gap > 0.15 * size) + piece.text
        if piece.size < 0.85 * size and piece.text.isdigit() and _MARK.match(text, len(last.text)):
            text = last.text
        elif last.size < 0.85 * size and last.text.isdigit():
            text = piece.text
        longer = max(last, piece, key=lambda line: len(line.text))
        lead = text if last.bold and piece.bold else last.lead
        lines[-1] = longer._replace(text=text, left=last.left, right=piece.right, lead=lead)
    return [line._replace(text=line.text.strip()) for line in lines if line.text.strip()]


def _size_and_baseline(text: pypdfium2.PdfTextPage, index: int) -> tuple[float, float]:
    """The size is 0 for turned text, such as a stamp in the margin or an axis's label."""
    matrix, x, y = pdfium.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetMatrix(text, index, matrix)
    pdfium.FPDFText_GetCharOrigin(text, index, x, y)
    scale = math.hypot(matrix.a, matrix.b) if abs(matrix.b) < 0.1 * abs(matrix.a) else 0
    return round(abs(pdfium.FPDFText_GetFontSize(text, index)) * scale, 1), round(y.value, 1)


def _is_bold(text: pypdfium2.PdfTextPage, index: int) -> bool:
    name = ctypes.create_string_buffer(256)
    pdfium.FPDFText_GetFontInfo(text, index, name, len(name), None)
    return bool(_BOLD.search(name.value))
