"""Networks from word vectors to logits, so that training and salience can move the vectors."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from relprobe.errors import RelprobeError
from relprobe.models.batch import Batch
from relprobe.models.encoding import HEAD_OPEN, MARKERS, TAIL_OPEN
from relprobe.models.states import BERT_LIKE, Attention, last_states

Head = Literal["cls", "entity"]


class Network(nn.Module):
    """`network(network.embed(batch.ids), batch)` gives logits, [B, labels]."""

    thread_safe = False
    """Whether threads can train it together repeatably: all its dropout obeys `dropout_seed`."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    @property
    def device(self) -> torch.device:
        return self.encoder.device

    def embed(self, ids: Tensor) -> Tensor:
        return self.encoder.get_input_embeddings()(ids)


class ClassifierNetwork(Network):
    """A Hugging Face sequence classifier. It sees no entity markers."""

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        if hasattr(self.encoder, "score"):  # a decoder reads its last position, padding or not
            parts = vectors.split(batch.lengths)
            return torch.cat([self.encoder(inputs_embeds=part[None]).logits for part in parts])
        return self.encoder(**batch.pad(vectors)).logits


class TaggingNetwork(Network):
    """An encoder and a linear head on every piece. Its logits are [T, tags]."""

    def __init__(self, encoder: Any, tags: int) -> None:
        super().__init__(encoder)
        self.classifier = nn.Linear(encoder.config.hidden_size, tags)

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        return self.classifier(last_states(self.encoder, vectors, batch, None))


class RelationNetwork(Network):
    """An encoder, four entity markers and a linear head.

    The `cls` head reads the first piece; the `entity` head joins the two opening markers.
    """

    def __init__(self, encoder: Any, head: Head, labels: int) -> None:
        super().__init__(encoder)
        self.head, self.thread_safe = head, encoder.config.model_type in BERT_LIKE
        table = encoder.get_input_embeddings().weight.detach()
        noise = torch.randn(len(MARKERS), table.shape[1])
        self.markers = nn.Parameter(table.mean(0) + table.std(0) * noise)
        width = encoder.config.hidden_size * (2 if head == "entity" else 1)
        self.classifier = nn.Linear(width, labels)

    def embed(self, ids: Tensor) -> Tensor:
        markers = nn.functional.embedding((-1 - ids).clamp_min(0), self.markers)
        return markers.where(ids[:, None] < 0, super().embed(ids.clamp_min(0)))

    def reads(self, batch: Batch) -> Tensor:
        """The pieces that the head reads, [B, 1 or 2]."""
        if self.head == "cls":
            return batch.starts[:, None]
        heads, tails = ((batch.ids == marker).nonzero() for marker in (HEAD_OPEN, TAIL_OPEN))
        if len(tails) != len(batch.lengths):
            raise RelprobeError("This model needs two entities: mark them with <e1> and <e2>.")
        return torch.cat([heads, tails], 1)

    def forward(
        self, vectors: Tensor, batch: Batch, trace: list[Attention] | None = None
    ) -> Tensor:
        states = last_states(self.encoder, vectors, batch, self.reads(batch), trace)
        return self.classifier(states.reshape(len(batch.lengths), -1))
