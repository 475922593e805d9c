"""bilby's relative-binning likelihood, made safe near the merger and quick to call."""

from typing import Any

import numpy as np
from bilby.core.prior import DeltaFunction, Uniform
from bilby.gw.likelihood import (
    GravitationalWaveTransient,
    RelativeBinningGravitationalWaveTransient,
)
from bilby.gw.utils import ln_i0

from ccal.errors import CcalError
from ccal.simulation.bilby_model import (
    as_sampled,
    true_parameters,
    waveform_generator,
    with_constrained,
)
from ccal.simulation.binaries import Binary
from ccal.simulation.detectors import Network
from ccal.simulation.fast import sample_posterior
from ccal.simulation.signal import INTRINSIC, Antennas, Waveform, response

EPSILONS = (0.1, 0.05, 0.025, 0.0125)  # radians of phase in a bin, tried in turn
TOLERANCE, CHECKED_POINTS = 0.05, 12  # in ln L
TIME_WINDOW = 0.1  # seconds either side of the true arrival at the loudest detector
FAINTEST = 0.2  # of the inspiral's f^(-7/6): where the fiducial waveform stops fading


def _phase_prior() -> dict[str, Any]:
    return {"phase": Uniform(0, 2 * np.pi, "phase", boundary="periodic")}


class BinnedLikelihood(RelativeBinningGravitationalWaveTransient):  # type: ignore[misc]
    """bilby's bins and summary data, evaluated for all detectors at once.

    It is marginalised over phase, and takes the time of arrival at the loudest detector.
    """

    def __init__(
        self, binary: Binary, network: Network, interferometers: Any, epsilon: float
    ) -> None:
        self._antennas = Antennas(network, binary.geocent_time)
        self._names = [one.name for one in interferometers]
        self._loudest = max(interferometers, key=lambda one: one.meta_data["optimal_SNR"])
        self._time = f"{self._loudest.name}_time"
        super().__init__(
            interferometers,
            waveform_generator(network, interferometers.duration, binned=True),
            fiducial_parameters=self.timed(true_parameters(binary)),
            priors=_phase_prior(),
            phase_marginalization=True,
            epsilon=epsilon,
        )
        # bilby's own argument takes only the detectors that it ships.
        self.time_reference, self.reference_ifo = self._loudest.name, self._loudest

    def own_priors(self) -> dict[str, Any]:
        """Those that sampling needs, in place of the phase's and the geocentric time's."""
        time = self.fiducial_parameters[self._time]
        return {
            "phase": DeltaFunction(0.0),
            self._time: Uniform(time - TIME_WINDOW, time + TIME_WINDOW),
        }

    def set_fiducial_waveforms(self, parameters: dict[str, float]) -> None:
        """Carry the fiducial waveform on past its taper, where ratios to it would explode."""
        super().set_fiducial_waveforms(parameters)
        frequency = self.waveform_generator.frequency_array
        level = abs(self.fiducial_polarizations["plus"]) * frequency ** (7 / 6)
        fading = np.flatnonzero(level > FAINTEST * level[frequency < 200].max())[-1]
        for waveform in self.per_detector_fiducial_waveforms.values():
            last = np.flatnonzero(waveform)[-1]
            phase = np.angle(waveform)
            step = phase[last] - phase[last - 1]
            phase[last:] = phase[last] + step * np.arange(phase.size - last)
            start = min(fading, last)
            waveform[start:] = abs(waveform[start]) * np.exp(1j * phase[start:])
        self.maximum_frequency = self.interferometers[0].maximum_frequency

    def compute_summary_data(self) -> None:
        super().compute_summary_data()
        self._waveform = Waveform(self.bin_freqs)
        self._fiducial = np.array(
            [self.per_detector_fiducial_waveform_points[n] for n in self._names]
        )
        self._summary = np.stack([self.summary_data[name] for name in self._names], axis=1)

    def timed(self, point: dict[str, float]) -> dict[str, float]:
        """With the arrival time that this likelihood samples."""
        time = point["geocent_time"]
        delay = self._loudest.time_delay_from_geocenter(point["ra"], point["dec"], time)
        return point | {self._time: time + delay}

    def log_likelihood_ratio(self, parameters: Any = None) -> float:
        at = with_constrained(parameters)
        direction = self._antennas.direction(at["ra"], at["dec"])
        factor = response(self._antennas.patterns(direction), at["psi"], np.cos(at["theta_jn"]))
        arrival = self._antennas.delays(direction)
        arrival -= arrival[self._names.index(self._loudest.name)]
        arrival += at[self._time] - self.interferometers.start_time
        ratio = np.exp(np.outer(-2j * np.pi * arrival, self.bin_freqs)) / self._fiducial
        ratio *= np.outer(
            factor / at["luminosity_distance"], self._waveform(*(at[name] for name in INTRINSIC))
        )
        level, slope = (ratio[:, 1:] + ratio[:, :-1]) / 2, np.diff(ratio) / self.bin_widths
        a0, a1, b0, b1 = self._summary
        overlap = np.vdot(level, a0) + np.vdot(slope, a1)
        power = np.vdot(level, b0 * level + 2 * b1 * slope).real
        return float(ln_i0(abs(overlap)) - power / 2)


def full_likelihood(network: Network, interferometers: Any) -> Any:
    """bilby's likelihood at every frequency, marginalised over phase."""
    return GravitationalWaveTransient(
        interferometers,
        waveform_generator(network, interferometers.duration),
        priors=_phase_prior(),
        phase_marginalization=True,
    )


def checked_likelihood(
    binary: Binary, network: Network, interferometers: Any
) -> tuple[BinnedLikelihood, float]:
    """The coarsest bins that match the full likelihood over the posterior, and by how much."""
    points = as_sampled(sample_posterior(binary, network, np.random.default_rng(0), 100))
    points = points[:CHECKED_POINTS]
    full = full_likelihood(network, interferometers)
    expected = np.array([full.log_likelihood_ratio(point) for point in points])
    for epsilon in EPSILONS:
        binned = BinnedLikelihood(binary, network, interferometers, epsilon)
        found = [binned.log_likelihood_ratio(binned.timed(point)) for point in points]
        if (error := float(np.ptp(found - expected)) / 2) < TOLERANCE:
            return binned, error
    raise CcalError(f"even the finest bins miss the full ln L by {error:.2f}")
