"""The prompt head's start, from what the encoder already knows."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor
from torch.nn import functional as F

from relprobe.data.example import Example
from relprobe.errors import RelprobeError
from relprobe.models.batch import Batch
from relprobe.models.model import Model
from relprobe.models.networks import RelationNetwork
from relprobe.training.samplers import at_most

PER_LABEL = 10
"""Few, and only their mean: a classifier that already fits the data leaves the encoder nothing to
learn from."""
SHARPNESS = 10
"""The logit of a state of the usual length that points straight at a label's mean."""


def start_from_means(model: Model, examples: Sequence[Example], seed: int) -> None:
    """Make the blanks the encoder's own mask, and point each label at its mean state."""
    network, mask = cast(RelationNetwork, model.network), model.encode.tokenizer.mask_token_id
    if mask is None:
        raise RelprobeError("The prompt head needs an encoder whose tokenizer has a mask token.")
    network.markers[:] = model.vectors([mask])

    @torch.no_grad()
    def read(_: list[int], batch: Batch) -> Tensor:
        return network.states(network.embed(batch.ids), batch)

    groups = [at_most([e for e in examples if e.label == y], PER_LABEL, seed) for y in model.labels]
    states = torch.stack(model.map([model.encode(e) for group in groups for e in group], read))
    centred = states - states.mean(0)
    means = torch.stack([part.mean(0) for part in centred.split(list(map(len, groups)))])
    network.classifier.weight[:] = SHARPNESS * F.normalize(means) / centred.norm(dim=1).mean()
    network.classifier.bias[:] = -network.classifier.weight @ states.mean(0)
