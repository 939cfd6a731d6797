"""An encoder's last states, computed with as little arithmetic as its family allows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from relprobe.models.batch import Batch

BERT_LIKE = {"bert", "roberta", "xlm-roberta", "camembert"}
UNPLANNED = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]
"""Attention kernels but cuDNN's, which makes a plan for every new shape."""
_noise: ContextVar[torch.Generator | None] = ContextVar("noise", default=None)


class Attention(NamedTuple):
    """One layer's attention. In the last layer, `queries` and `mixed` have only the read rows."""

    queries: Tensor  # [T, hidden], like the others
    keys: Tensor
    values: Tensor
    mixed: Tensor


def last_states(
    encoder: Any,
    vectors: Tensor,
    batch: Batch,
    reads: Tensor | None,
    trace: list[Attention] | None = None,
) -> Tensor:
    """States at the pieces `reads`, [B, k], as [B * k, hidden]; at every piece if it is None.

    The BERT and RoBERTa families run their own layers over the unpadded batch, and
    their last layer only where it is read. That path has no dropout on attention weights. It is
    the one that can fill `trace` with each layer's attention.
    """
    config = encoder.config
    if trace is None and config.model_type not in BERT_LIKE:
        states = encoder(**batch.pad(vectors)).last_hidden_state[batch.owner, batch.positions]
        return states if reads is None else states[reads.flatten()]

    rate = config.hidden_dropout_prob if encoder.training else 0.0
    x = _dropout(first_states(encoder, vectors, batch.positions), rate)
    attend = _attend_padded if vectors.is_cuda else _attend
    layers = encoder.encoder.layer
    for layer in layers:
        attention = layer.attention.self
        keys, values, asked = attention.key(x), attention.value(x), None
        if layer is layers[-1] and reads is not None:
            x, asked = x[reads.flatten()], reads.shape[1]
        queries = attention.query(x)
        mixed = attend(queries, keys, values, batch, asked, config.num_attention_heads)
        if trace is not None:
            trace.append(Attention(queries, keys, values, mixed))
        x = after_attention(layer, x, mixed, rate)
    return x


def first_states(encoder: Any, vectors: Tensor, positions: Tensor) -> Tensor:
    table = encoder.embeddings
    first = 0 if encoder.config.model_type == "bert" else table.padding_idx + 1
    x = vectors + table.token_type_embeddings.weight[0]
    return table.LayerNorm(x + table.position_embeddings(positions + first))


def after_attention(layer: Any, x: Tensor, mixed: Tensor, rate: float = 0.0) -> Tensor:
    """The rest of a layer, which treats each piece on its own."""
    merge, output = layer.attention.output, layer.output
    x = merge.LayerNorm(_dropout(merge.dense(mixed), rate).add_(x))
    return output.LayerNorm(_dropout(output.dense(layer.intermediate(x)), rate).add_(x))


def _attend(
    queries: Tensor, keys: Tensor, values: Tensor, batch: Batch, asked: int | None, heads: int
) -> Tensor:
    """Attention within each sentence. A run of equally long sentences needs no mask.

    It is in float32 under any precision: a CPU's bfloat16 kernel takes up to 16 times as long
    for the gradient.
    """
    hidden, runs = queries.shape[1], batch.runs
    exact = torch.promote_types(queries.dtype, torch.float32)

    def per_run(x: Tensor, width: int | None = None) -> list[Tensor]:  # each [n, heads, length, d]
        parts = x.to(exact).split([n * (width or length) for n, length in runs])
        return [
            part.view(n, -1, heads, hidden // heads).transpose(1, 2)
            for part, (n, _) in zip(parts, runs, strict=True)
        ]

    with torch.autocast("cpu", enabled=False):
        runs_of = per_run(queries, asked), per_run(keys), per_run(values)
        mixed = list(map(F.scaled_dot_product_attention, *runs_of))
    return torch.cat([part.transpose(1, 2).reshape(-1, hidden) for part in mixed]).type_as(queries)


def _attend_padded(
    queries: Tensor, keys: Tensor, values: Tensor, batch: Batch, asked: int | None, heads: int
) -> Tensor:
    """The same in one masked call, since a GPU pays more for calls than for padding."""
    (places, real), hidden = batch.grid, queries.shape[1]

    def split(x: Tensor) -> Tensor:  # [B, heads, length, d]
        return x.view(len(real), -1, heads, hidden // heads).transpose(1, 2)

    parts = queries if asked else batch.padded(queries), batch.padded(keys), batch.padded(values)
    q, k, v = map(split, parts)
    with sdpa_kernel(UNPLANNED):
        mixed = F.scaled_dot_product_attention(q, k, v, real[:, None, None])
    mixed = mixed.transpose(1, 2).reshape(-1, hidden)
    return mixed if asked else mixed.index_select(0, places)


@contextmanager
def dropout_seed(seed: int | None) -> Iterator[None]:
    """Give this thread's dropout its own generator, so that other threads cannot disturb it."""
    token = _noise.set(None if seed is None else torch.Generator().manual_seed(seed))
    try:
        yield
    finally:
        _noise.reset(token)


def _dropout(x: Tensor, rate: float) -> Tensor:
    """Dropout from one random byte per value; torch's own takes a sixth of a CPU training step."""
    if not rate or x.is_cuda:
        return F.dropout(x, rate) if rate else x
    cut = round(256 * rate)
    noise = torch.empty(-(-x.numel() // 8), dtype=torch.int64)
    noise.random_(-(2**63), None, generator=_noise.get())
    keep = noise.view(torch.uint8)[: x.numel()].view_as(x) >= cut
    return x * keep.to(x.dtype).mul_(256 / (256 - cut))
