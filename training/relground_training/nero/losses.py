"""NERO's losses (Zhou et al. 2020). Those on matched pairs and on rules are `labelled_loss`."""

import torch
from torch import Tensor

WEIGHTS = {"matched": 0.4, "rules": 0.3, "clustering": 0.05, "unmatched": 1.0}
TAU = 1.0  # The similarity that rules of one relation are drawn to.
SIGMA = 1.0  # How much more a confident pseudo-label weighs.


def clustering_loss(vectors: Tensor, labels: Tensor) -> Tensor:
    """For each rule: its farthest rule of the same relation, plus its nearest of another."""
    similarity = vectors @ vectors.T
    same = labels[:, None] == labels
    others = ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    pull = ((TAU - similarity).relu().square() * (same & others)).amax(1)
    push = (similarity.relu().square() * ~same).amax(1)
    return (pull + push).mean()


def unmatched_loss(log_chances: Tensor, wanted: Tensor, confidence: Tensor) -> Tensor:
    """Cross-entropy against pseudo-labels' chances, weighted by a softmax of their confidence."""
    weights = (SIGMA * confidence.detach()).softmax(0)
    return -weights @ (wanted * log_chances).sum(1)
