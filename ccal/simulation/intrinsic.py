"""Masses, spins and tides as a target for importance sampling, with the sky held true.

The coordinates are q, chi1 - chi2, Lambda-tilde, star 1's share of Lambda-tilde, and then the
mean spin, the chirp mass and the time. The last three are measured from their best values given
the rest, in units of their errors. That shear has a constant Jacobian and straightens the ridge.
"""

import numpy as np

from ccal.kernels.tides import component_masses, delta_coefficients, tilde_coefficients
from ccal.kernels.types import Floats, Integers
from ccal.simulation.annealing import DRAWS_PER_STAGE, FIRST_SNR, Weighted, thinned
from ccal.simulation.binaries import Binary, Bounds
from ccal.simulation.overlaps import Overlaps
from ccal.simulation.phasing import Phasing, Terms
from ccal.simulation.signal import Complexes

FIRST_WAVEFORMS, WAVEFORMS_PER_STAGE = 100, 30
SPIN_STEP = 0.1


def _within(values: Floats, bounds: tuple[float, float]) -> np.ndarray:
    return (values >= bounds[0]) & (values <= bounds[1])


def _lambdas(q: Floats, tilde: Floats, share: Floats) -> tuple[Floats, Floats]:
    a, b = tilde_coefficients(q)
    return tilde * share / a, tilde * (1 - share) / b


class IntrinsicTarget:
    """Its values are the arguments of `Waveform`, and then the time in seconds."""

    def __init__(
        self, binary: Binary, bounds: Bounds, overlaps: Overlaps, rng: np.random.Generator
    ) -> None:
        self._binary, self._bounds, self._rng = binary, bounds, rng
        self._phasing = phasing = Phasing(overlaps)
        stretch = phasing.per_stretch
        spin = phasing.per_spin - phasing.per_spin @ phasing.along(stretch) * stretch
        self._finds_spin, self._finds_stretch = phasing.along(spin), phasing.along(stretch)
        shapes = np.array([spin, stretch, phasing.angular])
        self._errors = (shapes**2 @ phasing.trusted)[:, None] ** -0.5  # at an SNR of 1
        q, _, tilde, share = self._spread(FIRST_WAVEFORMS)
        spins = rng.uniform(*bounds.chi, (2, q.size))
        masses = component_masses(binary.chirp_mass, q)
        phasing.learn(np.array([*masses, *spins, *_lambdas(q, tilde, share)]), 1)

    def _spread(self, count: int) -> Floats:
        """The first four coordinates, over what a quiet event allows of them."""
        bounds, uniform = self._bounds, self._rng.uniform
        lowest = max(bounds.mass_ratio[0], 0.25 * self._binary.mass_ratio)
        return np.array(
            [
                uniform(lowest, 1, count),
                uniform(*bounds.chi, count) * 2,
                uniform(0, 1, count) ** 2 * bounds.lambda_tilde[1],
                uniform(0, 1, count),
            ]
        )

    def start(self) -> tuple[Floats, Floats]:
        spread = self._spread(2 * DRAWS_PER_STAGE)
        normal = self._rng.standard_normal((3, spread.shape[1]))
        log_density = -np.sum(normal**2, axis=0) / 2 - np.log(spread[2]) / 2
        return np.vstack([spread, 1.5 * normal]), log_density

    def learn(self, samples: Weighted, snr: float) -> None:
        """Refine the phase where the samples lie, the more so the louder the event."""
        chosen = thinned(samples, WAVEFORMS_PER_STAGE, self._rng)
        self._phasing.learn(chosen.values[:6], snr / FIRST_SNR * 3)

    def _best_spin(self, terms: Terms, difference: Floats) -> Floats:
        """The root of the misfit along the spin's direction, which is quadratic in the spin."""
        finds = self._phasing.coefficients @ self._finds_spin
        low, middle, high = (
            finds @ terms(spin + difference / 2, spin - difference / 2)
            for spin in (-SPIN_STEP, 0, SPIN_STEP)
        )
        slope, bend = (high - low) / (2 * SPIN_STEP), (high + low - 2 * middle) / SPIN_STEP**2
        root = np.sqrt(np.maximum(slope**2 - 2 * bend * middle, 0))
        return np.asarray(-2 * middle / np.maximum(slope + root, 0.1))

    def __call__(self, points: Floats, snr: float) -> tuple[Integers, Floats, Floats, Floats]:
        bounds, phasing = self._bounds, self._phasing
        inside = np.flatnonzero(
            _within(points[0], bounds.mass_ratio)
            & _within(points[1] / 2, bounds.chi)
            & _within(points[2], bounds.lambda_tilde)
            & _within(points[3], (0, 1))
        )
        q, difference, tilde, share = points[:4, inside]
        spin, stretch, time = points[4:, inside] * self._errors / snr
        lambdas = _lambdas(q, tilde, share)
        terms = Terms(q, *lambdas)
        spin += self._best_spin(terms, difference)
        spins = spin + difference / 2, spin - difference / 2
        rows = terms(*spins)
        stretch -= phasing.coefficients @ self._finds_stretch @ rows
        chirp = phasing.chirp_mass * np.maximum(1 + stretch, 0.5) ** -0.6
        values = np.array([*component_masses(chirp, q), *spins, *lambdas, time])
        (a, b), (c, d) = tilde_coefficients(q), delta_coefficients(q)
        allowed = (
            _within(chirp, bounds.chirp_mass)
            & _within(values[:2], bounds.mass).all(axis=0)
            & _within(values[2:4], bounds.chi).all(axis=0)
            & _within(c * lambdas[0] + d * lambdas[1], bounds.delta_lambda_tilde)
        )
        # Flat in m1, m2, Lambda-tilde and delta-Lambda-tilde, as a density in the coordinates.
        prior = values[0] ** 2 * chirp ** (5 / 3) * tilde * abs(c / a - d / b)
        shapes = np.vstack([phasing.coefficients, phasing.per_stretch, -phasing.angular])
        phases = np.vstack([rows, stretch, time])[:, allowed].T @ shapes
        log_likelihood = snr**2 / 2 * self._squared_match_less_one(phases)
        log_weight = np.log(prior[allowed]) + log_likelihood
        return inside[allowed], log_weight, log_likelihood, values[:, allowed]

    def _squared_match_less_one(self, phases: Floats) -> Floats:
        """Written so that single precision, which is ten times quicker, loses nothing."""
        single, share = phases.astype(np.float32), self._phasing.share.astype(np.float32)
        across = np.sin(single) @ share
        single *= 0.5
        short = 2 * np.square(np.sin(single, out=single), out=single) @ share
        return np.asarray(across**2 + short * (short - 2), float)

    def lateness(self, values: Floats, waveforms: Complexes) -> Floats:
        """The time by which to delay each real waveform, whose own origin of time wanders."""
        phasing = self._phasing
        own = phasing.measured(values[:6], waveforms) @ phasing.along(phasing.angular)
        return np.asarray(own + values[6])
