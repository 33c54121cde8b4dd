"""The retriever's losses (Lin et al. 2019). `logits` are [pairs, classes]: each pair's zᵀy."""

from torch import Tensor
from torch.nn import functional


def pointwise_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross-entropy, with each pair's class positive and every other negative."""
    wanted = functional.one_hot(labels, logits.shape[1]).to(logits.dtype)
    return functional.binary_cross_entropy_with_logits(logits, wanted, reduction="sum") / len(
        labels
    )


def pairwise_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """RankNet: for its own class, each pair ranks above another class's, and level with its own."""
    by_class = logits[:, labels].T  # [x, x']: the score of x' for the class of x
    wanted = 1 - 0.5 * (labels[:, None] == labels).to(logits.dtype)
    return functional.binary_cross_entropy_with_logits(by_class.diag()[:, None] - by_class, wanted)
