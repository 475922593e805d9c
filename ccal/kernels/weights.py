"""Weighted points: normalising their weights, counting them and thinning them."""

from typing import Any

import numpy as np

from ccal.kernels.types import Floats, Integers

CLEAR_CORRELATION = 0.4  # between distinct neighbours; less at most doubles a variance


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


def chain_correlation(values: Floats, weight: Floats, square_weights: Floats) -> float:
    """By how much an unthinned chain raises the variance of the mean, beyond its repeated rows.

    It sums the autocovariance up to its first zero. One that lasts for a tenth of the rows means
    that they were sorted.
    """
    deviation = values - values @ weight
    terms = weight * deviation
    moved = terms[1:] * (values[1:] != values[:-1])
    if moved @ terms[:-1] <= CLEAR_CORRELATION * (moved @ moved):
        return 1.0
    spectrum = abs(np.fft.rfft(terms, 2 * terms.size)) ** 2
    covariance = np.fft.irfft(spectrum)[: terms.size // 10]
    if not (ends := np.flatnonzero(covariance <= 0)).size:
        return 1.0
    variance = 2 * covariance[: ends[0]].sum() - covariance[0]
    return max(float(variance / (square_weights @ deviation**2)), 1.0)
