"""Each chapter's Colab button, or the reason that it has none."""

from html import escape

from docutils import nodes
from sphinx.application import Sphinx

from relprobe.publishing import address

NO_ADDRESS = "This copy of the book has no GitHub repository yet, so it cannot open in Colab."


def add_button(app: Sphinx, doctree: nodes.document) -> None:
    """It goes after the first paragraph, which asks the chapter's question."""
    page, opening = app.env.docname, doctree.next_node(nodes.paragraph)
    if not (page.startswith("notebooks/") and opening):
        return
    app.env.note_dependency(str(app.srcdir / "_config.yml"))
    url = address.colab(app.srcdir, f"{page}.ipynb")
    button = f'<a class="sd-btn sd-btn-outline-primary" href="{escape(url)}">Open in Colab</a>'
    line = nodes.raw(text=f'<p class="launch">{button if url else NO_ADDRESS}</p>', format="html")
    opening.parent.insert(opening.parent.index(opening) + 1, line)
