"""Labels for the pairs that no rule matches, from the matcher and the classifier together."""

from typing import NamedTuple

import torch
from torch import Tensor

SHARPNESS = 10.0  # Similarities are multiplied by this to stand beside log-probabilities.
BALANCE = 0.8  # 0 leaves the share of each relation as it is; 1 makes them equal.


class PseudoLabels(NamedTuple):
    labels: Tensor
    confidence: Tensor
    by_class: list[list[int]]  # The pairs that are sure enough to train on.


def nearest_by_relation(vectors: Tensor, rules: Tensor, labels: Tensor, classes: int) -> Tensor:
    """[pairs, classes]: the similarity of the nearest rule of each class; -1 if it has none."""
    nearest = vectors.new_full((len(vectors), classes), -1.0)
    return nearest.scatter_reduce(1, labels.expand(len(vectors), -1), vectors @ rules.T, "amax")


def pseudo_labels(evidence: Tensor, unrelated: Tensor, share: float) -> PseudoLabels:
    """Label each pair by `evidence` [pairs, classes], and keep the surest `share` of each class.

    Rules cover some relations far better than others, and unchecked those would take every pair.
    So a class's evidence is lowered by how much it already claims. Pairs marked `unrelated` get
    the last class, "no relation".
    """
    chances = evidence.softmax(1)
    claims = chances[~unrelated].sum(0) + 1
    chances = (evidence - BALANCE * claims.log()).softmax(1)
    confidence, labels = chances.max(1)
    labels[unrelated], confidence[unrelated] = evidence.shape[1] - 1, 0.8
    by_class = []
    for label in range(evidence.shape[1]):
        own = torch.nonzero(labels == label).flatten()
        surest = own[confidence[own].argsort(descending=True, stable=True)]
        by_class.append(surest[: round(share * len(own))].tolist())
    return PseudoLabels(labels, confidence, by_class)
