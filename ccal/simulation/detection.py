"""The chance that a network detects a binary of given masses, from simulated detections."""

import numpy as np

from ccal.kernels.types import Floats
from ccal.models.cosmology import DEFAULT_COSMOLOGY, redshift_at
from ccal.simulation.binaries import MERGER_TIME, PAPER_BOUNDS
from ccal.simulation.detectors import Network
from ccal.simulation.distances import distance_prior
from ccal.simulation.overlaps import quadrature
from ccal.simulation.population import draw_circumstances
from ccal.simulation.signal import Antennas, Waveform, response

MASSES = np.geomspace(0.5, 4, 16)
ORIENTATIONS, DISTANCES = 4000, 100


def detection_chances(network: Network, threshold: float, farthest: float) -> Floats:
    """For each pair of MASSES in the source frame, without spins or tides.

    The same skies and orientations serve every pair, so that their noise cancels in ratios.
    """
    from scipy.interpolate import RegularGridInterpolator  # a slow import, seldom needed

    drawn = draw_circumstances(ORIENTATIONS, 0)
    antennas = Antennas(network, MERGER_TIME)
    patterns = antennas.patterns(antennas.direction(drawn["ra"], drawn["dec"]))
    gains = abs(response(patterns, drawn["psi"], np.cos(drawn["theta_jn"]))) ** 2
    distance, density = distance_prior(
        (min(PAPER_BOUNDS.luminosity_distance[0], farthest / 10), farthest)
    )
    step = distance.size // DISTANCES
    distance, weight = distance[step // 2 :: step], (density * distance)[step // 2 :: step]
    stretch = 1 + redshift_at(distance, DEFAULT_COSMOLOGY)

    frequency, weights = quadrature(network)
    waveform, grid = (
        Waveform(frequency),
        np.geomspace(MASSES[0], MASSES[-1] * stretch[-1] * 1.01, 20),
    )
    power = [
        [weights @ abs(waveform(max(a, b), min(a, b), 0, 0, 0, 0)) ** 2 for b in grid] for a in grid
    ]
    log_power = RegularGridInterpolator((np.log(grid),) * 2, np.log(np.maximum(power, 1e-300)))
    chances = np.empty((MASSES.size,) * 2)
    for i, j in zip(*np.tril_indices(MASSES.size), strict=True):
        squared = np.exp(log_power(np.log(np.outer(stretch, MASSES[[i, j]])))) @ gains
        seen = np.mean(squared > (threshold * distance[:, None]) ** 2, axis=1)
        chances[i, j] = chances[j, i] = np.average(seen, weights=weight)
    return chances
