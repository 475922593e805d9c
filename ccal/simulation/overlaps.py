"""The zero-noise likelihood, as a smooth integral over 136 frequencies."""

from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre
from scipy.special import i0e

from ccal.kernels.types import Floats
from ccal.simulation.binaries import Binary
from ccal.simulation.detectors import Network
from ccal.simulation.signal import Antennas, Complexes, Waveform, response

PANELS, NODES_PER_PANEL, FINE_PER_PANEL = 17, 8, 4096
KNEE = 1000.0  # Hz; panels are even in ln f below it and in f above it


@lru_cache(maxsize=8)
def quadrature(network: Network) -> tuple[Floats, Floats]:
    """Frequencies, and weights (detector, frequency) that turn a sum into an inner product.

    Within a panel, f^(7/3) times a product of waveforms is taken as a polynomial. The noise
    curve is integrated finely against that, so its lines and edges need no nodes.
    """
    grid = np.geomspace(network.minimum_frequency, network.maximum_frequency, 2000)
    stretched = np.log(grid) + grid / KNEE
    edges = np.interp(np.linspace(stretched[0], stretched[-1], PANELS + 1), stretched, grid)
    middle, half = (edges[1:, None] + edges[:-1, None]) / 2, np.diff(edges)[:, None] / 2
    nodes = legendre.leggauss(NODES_PER_PANEL)[0]
    fine = (np.arange(FINE_PER_PANEL) + 0.5) * (2 / FINE_PER_PANEL) - 1
    at_nodes, at_fine = (legendre.legvander(x, NODES_PER_PANEL - 1) for x in (nodes, fine))
    lagrange = at_fine @ np.linalg.inv(at_nodes)
    frequency, dense = (middle + half * nodes).ravel(), middle + half * fine
    measure = 4 * dense ** (-7 / 3) * half * (2 / FINE_PER_PANEL)
    weights = [(measure / d.power(dense) @ lagrange).ravel() for d in network.detectors]
    return frequency, np.array(weights) * frequency ** (7 / 3)


class Overlaps:
    """One binary's signal in one network, and its overlap with any other."""

    def __init__(self, binary: Binary, network: Network) -> None:
        self.frequency, self.weights = quadrature(network)
        self.antennas = Antennas(network, binary.geocent_time)
        self.waveform = Waveform(self.frequency)
        masses = np.array(binary[:2]) * (1 + binary.redshift)
        self.intrinsic = np.array([*masses, binary.chi_1, binary.chi_2, *binary[2:4]])
        self.signal = self.waveform(*self.intrinsic)
        self.direction = self.antennas.direction(binary.ra, binary.dec)
        patterns = self.antennas.patterns(self.direction)
        self.factors = response(patterns, binary.psi, np.cos(binary.theta_jn))
        self.factors /= binary.luminosity_distance
        self.power = self.weights * abs(self.signal) ** 2  # SNR^2, for a factor of 1
        self.snrs = abs(self.factors) * np.sqrt(self.power.sum(axis=1))
        self.snr = float(np.linalg.norm(self.snrs))

    def waveforms(self, intrinsic: Floats) -> Complexes:
        """`intrinsic` has the arguments of `Waveform` in rows; the result has samples in rows."""
        return np.array([self.waveform(*sample) for sample in intrinsic.T.tolist()])

    def log_likelihood(self, waveforms: Complexes, factors: Complexes, lateness: Floats) -> Floats:
        """-<d - h|d - h>/2, marginalised over phase.

        `factors` (response over distance) and `lateness` (seconds after the true arrival) are
        shaped (detector, sample).
        """
        products = waveforms.conj() * self.signal
        overlap = np.zeros(len(waveforms), complex)
        for weights, truth, factor, late in zip(
            self.weights, self.factors, factors, lateness, strict=True
        ):
            shifted = products * np.exp(np.outer(2j * np.pi * late, self.frequency))
            overlap += truth * factor.conj() * (shifted @ weights)
        power = np.sum(abs(factors) ** 2 * (self.weights @ (abs(waveforms) ** 2).T), axis=0)
        return np.asarray(np.log(i0e(abs(overlap))) + abs(overlap) - (power + self.snr**2) / 2)
