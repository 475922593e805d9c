"""Weighted points: normalising their weights, counting them and thinning them."""

from typing import Any

import numpy as np

from ccal.kernels.types import Floats, Integers


def normalised(log_weight: Floats) -> Floats:
    weight = np.exp(log_weight - log_weight.max(axis=-1, keepdims=True))
    return np.asarray(weight / weight.sum(axis=-1, keepdims=True))


def effective_count(weight: Floats) -> Any:
    return weight.sum(axis=-1) ** 2 / np.maximum(np.sum(weight**2, axis=-1), 1e-300)


def effective_size(log_weight: Floats) -> float:
    """`effective_count` from logarithms, of which none need be finite."""
    is_empty = not np.isfinite(log_weight.max(initial=-np.inf))
    return 0.0 if is_empty else float(effective_count(normalised(log_weight)))


def thin(log_weight: Floats, count: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """About `count` distinct indices in random order, and their new log weights.

    Every weighted sum keeps its expectation, and only the heaviest keep unequal weights.
    """
    top = log_weight.max()
    weight = np.exp(np.maximum(log_weight - top, -500))
    level = weight.sum() / count
    for _ in range(12):
        level *= np.minimum(weight / level, 1).sum() / count
    passed = np.floor(np.cumsum(np.minimum(weight / level, 1)) + rng.random())
    kept = rng.permutation(np.flatnonzero(np.diff(passed, prepend=0)))
    return kept, np.maximum(log_weight[kept], np.log(level) + top)
