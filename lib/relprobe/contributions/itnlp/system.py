"""The replica's stages, one after another."""

from collections.abc import Sequence
from dataclasses import dataclass

from relprobe.contributions.extraction import Extraction, assemble, check_given
from relprobe.contributions.itnlp.phrases import find_phrases
from relprobe.contributions.itnlp.sentences import find_sentences
from relprobe.contributions.itnlp.settings import Replica
from relprobe.contributions.itnlp.triples import find_triples
from relprobe.contributions.links import by_sentence
from relprobe.contributions.paper import Paper, Phrase
from relprobe.models.model import Model


@dataclass(frozen=True)
class Cascade:
    """Each stage takes the last one's decisions as true."""

    sentences: Model
    taggers: Sequence[Model]
    triples: Model
    settings: Replica

    def extract(
        self,
        paper: Paper,
        sentences: Sequence[int] | None = None,
        phrases: Sequence[Phrase] | None = None,
    ) -> Extraction:
        check_given(paper, sentences, phrases)
        if sentences is None:
            sentences = find_sentences(self.sentences, paper, self.settings)
        if phrases is None:
            votes = self.settings.votes or len(self.taggers) // 2 + 1
            phrases = find_phrases(self.taggers, paper, sorted(set(sentences)), votes)
        findings = find_triples(self.triples, paper, by_sentence(sentences, phrases), self.settings)
        return assemble(sentences, phrases, findings)
