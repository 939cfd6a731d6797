"""Equations as MathML, which browsers draw without a script."""

import html
import re
from xml.etree import ElementTree

from docutils import nodes
from latex2mathml.converter import convert_to_element
from sphinx.util import logging
from sphinx.util.math import get_node_equation_number
from sphinx.writers.html5 import HTML5Translator

# Common TeX that latex2mathml knows only in another spelling.
RESPELLINGS = {
    r"\\(begin|end)\{aligned\}": r"\\\1{align*}",
    r"\\operatorname\*": r"\\operatorname",
    r"\\operatorname\{arg\\,\s*(max|min)\}": r"\\operatorname{arg\1}",
    r"\\arg\s*\\(max|min)": r"\\operatorname{arg\1}",
}

logger = logging.getLogger(__name__)


def visit_inline(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(_mathml(node, "inline"))
    raise nodes.SkipNode


def visit_block(writer: HTML5Translator, node: nodes.math_block) -> None:
    writer.body.append(writer.starttag(node, "div", CLASS="equation"))
    writer.body.append(_mathml(node, "block"))
    if node.get("number"):
        writer.body.append(f"<span>({get_node_equation_number(writer, node)})</span>")
    writer.body.append("</div>\n")
    raise nodes.SkipNode


def _mathml(node: nodes.Element, display: str) -> str:
    tex = node.astext()
    for pattern, spelling in RESPELLINGS.items():
        tex = re.sub(pattern, spelling, tex)
    math = convert_to_element(tex, display=display)
    for element in math.iter():
        # latex2mathml's text mixes character references with bare "<".
        element.text = html.unescape(element.text or "")
        if re.match(r"\\[A-Za-z]", element.text):
            logger.warning("unknown TeX command %s", element.text, location=node)
    return ElementTree.tostring(math, encoding="unicode")
