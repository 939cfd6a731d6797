"""What a system gives for a paper."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from relprobe.contributions.paper import Contribution, Paper, Phrase, Triple


class Finding(NamedTuple):
    """A triple, with the numbers of the sentences that it comes from."""

    unit: str
    triple: Triple
    sentences: tuple[int, ...]
    confidence: float
    """From 0 to 1: the system's estimate that the task's annotators would write this triple."""


class Extraction(NamedTuple):
    """`findings` holds each triple of `contribution` once."""

    contribution: Contribution
    findings: tuple[Finding, ...]


class System(Protocol):
    def extract(
        self,
        paper: Paper,
        sentences: Sequence[int] | None = None,
        phrases: Sequence[Phrase] | None = None,
    ) -> Extraction:
        """Given `sentences`, or those and `phrases`, only the later stages are predicted."""
