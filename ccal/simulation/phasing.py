"""A polynomial stand-in for one event's waveform phase, fitted to LALSimulation as it is needed.

It only guides the proposals: every sample that is kept is weighted with the real waveform.
"""

from functools import cache

import lal
import lalsimulation
import numpy as np

from ccal.kernels.tides import chirp_mass, tilde_coefficients
from ccal.kernels.types import Floats
from ccal.simulation.overlaps import Overlaps
from ccal.simulation.signal import Complexes

FAINT = 5.0  # in squared SNR


@cache
def _quadrupole_table() -> tuple[Floats, Floats]:
    lambdas = np.geomspace(0.01, 1e6, 200)
    relation = lalsimulation.SimUniversalRelationQuadMonVSlambda2Tidal
    return lambdas, np.array([relation(value) for value in lambdas])


class Terms:
    """Functions of the mass ratio, tides and spins, in which the phase is all but linear."""

    def __init__(self, q: Floats, lambda_1: Floats, lambda_2: Floats) -> None:
        self._asymmetry = (1 - q) / (1 + q)
        e = (1 - self._asymmetry**2) ** -0.2 - 1  # post-Newtonian terms are powers of 1 + e
        self._powers = np.cumprod([np.ones_like(e), e, e, e, e, e], axis=0)
        a, b = tilde_coefficients(q)
        self._tides = self._powers[:3] * (a * lambda_1 + b * lambda_2)
        self._quadrupoles = [np.interp(one, *_quadrupole_table()) for one in (lambda_1, lambda_2)]

    def __call__(self, chi_1: Floats, chi_2: Floats) -> Floats:
        rows = [self._powers, self._tides, self._powers[:2] * (chi_1 * chi_2)]
        squares = chi_1**2, chi_2**2
        deformed = self._quadrupoles[0] * squares[0], self._quadrupoles[1] * squares[1]
        for order, (first, second) in ((3, (chi_1, chi_2)), (2, squares), (2, deformed)):
            rows.append(self._powers[:order] * (first + second))
            rows.append(self._powers[:order] * (self._asymmetry * (first - second)))
        return np.vstack(rows)


def _terms(intrinsic: Floats) -> Floats:
    return Terms(intrinsic[1] / intrinsic[0], *intrinsic[4:])(*intrinsic[2:4])


class Phasing:
    """Phases relative to the true signal's, without what time and a constant can absorb.

    The chirp mass enters as `stretch`, the fractional change of its -5/3 power.
    """

    def __init__(self, overlaps: Overlaps) -> None:
        self._overlaps = overlaps
        share = np.maximum(abs(overlaps.factors) ** 2 @ overlaps.power, 0)
        self.share = share / share.sum()  # of the squared SNR, at each frequency
        # Least squares must not follow the last frequencies, which are too faint to hold a phase.
        above = np.cumsum(self.share[::-1])[::-1] * overlaps.snr**2
        trusted = self.share * above**2 / (above**2 + min(FAINT, overlaps.snr**2 / 10) ** 2)
        self.trusted = trusted / trusted.sum()
        self.angular = 2 * np.pi * (overlaps.frequency - self.trusted @ overlaps.frequency)
        self.chirp_mass = float(chirp_mass(*overlaps.intrinsic[:2]))
        self._true_orders = self._leading_orders(overlaps.intrinsic[:, None])
        self._equations: list[tuple[Floats, Floats]] = []
        self.per_stretch = self._slope(overlaps.intrinsic * [-0.6, -0.6, 0, 0, 0, 0], 1e-7)
        self.per_spin = self._slope(np.array([0, 0, 1, 1, 0, 0]), 1e-4)

    def _slope(self, direction: Floats, step: float) -> Floats:
        intrinsic = (self._overlaps.intrinsic + step * direction)[:, None]
        phase = self.measured(intrinsic, self._overlaps.waveforms(intrinsic))
        return np.asarray(self._aligned(phase)[0] / step)

    def _leading_orders(self, intrinsic: Floats) -> Floats:
        """The inspiral to 1.5PN, and the tides: close enough to count whole turns by."""
        total = intrinsic[0] + intrinsic[1]
        shares = intrinsic[:2] / total
        eta = shares[0] * shares[1]
        spin = np.sum((113 * shares**2 + 75 * eta) * intrinsic[2:4], axis=0) / 3
        tides = -24 * np.sum((12 - 11 * shares) * shares**4 * intrinsic[4:], axis=0)
        orders = np.array([np.ones_like(eta), 3715 / 756 + 55 / 9 * eta, spin - 16 * np.pi, tides])
        powers = np.array([[-5], [-3], [-2], [5]]) / 3
        scaled = orders * -3 / (128 * eta) * (np.pi * lal.MTSUN_SI * total) ** powers
        return np.asarray(scaled.T @ self._overlaps.frequency**powers)

    def measured(self, intrinsic: Floats, waveforms: Complexes) -> Floats:
        """The real phases, shaped (sample, frequency), and continued where a waveform ends."""
        known = self._leading_orders(intrinsic) - self._true_orders
        products = (waveforms * self._overlaps.signal.conj()).T
        rest, slope = np.angle(products) - known.T, 0.0
        # Each is unwrapped about the line through the last two: large tides shift time a lot.
        for node, step in enumerate(np.diff(self._overlaps.frequency), 1):
            expected = rest[node - 1] + slope * step
            surprise = (rest[node] - expected + np.pi) % (2 * np.pi) - np.pi
            rest[node] = expected + surprise * (products[node] != 0)
            slope = (rest[node] - rest[node - 1]) / step
        return np.asarray(known + rest.T)

    def along(self, shape: Floats) -> Floats:
        """The linear functional that finds how much of `shape` a phase holds."""
        return np.asarray(self.trusted * shape / (self.trusted @ shape**2))

    def _aligned(self, phases: Floats) -> Floats:
        phases = phases - (phases @ self.trusted)[:, None]
        return np.asarray(phases - np.outer(phases @ self.along(self.angular), self.angular))

    def learn(self, intrinsic: Floats, weight: float) -> None:
        """Add these binaries to the fit. `coefficients` is then shaped (term, frequency)."""
        phases = self._aligned(self.measured(intrinsic, self._overlaps.waveforms(intrinsic)))
        stretch = (chirp_mass(*intrinsic[:2]) / self.chirp_mass) ** (-5 / 3) - 1
        phases -= np.outer(stretch, self.per_stretch)
        self._equations.append((weight * _terms(intrinsic).T, weight * phases))
        terms, phases = (np.vstack(side) for side in zip(*self._equations, strict=True))
        scale = np.linalg.norm(terms, axis=0)
        self.coefficients = np.linalg.lstsq(terms / scale, phases)[0] / scale[:, None]
