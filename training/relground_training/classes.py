"""Chances over a task's classes: its relations, and then "no relation"."""

import torch
from torch import Tensor
from torch.nn import functional

# Rules and guesses mislabel some pairs, so this share of each label is spread over all relations.
SMOOTHING = 0.1


def class_log_chances(odds: Tensor) -> Tensor:
    """From each relation's log-odds to log-probabilities, with "no relation" as the last class."""
    log_chances = functional.logsigmoid(odds)
    rest = (1 - log_chances.exp().sum(-1, keepdim=True)).clamp(min=1e-6)
    return torch.cat([log_chances, rest.log()], -1)


def both_ways(forward: Tensor, backward: Tensor, reverses: Tensor) -> Tensor:
    """The mean of a pair's value for each class, and its reverse's for that class's reverse.

    Cross-entropy on this teaches direction. "No relation" says nothing about the reversed pair.
    """
    return (forward + torch.cat([backward[:, reverses], forward[:, -1:]], 1)) / 2


def smoothed(labels: Tensor, relations: int) -> Tensor:
    """The chances [labels, classes] that are taught for these labels."""
    return (1 - SMOOTHING) * functional.one_hot(labels, relations + 1) + _floor(relations).to(
        labels.device
    )


def _floor(relations: int) -> Tensor:
    return torch.tensor([SMOOTHING / relations] * relations + [0])


def labelled_loss(log_chances: Tensor, labels: Tensor) -> Tensor:
    """The mean cross-entropy; 0 for no labels."""
    return -(smoothed(labels, log_chances.shape[1] - 1) * log_chances).sum() / max(len(labels), 1)


def unsmoothed(chances: Tensor) -> Tensor:
    """Without the floor that smoothing teaches for every relation."""
    floor = _floor(chances.shape[1] - 1).to(chances)
    return functional.normalize((chances - floor).clamp(min=1e-6), p=1)


def bias_towards(shares: Tensor, evidence: Tensor, families: Tensor | None = None) -> Tensor:
    """For each column of `evidence`, what to add so that its softmax has these mean shares.

    With `families` [columns, families], which is one-hot, the shares are those of each family.
    """
    families = torch.eye(len(shares)).to(shares) if families is None else families
    bias = evidence.new_zeros(evidence.shape[1])
    for _ in range(15):
        now = (evidence + bias).softmax(1).mean(0) @ families
        bias += families @ ((shares + 1e-4) / (now + 1e-4)).log()
    return (bias - bias.mean()).clamp(-3, 3)


def evened(weights: Tensor, labels: Tensor, power: float) -> Tensor:
    """Weights that favour rare classes: not at all at `power` 0, and to equal totals at 1."""
    totals = weights.new_zeros(int(labels.max()) + 1).index_add(0, labels, weights)
    return weights / totals[labels].clamp(min=1e-3) ** power


def draw(weights: Tensor, count: int) -> list[int]:
    """Indices by their weights; none if no weight is above 0."""
    if not count or not weights.any():
        return []
    return torch.multinomial(weights.cpu(), count, replacement=True).tolist()
