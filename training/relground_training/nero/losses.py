"""NERO's four losses (Zhou et al. 2020)."""

import torch
from torch import Tensor
from torch.nn import functional

ALPHA = 1.0  # of the rules' own loss
BETA = 0.05  # of the clustering loss
GAMMA = 1.0  # of the unmatched pairs' loss
TAU = 1.0  # The similarity that rules of one relation are drawn to.
# Rules mislabel some pairs, so this share of each label is spread over all relations.
SMOOTHING = 0.15
SIGMA = 10.0  # How much more a confident pseudo-label weighs.


def class_log_chances(odds: Tensor) -> Tensor:
    """From each relation's log-odds to log-probabilities, with "no relation" as the last class."""
    log_chances = functional.logsigmoid(odds)
    rest = (1 - log_chances.exp().sum(-1, keepdim=True)).clamp(min=1e-6)
    return torch.cat([log_chances, rest.log()], -1)


def both_ways(forward: Tensor, backward: Tensor, reverses: Tensor) -> Tensor:
    """The mean of a pair's log-chance for each class, and its reverse's for that class's reverse.

    Cross-entropy on this teaches direction. "No relation" says nothing about the reversed pair.
    """
    return (forward + torch.cat([backward[:, reverses], forward[:, -1:]], 1)) / 2


def _cross_entropy(log_chances: Tensor, labels: Tensor) -> Tensor:
    own = functional.nll_loss(log_chances, labels, reduction="none")
    return (1 - SMOOTHING) * own - SMOOTHING * log_chances[:, :-1].mean(1)


def labelled_loss(log_chances: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy against a rule's relation: on the pairs it matches, or on its own words."""
    return _cross_entropy(log_chances, labels).sum() / max(len(labels), 1)


def clustering_loss(vectors: Tensor, labels: Tensor) -> Tensor:
    """For each rule: its farthest rule of the same relation, plus its nearest of another."""
    similarity = vectors @ vectors.T
    same = labels[:, None] == labels
    others = ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    pull = ((TAU - similarity).relu().square() * (same & others)).amax(1)
    push = (similarity.relu().square() * ~same).amax(1)
    return (pull + push).mean()


def unmatched_loss(log_chances: Tensor, labels: Tensor, confidence: Tensor) -> Tensor:
    """Cross-entropy against pseudo-labels, weighted by a softmax of their confidence."""
    weights = (SIGMA * confidence.detach()).softmax(0)
    return (weights * _cross_entropy(log_chances, labels)).sum()
