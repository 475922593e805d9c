"""The waveform of a binary, and how each detector responds to it."""

from typing import Any, TypeAlias

import lal
import lalsimulation
import numpy as np
from numpy.typing import NDArray

from ccal.kernels.types import Floats
from ccal.simulation.binaries import APPROXIMANT, REFERENCE_FREQUENCY
from ccal.simulation.detectors import Network

Complexes: TypeAlias = NDArray[np.complexfloating[Any, Any]]
INTRINSIC = ("mass_1", "mass_2", "chi_1", "chi_2", "lambda_1", "lambda_2")


class Waveform:
    """LALSimulation's plus polarisation at given frequencies, face on at 1 Mpc.

    With aligned spins this fixes the rest: both polarisations are multiples of it.
    """

    def __init__(self, frequency: Floats) -> None:
        self._frequency = lal.CreateREAL8Vector(frequency.size)
        self._frequency.data = frequency
        self._approximant = lalsimulation.GetApproximantFromString(APPROXIMANT)

    def __call__(
        self,
        mass_1: float,
        mass_2: float,
        chi_1: float,
        chi_2: float,
        lambda_1: float,
        lambda_2: float,
    ) -> Complexes:
        """Masses are in the detector frame."""
        tides = lal.CreateDict()  # never reused: LAL writes the quadrupole moments into it
        lalsimulation.SimInspiralWaveformParamsInsertTidalLambda1(tides, lambda_1)
        lalsimulation.SimInspiralWaveformParamsInsertTidalLambda2(tides, lambda_2)
        plus, _ = lalsimulation.SimInspiralChooseFDWaveformSequence(
            *(0.0, mass_1 * lal.MSUN_SI, mass_2 * lal.MSUN_SI, 0.0, 0.0, chi_1, 0.0, 0.0, chi_2),
            *(REFERENCE_FREQUENCY, 1e6 * lal.PC_SI, 0.0, tides, self._approximant, self._frequency),
        )
        return np.asarray(plus.data.data)


class Antennas:
    """A network's response to the sky, with the Earth held as it is at one moment."""

    def __init__(self, network: Network, gps_time: float) -> None:
        positions, tensors = zip(*(d.site.geometry() for d in network.detectors), strict=True)
        self.positions = np.array(positions)  # light seconds
        self._tensors = np.reshape(tensors, (-1, 9))
        self.sidereal_time = float(lal.GreenwichMeanSiderealTime(gps_time))

    def direction(self, ra: Any, dec: Any) -> Floats:
        """Earth-fixed unit vectors towards the source, along the first axis."""
        longitude = ra - self.sidereal_time
        return np.array(
            [np.cos(dec) * np.cos(longitude), np.cos(dec) * np.sin(longitude), np.sin(dec)]
        )

    def delays(self, direction: Floats) -> Floats:
        """Arrival at each detector, in seconds after that at the Earth's centre."""
        return np.asarray(-self.positions @ direction)

    def patterns(self, direction: Floats) -> Complexes:
        """F+ + i Fx of each detector, at a polarisation angle of zero."""
        x, y, z = direction
        across = np.hypot(x, y)
        # West, plus i times north.
        axis = np.array([y - 1j * z * x, -x - 1j * z * y, 1j * across**2]) / across
        return np.asarray(self._tensors @ (axis[:, None] * axis).reshape(9, *axis.shape[1:]))


def response(patterns: Complexes, psi: Any, cos_theta_jn: Any) -> Complexes:
    """What multiplies the face-on waveform in each detector."""
    turned = patterns * np.exp(-2j * psi)
    return np.asarray(turned.real * (1 + cos_theta_jn**2) / 2 - 1j * turned.imag * cos_theta_jn)
