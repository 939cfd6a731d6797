"""Sentences laid end to end, with no padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from relprobe.models.encoding import Pieces


@dataclass(frozen=True)
class Batch:
    """B sentences of T pieces in all. Word vectors for it have the shape [T, hidden]."""

    ids: Tensor  # [T]
    lengths: list[int]  # B

    @classmethod
    def of(cls, sentences: Sequence[Pieces], device: torch.device) -> "Batch":
        ids = [piece for sentence in sentences for piece in sentence.ids]
        return cls(torch.tensor(ids, device=device), [len(s.ids) for s in sentences])

    @cached_property
    def owner(self) -> Tensor:
        """The sentence of each piece, [T]."""
        return torch.repeat_interleave(torch.tensor(self.lengths, device=self.ids.device))

    @cached_property
    def starts(self) -> Tensor:
        """Where each sentence begins, [B]."""
        lengths = torch.tensor(self.lengths, device=self.ids.device)
        return lengths.cumsum(0) - lengths

    @cached_property
    def positions(self) -> Tensor:
        """The place of each piece in its sentence, [T]."""
        return torch.arange(len(self.ids), device=self.ids.device) - self.starts[self.owner]

    def select(self, keep: Tensor) -> "Batch":
        """The sentences where the mask `keep`, [B], is true."""
        lengths = [n for n, kept in zip(self.lengths, keep.tolist(), strict=True) if kept]
        return Batch(self.ids[keep[self.owner]], lengths)

    def norms(self, vectors: Tensor) -> Tensor:
        """Each sentence's L2 norm over all its pieces, repeated for each piece, [T, 1]."""
        squares = vectors.new_zeros(len(self.lengths))
        return squares.index_add(0, self.owner, vectors.square().sum(1)).sqrt()[self.owner, None]

    def pad(self, vectors: Tensor) -> dict[str, Tensor]:
        """The padded arguments that a Hugging Face model takes."""
        mask = vectors.new_zeros(len(self.lengths), max(self.lengths), dtype=torch.long)
        mask[self.owner, self.positions] = 1
        padded = vectors.new_zeros(*mask.shape, vectors.shape[1])
        padded[self.owner, self.positions] = vectors
        return {"inputs_embeds": padded, "attention_mask": mask}


def by_length(lengths: Sequence[int], device: torch.device) -> Iterator[list[int]]:
    """Indices in length-sorted groups. On a CPU a group's activations stay in the cache."""
    capacity = 640 if device.type == "cpu" else 8192
    group: list[int] = []
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        if group and (len(group) + 1) * lengths[i] > capacity:
            yield group
            group = []
        group.append(i)
    if group:
        yield group
