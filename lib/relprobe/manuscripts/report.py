"""A paper's triples in its own wording, and the forms in which they are written."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from relprobe.contributions import Extraction, Finding, Triple
from relprobe.contributions.links import ROOT
from relprobe.data.reading import FilePath
from relprobe.errors import RelprobeError
from relprobe.manuscripts.manuscript import Manuscript, Sentence
from relprobe.manuscripts.tokens import wording

KINDS = ("json", "ttl", "svg", "png")


@dataclass(frozen=True)
class Report:
    title: str
    findings: tuple[Finding, ...]
    sentences: Mapping[int, Sentence]
    """The findings' source sentences, by number."""

    def to_json(self) -> str:
        triples = [self._record(finding) for finding in self.findings]
        report = {"title": self.title, "triples": triples}
        return json.dumps(report, ensure_ascii=False, indent=2) + "\n"

    def to_turtle(self) -> str:
        """Each triple, and an `rdf:Statement` about it with its unit, confidence and sources."""
        from rdflib import PROV, RDF, RDFS, Graph, Literal, Namespace, URIRef

        graph, terms = Graph(), Namespace("urn:relprobe:terms:")
        # From the content, so that the graphs of several papers can be merged.
        name = hashlib.sha256(self.to_json().encode()).hexdigest()[:16]
        paper = Namespace(f"urn:relprobe:paper:{name}:")
        graph.bind("relprobe", terms)
        graph.bind("paper", paper)

        def named(kind: str, text: str) -> URIRef:
            node = paper[f"{kind}-{quote(text.replace('_', '%5F').replace(' ', '_'), safe='')}"]
            graph.add((node, RDFS.label, Literal(text)))
            return node

        graph.add((named("node", ROOT), terms["title"], Literal(self.title)))
        for number, finding in enumerate(self.findings, start=1):
            subject, predicate, object_ = map(named, ("node", "edge", "node"), finding.triple)
            graph.add((subject, predicate, object_))
            for key, value in (
                (RDF.type, RDF.Statement),
                (RDF.subject, subject),
                (RDF.predicate, predicate),
                (RDF.object, object_),
                (terms.unit, Literal(finding.unit)),
                (terms.confidence, Literal(finding.confidence)),
                *((PROV.wasDerivedFrom, paper[f"sentence-{n}"]) for n in finding.sentences),
            ):
                graph.add((paper[f"triple-{number}"], key, value))
        for number, sentence in self.sentences.items():
            for field, text in sentence._asdict().items():
                graph.add((paper[f"sentence-{number}"], terms[field], Literal(text)))
        return graph.serialize(format="turtle")

    def save(self, path: FilePath) -> None:
        """As JSON, Turtle or a picture, by the name's ending: .json, .ttl, .svg or .png."""
        kind = kind_of(path)
        if kind in ("json", "ttl"):
            content = (self.to_json() if kind == "json" else self.to_turtle()).encode("utf-8")
        else:
            from relprobe.display.graph import picture

            content = picture(self.findings, kind)
        try:
            Path(path).expanduser().parent.mkdir(parents=True, exist_ok=True)
            Path(path).expanduser().write_bytes(content)
        except OSError as error:
            raise RelprobeError(f"{path}: cannot be written: {error.strerror}") from None

    def _record(self, finding: Finding) -> dict[str, Any]:
        sources = [{"number": n, **self.sentences[n]._asdict()} for n in finding.sentences]
        about = {"confidence": finding.confidence, "sentences": sources}
        return {"unit": finding.unit, **finding.triple._asdict(), **about}


def kind_of(path: FilePath) -> str:
    if (kind := Path(path).suffix[1:].casefold()) not in KINDS:
        raise RelprobeError(f"{path}: an output's name must end in .json, .ttl, .svg or .png")
    return kind


def report(source: Manuscript, extraction: Extraction) -> Report:
    """The extraction with the tokeniser's work undone: `state-of-the-art`, not `state - of`."""
    written: dict[str, str] = {}
    for number, start, end, text in extraction.contribution.phrases:
        written.setdefault(text, wording(source.tokens[number - 1], start, end))
    findings = tuple(
        Finding(unit, Triple(*(written.get(p, p) for p in triple)), numbers, round(float(sure), 3))
        for unit, triple, numbers, sure in extraction.findings
    )
    cited = sorted({number for finding in findings for number in finding.sentences})
    return Report(source.title, findings, {n: source.sentences[n - 1] for n in cited})
