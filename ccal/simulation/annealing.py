"""Adaptive importance sampling: a Student-t mixture follows a posterior as its SNR is raised."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.mixtures import Mixture
from ccal.kernels.types import Floats, Integers
from ccal.kernels.weights import effective_size, thin

FIRST_SNR = 6.0
SNR_STEP = 1.8
DRAWS_PER_STAGE = 8000
GOOD_ENOUGH, MOST_TRIES = 0.05, 3  # a stage with a lower effective share is repeated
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


def thinned(samples: Weighted, count: int, rng: np.random.Generator) -> Weighted:
    kept, log_weight = thin(samples.log_weight, count, rng)
    return samples.take(kept)._replace(log_weight=log_weight)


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
                self._proposal = self._fitted(samples)
                samples = self._weighted(level)
                if effective_size(samples.log_weight) > GOOD_ENOUGH * DRAWS_PER_STAGE:
                    break
        self._proposal = self._fitted(samples)

    def _fitted(self, samples: Weighted) -> Mixture:
        if samples.log_weight.size < 10 * len(samples.points):
            raise CcalError("the fast sampler lost the posterior; try --sampler dynesty")
        return Mixture(samples.points, samples.log_weight, self._rng)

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
            self._proposal = self._fitted(pool)
        weight = np.exp(pool.log_weight - pool.log_weight.max())
        typical = np.average(pool.log_likelihood, weights=weight)

        def favoured(samples: Weighted, sign: int) -> Weighted:
            depth = np.clip(typical - samples.log_likelihood - TAIL_START, 0, 10)
            return samples._replace(log_weight=samples.log_weight + sign * TAIL_FAVOUR * depth)

        return favoured(thinned(favoured(pool, 1), count, self._rng), -1)
