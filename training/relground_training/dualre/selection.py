"""Choosing the pairs to promote: those that the predictor and its partner both propose."""

import torch
from torch import Tensor

GROWTH = 1.25


def ranks(scores: Tensor) -> Tensor:
    """1 for the highest score of each column, and so on."""
    return scores.argsort(dim=0, descending=True, stable=True).argsort(dim=0) + 1.0


def retrieval_ranks(scores: Tensor, labels: Tensor, prior: Tensor) -> Tensor:
    """The k' at which each pair is among the best k'·q(y) for its label y."""
    return ranks(scores).gather(1, labels[:, None])[:, 0] / prior[labels]


def prediction_ranks(chances: Tensor, labels: Tensor) -> Tensor:
    """The k' at which each pair is among the k' surest answers, if the answer is its label."""
    confidence, own = chances.max(1)
    return ranks(confidence).masked_fill(own != labels, torch.inf)


def label_shares(labels: Tensor, classes: int) -> Tensor:
    return labels.bincount(minlength=classes) / max(1, len(labels))


def select(predictor: Tensor, partner: Tensor, k: int) -> Tensor:
    """Up to `k` pairs that both propose, as k' grows from `k` until it takes in every pair."""
    both = predictor.maximum(partner)
    reach = float(k)
    while (both <= reach).sum() < k and reach < len(both):
        reach *= GROWTH
    agreed = (both <= reach).nonzero()[:, 0]
    return agreed[both[agreed].argsort(stable=True)[:k]]
