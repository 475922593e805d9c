"""Adaptive importance sampling: a Student-t mixture follows a posterior as its SNR is raised."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.compile import Floats, Integers

FIRST_SNR = 6.0
SNR_STEP = 1.8
DRAWS_PER_STAGE = 8000
GOOD_ENOUGH, MOST_TRIES = 0.05, 3  # a stage with a lower effective share is repeated
FITTED_POINTS, EM_STEPS = 2000, 8
MOST_COMPONENTS_TIMES_DIMENSIONS = 100
DEGREES_OF_FREEDOM = 3
# Samples this far below the typical ln L are kept more often, at lower weights, since the final
# likelihood may have heavier tails than the target's.
TAIL_START, TAIL_FAVOUR = 2.0, 0.4


class Weighted(NamedTuple):
    """Each array has samples along its last axis. The weights' sum estimates the evidence."""

    points: Floats  # in the sampled coordinates
    log_weight: Floats
    log_likelihood: Floats
    values: Floats  # whatever else the target worked out

    def take(self, indices: Integers) -> "Weighted":
        return Weighted(*(array[..., indices] for array in self))


# From points and an SNR to those of them inside the prior, weighted by prior times likelihood.
Target: TypeAlias = Callable[[Floats, float], tuple[Integers, Floats, Floats, Floats]]


def effective_size(log_weight: Floats) -> float:
    if not np.isfinite(top := log_weight.max(initial=-np.inf)):
        return 0.0
    weight = np.exp(log_weight - top)
    return float(weight.sum() ** 2 / (weight @ weight))


def thinned(samples: Weighted, count: int, rng: np.random.Generator) -> Weighted:
    """About `count` distinct samples, in random order. Only the heaviest keep unequal weights."""
    top = samples.log_weight.max()
    weight = np.exp(np.maximum(samples.log_weight - top, -500))
    level = weight.sum() / count
    for _ in range(12):
        level *= np.minimum(weight / level, 1).sum() / count
    passed = np.floor(np.cumsum(np.minimum(weight / level, 1)) + rng.random())
    kept = samples.take(rng.permutation(np.flatnonzero(np.diff(passed, prepend=0))))
    return kept._replace(log_weight=np.maximum(kept.log_weight, np.log(level) + top))


def _monomials(points: Floats) -> Floats:
    """Each product of two of (1, x1, x2, ...), so that a quadratic form is one dot product."""
    padded = np.vstack([np.ones(points.shape[1]), points])
    return np.vstack([padded[i] * padded[i:] for i in range(len(padded))])


class Mixture:
    """Gaussians fitted by EM to weighted points, then given the tails of a Student t."""

    def __init__(self, samples: Weighted, rng: np.random.Generator) -> None:
        size, dims = effective_size(samples.log_weight), len(samples.points)
        if samples.log_weight.size < 10 * dims:
            raise CcalError("the fast sampler lost the posterior; try --sampler dynesty")
        kept = thinned(samples, FITTED_POINTS, rng)
        # Capped, so that a lucky point draws a component towards it without owning the fit.
        weight = np.exp(np.minimum(kept.log_weight - kept.log_weight.min(), 50))
        weight = np.minimum(
            weight, np.quantile(weight, 1 - 10 * dims / max(weight.size, 20 * dims))
        )
        weight *= weight.sum() / (weight @ weight)
        self._centre = np.average(kept.points, axis=1, weights=weight)[:, None]
        self._scale = np.linalg.cholesky(np.cov(kept.points, aweights=weight))
        white = self._whitened(kept.points)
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
        """Up to a constant that depends only on the number of dimensions."""
        squares = (self._forms @ _monomials(self._whitened(points))).astype(np.float32)
        logs = np.log(np.maximum(squares, 0) + DEGREES_OF_FREEDOM)
        logs *= -(DEGREES_OF_FREEDOM + len(points)) / 2
        logs += self._log_peak.astype(np.float32)
        top = logs.max(axis=0)
        total = np.exp(np.maximum(logs - top, -50)).sum(axis=0)
        return np.asarray(top + np.log(total / np.linalg.det(self._scale)))


class Annealer:
    """`start` draws points that cover the posterior at FIRST_SNR, with their log density."""

    def __init__(
        self,
        target: Target,
        start: tuple[Floats, Floats],
        snr: float,
        rng: np.random.Generator,
        learn: Callable[[Weighted, float], None] | None = None,
    ) -> None:
        self._target, self._snr, self._rng = target, snr, rng
        first = min(snr, FIRST_SNR)
        inside, log_weight, *rest = target(start[0], first)
        samples = Weighted(start[0][:, inside], log_weight - start[1][inside], *rest)
        steps = int(np.ceil(np.log(snr / first) / np.log(SNR_STEP)))
        for level in (*np.geomspace(first, snr, steps + 1), snr):
            for _ in range(MOST_TRIES):
                if learn:
                    learn(samples, level)
                self._proposal = Mixture(samples, rng)
                samples = self._weighted(level)
                if effective_size(samples.log_weight) > GOOD_ENOUGH * DRAWS_PER_STAGE:
                    break
        self._proposal = Mixture(samples, rng)

    def _weighted(self, snr: float) -> Weighted:
        points = self._proposal.draw(DRAWS_PER_STAGE, self._rng)
        inside, log_weight, *rest = self._target(points, snr)
        points = points[:, inside]
        return Weighted(points, log_weight - self._proposal.log_density(points), *rest)

    def _pool(self, effective: int, most_batches: int) -> Weighted:
        batches: list[Weighted] = []
        log_weight = np.empty(0)
        while len(batches) < most_batches and effective_size(log_weight) < effective:
            batches.append(self._weighted(self._snr))
            log_weight = np.append(log_weight, batches[-1].log_weight)
        pool = Weighted(*(np.concatenate(arrays, axis=-1) for arrays in zip(*batches, strict=True)))
        return pool._replace(log_weight=log_weight - np.log(len(batches)))

    def sample(self, count: int) -> Weighted:
        """About `count` samples with nearly equal weights, out of a far larger pool."""
        for tries in range(1, MOST_TRIES + 1):
            pool = self._pool(2 * count, tries * (1 + count // 200))
            if effective_size(pool.log_weight) > count:
                break
            self._proposal = Mixture(pool, self._rng)
        weight = np.exp(pool.log_weight - pool.log_weight.max())
        typical = np.average(pool.log_likelihood, weights=weight)

        def favoured(samples: Weighted, sign: int) -> Weighted:
            depth = np.clip(typical - samples.log_likelihood - TAIL_START, 0, 10)
            return samples._replace(log_weight=samples.log_weight + sign * TAIL_FAVOUR * depth)

        return favoured(thinned(favoured(pool, 1), count, self._rng), -1)
