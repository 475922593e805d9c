"""The zero-noise posterior in about a second.

Intrinsic and extrinsic parameters are proposed apart, from cheap approximations, and paired.
Each pair is then weighted by the joint likelihood with the real waveform, so that the
approximations cost only efficiency, which the effective sample size measures.
"""

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.types import Floats
from ccal.kernels.weights import effective_size
from ccal.models.cosmology import DEFAULT_COSMOLOGY, redshift_at
from ccal.simulation.annealing import Annealer
from ccal.simulation.binaries import Binary, bounds_for
from ccal.simulation.detectors import Network
from ccal.simulation.extrinsic import ExtrinsicTarget
from ccal.simulation.intrinsic import IntrinsicTarget
from ccal.simulation.overlaps import Overlaps
from ccal.simulation.signal import INTRINSIC

EFFECTIVE_SAMPLES = 2000
# Proposals are for a lower squared SNR, whose wider tails cover what links the two halves.
QUIETING, QUIETER_BY = 0.95, 15.0
MOST_ROUNDS, MOST_EFFORT = 40, 40


class _Proposals:
    def __init__(self, binary: Binary, network: Network, rng: np.random.Generator) -> None:
        self._overlaps = overlaps = Overlaps(binary, network)
        self._binary, self._rng, bounds = binary, rng, bounds_for(binary)
        snr = np.sqrt(max(QUIETING * overlaps.snr**2 - QUIETER_BY, overlaps.snr**2 / 2))
        self._inner = inner = IntrinsicTarget(binary, bounds, overlaps, rng)
        self._outer = outer = ExtrinsicTarget(bounds, overlaps, rng)
        self._annealers = (
            Annealer(inner, inner.start(), snr, rng, inner.learn),
            Annealer(outer, outer.start(), snr, rng),
        )

    def sample(self, count: int) -> dict[str, Floats]:
        """Weights are on one scale from call to call."""
        halves = [annealer.sample(count) for annealer in self._annealers]
        sizes = [half.log_weight.size for half in halves]
        inner, outer = (half.take(np.arange(min(sizes))) for half in halves)
        overlaps, antennas = self._overlaps, self._overlaps.antennas
        waveforms = overlaps.waveforms(inner.values[:6])
        direction, (psi, cosine, distance) = outer.values[:3], outer.values[3:]
        lateness = self._outer.lateness(direction) + self._inner.lateness(inner.values, waveforms)
        log_likelihood = overlaps.log_likelihood(
            waveforms, self._outer.factors(outer.values), lateness
        )
        proposed = sum(half.log_weight - half.log_likelihood for half in (inner, outer))
        delay = antennas.delays(direction - overlaps.direction[:, None])[0]
        return dict(zip(INTRINSIC, inner.values, strict=False)) | {
            "luminosity_distance": distance,
            "ra": (np.arctan2(direction[1], direction[0]) + antennas.sidereal_time) % (2 * np.pi),
            "dec": np.arcsin(direction[2]),
            "theta_jn": np.arccos(cosine),
            "psi": psi % (np.pi / 2) + self._rng.integers(2, size=psi.size) * np.pi / 2,
            "geocent_time": self._binary.geocent_time + (lateness[0] - delay),
            "log_likelihood": log_likelihood,
            "log_weight": log_likelihood + proposed + np.log(sizes).sum(),
        }


def sample_posterior(
    binary: Binary, network: Network, rng: np.random.Generator, effective: int = EFFECTIVE_SAMPLES
) -> dict[str, Floats]:
    """Distinct weighted samples under bilby's names, worth at least `effective` equal ones."""
    proposals = _Proposals(binary, network, rng)
    rounds: list[dict[str, Floats]] = []
    count, drawn, reached = int(effective * 1.15), 0, 0.0
    while reached < effective:
        if drawn > MOST_EFFORT * effective or len(rounds) == MOST_ROUNDS:
            raise CcalError(
                f"the fast sampler reached {reached:.0f} of {effective} effective samples; "
                "try another seed, or --sampler dynesty"
            )
        rounds.append(proposals.sample(count))
        log_weight = np.concatenate([own["log_weight"] for own in rounds])
        drawn, reached = log_weight.size, effective_size(log_weight)
        count = int(
            np.clip((effective / reached - 1) * 1.1 * drawn, 0.1 * effective, 2 * effective)
        )
    samples = {name: np.concatenate([own[name] for own in rounds]) for name in rounds[0]}
    weight = np.exp(samples.pop("log_weight") - log_weight.max())
    redshift = redshift_at(samples["luminosity_distance"], DEFAULT_COSMOLOGY)
    return samples | {"redshift": redshift, "weight": weight / weight.mean()}
