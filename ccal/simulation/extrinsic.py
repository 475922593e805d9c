"""Sky, orientation and distance as a target for importance sampling, with the masses held true.

Only the sky is adapted, about the baseline that times the signal best. At each point on it the
likelihood is Gaussian in the two circular polarisations, so the rest is drawn directly.
"""

import numpy as np
from scipy.special import i0e, ndtr, ndtri

from ccal.kernels.types import Floats, Integers
from ccal.simulation.annealing import DRAWS_PER_STAGE
from ccal.simulation.binaries import Bounds
from ccal.simulation.distances import distance_prior
from ccal.simulation.overlaps import Overlaps
from ccal.simulation.signal import Complexes, response

BLIND_SHARE = 0.3  # of orientations are drawn without the data, and mostly face on
WIDENING = 1.2
_LATENESS = 1e-6 * np.sinh(np.linspace(-11.5, 11.5, 601))  # seconds, to the Earth's diameter


class ExtrinsicTarget:
    """Its values are the direction's three components, psi, cos(theta_jn) and the distance."""

    def __init__(self, bounds: Bounds, overlaps: Overlaps, rng: np.random.Generator) -> None:
        self._overlaps, self._rng = overlaps, rng
        self._distances, self._distance_density = distance_prior(bounds.luminosity_distance)
        frequency, power = overlaps.frequency, overlaps.power
        self._sensitivity = power.sum(axis=1)  # squared SNR, face on and overhead at 1 Mpc
        turns = np.exp(2j * np.pi * np.outer(frequency, _LATENESS))
        self._filtered = overlaps.factors[:, None] * (power @ turns)
        mean = power @ frequency / self._sensitivity
        timing = abs(overlaps.factors) ** 2 * (power @ frequency**2 - self._sensitivity * mean**2)
        self._timing = timing / timing.sum()
        self._axes = self._baseline_axes()

    def _baseline_axes(self) -> Floats:
        """Columns: towards the true azimuth, across it, and along the best baseline."""
        positions, timing = self._overlaps.antennas.positions, self._timing + 1e-12
        baselines = (positions[:, None] - positions).reshape(-1, 3)
        worth = np.sum(baselines**2, axis=1) / (1 / timing[:, None] + 1 / timing).ravel()
        pole = baselines[worth.argmax()] if worth.max() > 0 else positions[0]
        across = np.cross(pole, self._overlaps.direction + 1e-9)
        axes = np.array([np.cross(across, pole), across, pole]).T
        return np.asarray(axes / np.linalg.norm(axes, axis=0))

    def start(self) -> tuple[Floats, Floats]:
        points = self._rng.uniform(-1, 1, (2, 2 * DRAWS_PER_STAGE))
        return points, np.zeros(points.shape[1])

    def lateness(self, direction: Floats) -> Floats:
        """After the true arrival at each detector, with the best-timed mean held true."""
        antennas = self._overlaps.antennas
        late = antennas.delays(direction - self._overlaps.direction[:, None])
        return np.asarray(late - self._timing @ late)

    def factors(self, values: Floats) -> Complexes:
        patterns = self._overlaps.antennas.patterns(values[:3])
        return np.asarray(response(patterns, values[3], values[4]) / values[5])

    def _filter_outputs(self, direction: Floats) -> Complexes:
        late = self.lateness(direction)
        place = np.arcsinh(late * 1e6) * (300 / 11.5) + 300
        node = np.clip(place.astype(int), 0, _LATENESS.size - 2)
        fraction = (late - _LATENESS[node]) / np.diff(_LATENESS)[node]
        below, above = (np.take_along_axis(self._filtered, node + i, axis=1) for i in (0, 1))
        return np.asarray(below + fraction * (above - below))

    def _orientations(
        self, patterns: Complexes, outputs: Complexes, sensitivity: Floats, snr: float
    ) -> tuple[Floats, Floats, Floats]:
        """Draw psi and cos(theta_jn), and return them with their density over the prior's."""
        rng, count = self._rng, patterns.shape[1]
        total, cross = sensitivity @ abs(patterns) ** 2, sensitivity @ patterns.conj() ** 2
        turn, signs = cross / abs(cross), np.array([[1], [-1]])
        # The two orthogonal polarisations that the network sees best and worst.
        strength = np.sqrt(total * (1 + 1 / snr**2) + signs * abs(cross)) / WIDENING

        def whitened(left: Complexes, right: Complexes) -> Complexes:
            return np.asarray((left + signs * turn * right) / np.sqrt(2))

        best = whitened(np.sum(patterns.conj() * outputs, 0), np.sum(patterns * outputs, 0))
        best /= strength * WIDENING**2
        strong, weak = (best + rng.standard_normal((2, 2 * count)).view(complex)) / strength
        ratio = (strong + weak) / ((strong - weak) * turn.conj())  # left over right
        cosine, psi = 2 / (1 + np.sqrt(abs(ratio))) - 1, -np.angle(ratio) / 4
        blind = np.flatnonzero(rng.random(count) < BLIND_SHARE)
        tilt, turned = rng.uniform(-1, 1, (2, blind.size))
        cosine[blind], psi[blind] = np.sign(tilt) * (1 - tilt**2), turned * np.pi / 4

        drawn = whitened((1 - cosine) ** 2 / 4, (1 + cosine) ** 2 / 4 * np.exp(4j * psi)) * strength
        length = np.sum(abs(drawn) ** 2, axis=0)
        aligned = abs(np.sum(drawn.conj() * best, axis=0)) ** 2 / length
        projected = (1 + aligned / 2) * np.exp((aligned - np.sum(abs(best) ** 2, axis=0)) / 2)
        jacobian = (strength.prod(axis=0) / (4 * length)) ** 2 * (1 - cosine**2) ** 3
        blindly = 0.5 / np.sqrt(1 - abs(cosine) + 1e-16)
        return psi, cosine, BLIND_SHARE * blindly + (1 - BLIND_SHARE) * projected * jacobian

    def __call__(self, points: Floats, snr: float) -> tuple[Integers, Floats, Floats, Floats]:
        inside = np.flatnonzero((abs(points) < 1).all(axis=0))
        height, azimuth = points[0, inside], np.pi * points[1, inside]
        radius = np.sqrt(1 - height**2)
        direction = self._axes @ [radius * np.cos(azimuth), radius * np.sin(azimuth), height]
        quieting = (snr / self._overlaps.snr) ** 2
        sensitivity, outputs = (
            self._sensitivity * quieting,
            self._filter_outputs(direction) * quieting,
        )
        patterns = self._overlaps.antennas.patterns(direction)
        psi, cosine, oversampling = self._orientations(patterns, outputs, sensitivity, snr)
        factors = response(patterns, psi, cosine)
        reach = np.sqrt(sensitivity @ abs(factors) ** 2)  # the optimal SNR times the distance
        matched = abs(np.sum(factors.conj() * outputs, axis=0)) / reach
        # The optimal SNR is normal about the matched one, within the prior on distance.
        low, high = ndtr(reach / self._distances[[-1, 0], None] - matched)
        kept = np.flatnonzero(high - low > 1e-12)
        reach, matched, low, span = reach[kept], matched[kept], low[kept], (high - low)[kept]
        optimal = matched + ndtri(low + span * self._rng.random(kept.size))
        distance = np.clip(reach / optimal, *self._distances[[0, -1]])
        optimal = reach / distance
        peak = np.log(i0e(matched * optimal)) + (matched**2 - snr**2) / 2
        prior = np.interp(distance, self._distances, self._distance_density) * distance**2 / reach
        values = np.vstack([direction[:, kept], psi[kept], cosine[kept], distance])
        log_weight = peak + np.log(prior * span / oversampling[kept])
        return inside[kept], log_weight, peak - (optimal - matched) ** 2 / 2, values
