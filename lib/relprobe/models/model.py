"""A neural model: batched prediction and gradients."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from relprobe.data.example import Example
from relprobe.data.text import as_examples
from relprobe.errors import RelprobeError
from relprobe.models.batch import Batch, by_length, side_by_side, workers_on
from relprobe.models.cpu import int8_copy, int8_is_quicker
from relprobe.models.encoding import Encoding, Spacing, Tokenized
from relprobe.models.networks import Network
from relprobe.models.pretrained import best_device, checksum, piece_limit
from relprobe.models.victim import Victim

Objective = Callable[[Tensor, list[int]], Tensor]
"""From logits, [B, labels], and the sentences' indices to one number per sentence, [B]."""


@dataclass(frozen=True)
class Card:
    """How a shipped model was made."""

    name: str
    data: str
    """The data set, as `load_dataset` names it."""
    training: dict[str, Any]
    """The fields of its `Training`."""
    validation: float | None
    """The data set's measure for the same recipe in a trial, on sentences held out of it."""


class Model(Victim):
    """A network, its tokenizer and its labels. It runs on CUDA where that is present."""

    card: Card | None = None
    """Only a shipped model has one."""

    def __init__(
        self, network: Network, tokenizer: Any, labels: Sequence[str], spacing: Spacing = "running"
    ) -> None:
        self.network = network.to(best_device()).eval().requires_grad_(False)
        self.labels, self.screens = list(labels), int8_is_quicker(network.device)
        limit = piece_limit(network.encoder, tokenizer)
        self.encode = Encoding(tokenizer, limit, network.entities, spacing)

    def __getstate__(self) -> dict[str, Any]:
        """For a worker process, which makes its own 8-bit copy."""
        return {name: value for name, value in vars(self).items() if name != "int8"}

    def checksum(self) -> str:
        """A SHA-256 of the weights and the vocabulary that is the same on every machine."""
        return checksum(self.network, self.encode.tokenizer)

    @property
    def description(self) -> str:
        size = sum(weight.numel() for weight in self.network.parameters())
        head = getattr(self.network, "head", "classification")
        family = self.network.encoder.config.model_type
        return f"A {family} model of {size / 1e6:.3g} million weights, with the {head} head"

    def map[R](
        self, sentences: Sequence[Tokenized], work: Callable[[list[int], Batch], Iterable[R]]
    ) -> list[R]:
        """Each sentence's result, in order, from length-sorted batches.

        `work` gets a batch with its sentences' indices, and gives one result for each.
        """
        results = dict(self._stream(sentences, work))
        return [results[i] for i in range(len(sentences))]

    def _stream[R](
        self, sentences: Sequence[Tokenized], work: Callable[[list[int], Batch], Iterable[R]]
    ) -> Iterator[tuple[int, R]]:
        """The same with each sentence's index, shortest first, and without holding them all."""
        device = self.network.device

        def run(rows: list[int]) -> list[tuple[int, R]]:
            batch = Batch.of([sentences[i] for i in rows], device)
            return list(zip(rows, work(rows, batch), strict=True))

        groups = by_length([len(s.ids) for s in sentences], device, workers_on(device))
        return chain.from_iterable(side_by_side(run, groups, device))

    def logits(self, examples: Sequence[Example]) -> Tensor:
        """[sentences, labels]."""
        return self._run(self.network, as_examples(examples))

    def probabilities(self, examples: Sequence[Example]) -> np.ndarray:
        return self.logits(examples).double().softmax(1).numpy()

    def screen(self, examples: Sequence[Example]) -> np.ndarray:
        return self._run(self.int8, examples).double().softmax(1).numpy()

    def visible(self, example: Example) -> set[int]:
        return set(self.encode(example).words)

    def _run(self, network: Network, examples: Sequence[Example]) -> Tensor:
        @torch.no_grad()
        def forward(_: list[int], batch: Batch) -> Tensor:
            return network(network.embed(batch.ids), batch).cpu()

        logits = torch.empty(len(examples), len(self.labels))
        for i, row in self._stream([self.encode(example) for example in examples], forward):
            logits[i] = row
        return logits

    def gradients(
        self,
        sentences: Sequence[Tokenized],
        objective: Objective,
        move: Callable[[Tensor, Batch, list[int]], Tensor] | None = None,
    ) -> Iterator[tuple[int, Tensor, Tensor]]:
        """Each sentence's index, logits and the objective's gradient at its word vectors.

        `move` changes the word vectors first. Results come a batch at a time, shortest first.
        """

        @torch.enable_grad()
        def backward(rows: list[int], batch: Batch) -> Iterable[tuple[Tensor, Tensor]]:
            vectors = self.network.embed(batch.ids)
            vectors = (move(vectors, batch, rows) if move else vectors).detach().requires_grad_()
            logits = self.network(vectors, batch)
            [gradient] = torch.autograd.grad(objective(logits, rows).sum(), vectors)
            return zip(logits.detach(), gradient.split(batch.lengths), strict=True)

        return ((i, *result) for i, result in self._stream(sentences, backward))

    def vectors(self, ids: Sequence[int]) -> Tensor:
        """The word vectors of these pieces, [pieces, hidden]."""
        return self.network.embed(torch.tensor(ids, dtype=torch.long, device=self.network.device))

    @cached_property
    def baseline(self) -> str:
        """Where integrated gradients should start: "zero", or the tokenizer's "mask", "unk", "eos"
        or "pad" token.

        Unless position vectors are added first, normalisation undoes any scaling of a word
        vector, so the logits jump at zero and no number of steps converges.
        """
        tables = ("position_embeddings", "wpe", "embed_positions")
        modules = self.network.encoder.named_modules()
        if any(name.rpartition(".")[2] in tables for name, _ in modules):
            return "zero"
        usual = self.network.encoder.get_input_embeddings().weight[:5000].norm(dim=1).median()
        for token in "mask", "unk", "eos", "pad":
            piece = getattr(self.encode.tokenizer, f"{token}_token_id")
            if piece is not None and self.vectors([piece]).norm() > usual / 10:
                return token
        return "zero"

    @cached_property
    def int8(self) -> Network:
        return int8_copy(self.network)


def white_box(victim: Victim, purpose: str) -> Model:
    """The victim as a model with gradients, or an error that says why it has none."""
    if not isinstance(victim, Model):
        raise RelprobeError(
            f"{purpose} needs gradients, and a Python function gives only probabilities. "
            "Use a black-box attack (pwws, textfooler, random, least-salient) and occlusion."
        )
    return victim
