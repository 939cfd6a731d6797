"""Boosted trees as plain tensors, since scikit-learn stores its own only in pickles."""

import numpy as np
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from torch import Tensor, nn

TREES, DEPTH = 300, 6
_INNER = 2**DEPTH - 1


class Trees(nn.Module):
    """Complete binary trees, in which node i has the children 2i + 1 and 2i + 2."""

    columns: Tensor
    thresholds: Tensor
    leaves: Tensor
    bias: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("columns", torch.zeros(TREES, _INNER, dtype=torch.uint8))
        self.register_buffer("thresholds", torch.zeros(TREES, _INNER))
        self.register_buffer("leaves", torch.zeros(TREES, _INNER + 1))
        self.register_buffer("bias", torch.zeros(1))

    def forward(self, features: Tensor) -> Tensor:
        """The log odds of each row of `features`, which has at most 256 columns."""
        tree, node = torch.arange(TREES), torch.zeros(len(features), TREES, dtype=torch.long)
        for _ in range(DEPTH):
            values = features.gather(1, self.columns[tree, node].long())
            node = 2 * node + 1 + (values > self.thresholds[tree, node])
        return self.leaves[tree, node - _INNER].sum(1) + self.bias


def boost(features: Tensor, labels: np.ndarray) -> HistGradientBoostingClassifier:
    model = HistGradientBoostingClassifier(
        max_iter=TREES,
        max_depth=DEPTH,
        learning_rate=0.03,
        min_samples_leaf=60,
        max_features=0.25,
        l2_regularization=10,
        early_stopping=False,
        random_state=0,
    )
    return model.fit(features.numpy(), labels)


def as_tensors(model: HistGradientBoostingClassifier) -> Trees:
    """The model's `decision_function`. scikit-learn has no public view of its trees."""
    trees = Trees()
    for k, [tree] in enumerate(model._predictors):
        nodes = _completed(tree.nodes)
        trees.columns[k] = torch.tensor(nodes["feature_idx"][:_INNER].tolist())
        trees.thresholds[k] = torch.tensor(nodes["num_threshold"][:_INNER].tolist())
        trees.leaves[k] = torch.tensor(nodes["value"][_INNER:].tolist())
    trees.bias.fill_(model._baseline_prediction.item())
    return trees


def _completed(nodes: np.ndarray) -> np.ndarray:
    """A tree's nodes, level by level. An early leaf stands for both of its children."""
    order = [0]
    for i in range(_INNER):
        node = nodes[order[i]]
        order += [order[i]] * 2 if node["is_leaf"] else [node["left"], node["right"]]
    return nodes[order]
