"""A proposal for importance sampling, fitted to weighted points."""

import math

import numpy as np

from ccal.kernels.types import Floats
from ccal.kernels.weights import effective_size, thin

FITTED_POINTS, EM_STEPS = 2000, 8
MOST_COMPONENTS_TIMES_DIMENSIONS = 100
DEGREES_OF_FREEDOM = 3


def _monomials(points: Floats) -> Floats:
    """Each product of two of (1, x1, x2, ...), so that a quadratic form is one dot product."""
    padded = np.vstack([np.ones(points.shape[1]), points])
    return np.vstack([padded[i] * padded[i:] for i in range(len(padded))])


class Mixture:
    """Gaussians fitted by EM to weighted points, then given the tails of a Student t."""

    def __init__(self, points: Floats, log_weight: Floats, rng: np.random.Generator) -> None:
        size, dims = effective_size(log_weight), len(points)
        kept, log_weight = thin(log_weight, FITTED_POINTS, rng)
        points = points[:, kept]
        # Capped, so that a lucky point draws a component towards it without owning the fit.
        weight = np.exp(np.minimum(log_weight - log_weight.min(), 50))
        weight = np.minimum(
            weight, np.quantile(weight, 1 - 10 * dims / max(weight.size, 20 * dims))
        )
        weight *= weight.sum() / (weight @ weight)
        self._centre = np.average(points, axis=1, weights=weight)[:, None]
        self._scale = np.linalg.cholesky(np.cov(points, aweights=weight))
        white = self._whitened(points)
        count = int(np.clip(size // (10 * dims), 1, MOST_COMPONENTS_TIMES_DIMENSIONS // dims))
        seeds = white[:, rng.choice(weight.size, count, replace=False, p=weight / weight.sum())]
        nearest = np.argmax(seeds.T @ white - np.sum(seeds**2, axis=0)[:, None] / 2, axis=0)
        owned, monomials = (nearest == np.arange(count)[:, None]) * weight, _monomials(white)
        for _ in range(EM_STEPS):
            self._fit(owned @ monomials.T, dims)
            logs = self._log_peak - self._forms @ monomials / 2
            owned = np.exp(np.maximum(logs - logs.max(axis=0), -50), dtype=np.float32)
            owned = owned * (weight / owned.sum(axis=0))

    def _whitened(self, points: Floats) -> Floats:
        return np.asarray(np.linalg.inv(self._scale) @ (points - self._centre))

    def _fit(self, sums: Floats, dims: int) -> None:
        sums, (rows, columns) = sums[sums[:, 0] > 1], np.triu_indices(dims + 1)
        moments = np.empty((len(sums), dims + 1, dims + 1))
        moments[:, rows, columns] = moments[:, columns, rows] = sums
        size = moments[:, :1, :1]
        self._means = moments[:, 1:, :1] / size
        scatter = moments[:, 1:, 1:] - size * self._means * self._means.mT
        # Each is drawn towards the others' typical shape by one point's worth.
        typical = scatter.sum(axis=0) / size.sum() + 1e-14 * np.eye(dims)
        self._roots = np.linalg.cholesky((scatter + typical) / np.maximum(size - dims, 1))
        self._shares = size.ravel() ** 0.8 / np.sum(size**0.8)  # a little more for the outskirts
        inverse = np.linalg.inv(self._roots)
        to_standard = np.concatenate([-inverse @ self._means, inverse], axis=2)
        self._forms = (to_standard.mT @ to_standard)[:, rows, columns] * (1 + (rows != columns))
        self._log_peak = np.log(self._shares / np.linalg.det(self._roots))[:, None]

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        standard = rng.standard_normal((len(self._centre), count))
        standard *= np.sqrt(DEGREES_OF_FREEDOM / rng.chisquare(DEGREES_OF_FREEDOM, count))
        parts = np.split(standard, np.cumsum(rng.multinomial(count, self._shares))[:-1], axis=1)
        white = [
            m + root @ part for m, root, part in zip(self._means, self._roots, parts, strict=True)
        ]
        return np.asarray(self._centre + self._scale @ np.hstack(white))

    def log_density(self, points: Floats) -> Floats:
        squares = (self._forms @ _monomials(self._whitened(points))).astype(np.float32)
        logs = np.log(np.maximum(squares, 0) + DEGREES_OF_FREEDOM)
        logs *= -(DEGREES_OF_FREEDOM + len(points)) / 2
        logs += self._log_peak.astype(np.float32)
        top = logs.max(axis=0)
        total = np.exp(np.maximum(logs - top, -50)).sum(axis=0)
        freedom, dims = DEGREES_OF_FREEDOM, len(points)
        constant = math.lgamma((freedom + dims) / 2) - math.lgamma(freedom / 2)
        constant += (freedom * math.log(freedom) - dims * math.log(math.pi)) / 2
        return np.asarray(top + np.log(total / np.linalg.det(self._scale)) + constant)
