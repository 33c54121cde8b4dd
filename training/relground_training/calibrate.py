"""Fitting scores to how often answers are right, and choosing a threshold."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def fit_logistic(
    columns: Sequence[Any], right: Any, prior: Sequence[float], weights: Any = 1.0
) -> tuple[float, ...]:
    """A weight for each column and then a bias, by Newton's method, pulled gently to `prior`.

    The pull keeps the fit finite where a small dev set happens to be separable.
    """
    x = np.column_stack([*columns, np.ones(len(right))]).astype(np.float64)
    start = np.array(prior, np.float64)
    fitted, pull = np.zeros_like(start), 0.3
    for _ in range(50):
        chance = 1 / (1 + np.exp(-np.clip(x @ fitted, -30, 30)))
        slope = x.T @ (weights * (chance - right)) + pull * (fitted - start)
        curve = (x.T * (weights * chance * (1 - chance))) @ x + pull * np.eye(len(start))
        fitted -= np.linalg.solve(curve, slope)
    return tuple(round(weight, 4) for weight in fitted.tolist())


def log_odds(scores: Any) -> Any:
    chance = np.clip(np.asarray(scores, np.float64), 1e-4, 1 - 1e-4)
    return np.log(chance / (1 - chance))


def best_threshold(scores: Sequence[float], right: Sequence[bool], positives: int) -> float:
    """The threshold with the best F1, averaged over its neighbours so that noise cannot pick it."""
    grid = np.arange(1, 100) / 100
    kept = np.asarray(scores)[None] >= grid[:, None]
    f1 = (
        2
        * (kept & np.asarray(right, bool)).sum(axis=1)
        / np.maximum(kept.sum(axis=1) + positives, 1)
    )
    smooth = np.convolve(np.pad(f1, 3, mode="edge"), np.ones(7) / 7, mode="valid")
    best = grid[smooth >= smooth.max() - 1e-9]
    return float(best[np.abs(best - 0.5).argmin()])


def calibration_error(scores: Sequence[float], right: Sequence[bool], bins: int = 10) -> float:
    """Expected calibration error over bins of equal width."""
    chance = np.asarray(scores)
    which = np.minimum((chance * bins).astype(int), bins - 1)
    gaps = np.bincount(which, np.asarray(right) - chance)
    return float(np.abs(gaps).sum() / max(len(chance), 1))
