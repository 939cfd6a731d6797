"""One short, model-written paper, and ways to save it."""

import io
import textwrap

import pytest

TITLE = "Glossary Memory for Low-resource Machine Translation"
AUTHORS = "Anonymous submission, contact@example.org"
SECTIONS = {
    "Abstract": [
        "Low-resource machine translation is the task of translating with little parallel text.",
        "Rare terms are the first thing that such systems get wrong.",
    ],
    "1 Introduction": [
        "Most languages have only a few thousand translated sentences, e.g. from one café’s menu.",
        "Word lists are far easier to obtain [3, 7], yet they are seldom used.",
        "In this paper, we propose a state-of-the-art glossary memory for “rare” terms.",
        "The decoder retrieves candidate words from a bilingual list, as Fig. 2 shows.",
        "The code is available at https://example.org/glossary.",
    ],
    "2.1 Training Details": [
        "We use the Adam optimizer with a warmup of 4,000 steps.",
        "The beam size is set to 4.",
    ],
    "3 Results": [
        "Our model achieves 23.7 BLEU on IslandTalk.",
        "On medical text, the memory improves term accuracy by 11% (see Table 1).",
    ],
    "References": ["A list that is no part of the paper's own text."],
}


@pytest.fixture
def written():
    """The paper's sentences, each with its section."""
    kept = [(name, s) for name, body in SECTIONS.items() for s in body if name != "References"]
    return [(name.replace("Abstract", "abstract"), sentence) for name, sentence in kept]


@pytest.fixture
def as_text():
    def text(width=None, between="\n\n", heading="{}", title="{}"):
        parts = [title.format(TITLE), AUTHORS]
        for name, body in SECTIONS.items():
            parts += [heading.format(name), " ".join(body)]
        return between.join(textwrap.fill(p, width) if width else p for p in parts) + "\n"

    return text


@pytest.fixture
def as_pdf():
    """Two narrow columns on small pages, with a running head and page numbers."""
    from reportlab.lib.styles import ParagraphStyle
    from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph

    def furnish(canvas, document):
        canvas.setFont("Times-Roman", 8)
        canvas.drawString(20, 150, "Proceedings of an invented workshop")
        canvas.drawString(200, 8, str(document.page))

    def pdf(**options):
        def style(font, size):
            return ParagraphStyle(font, fontName=font, fontSize=size, leading=1.2 * size)

        body, bold = style("Times-Roman", 10), style("Times-Bold", 10)
        story = [Paragraph(TITLE, style("Times-Bold", 14)), Paragraph(AUTHORS, body)]
        for name, sentences in SECTIONS.items():
            story += [Paragraph(name, bold), Paragraph(" ".join(sentences), body)]
        buffer = io.BytesIO()
        page = PageTemplate(frames=[Frame(x, 20, 180, 120) for x in (15, 205)], onPageEnd=furnish)
        BaseDocTemplate(buffer, pagesize=(400, 170), pageTemplates=[page], **options).build(story)
        return buffer.getvalue()

    return pdf


@pytest.fixture
def saved(tmp_path):
    def save(content, name="paper.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
