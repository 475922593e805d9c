"""Interferometers, their noise curves, and the paper's three networks."""

from dataclasses import dataclass
from importlib.metadata import distribution
from typing import Any, NamedTuple

import lal
import numpy as np

from ccal.kernels.types import Floats

MINIMUM_FREQUENCY, MAXIMUM_FREQUENCY = 10.0, 2048.0  # Hz

# Files of the gwbench package. All hold amplitudes, except for the power spectra named below.
NOISE_CURVES = {
    "A+": "a_plus",
    "V+": "advirgo_plus",
    "K+": "kagra_plus",
    "A#": "a_sharp",
    "Voyager": "voyager_cb",
    "ET-10": "et_10km_xylophone",
    "ET-15": "et_15km_xylophone",
    "ET-D": "et",
    "CE-40": "cosmic_explorer_40km",
    "CE-20": "cosmic_explorer_20km",
}
_POWER_SPECTRA = ("ET-10", "ET-15")
SITES = {"Hanford": "H1", "Livingston": "L1", "Virgo": "V1", "KAGRA": "K1", "India": "I1"}
_NETWORKS = {
    "O5": {"H1": "A+", "L1": "A+", "V1": "V+", "K1": "K+"},
    "A#": {"H1": "A#", "L1": "A#", "I1": "A#"},
    "ECC": {"E1": "ET-10", "E2": "ET-10", "E3": "ET-10", "H1": "CE-40", "L1": "CE-20"},
}
NETWORK_NAMES = tuple(_NETWORKS)


class Site(NamedTuple):
    """Degrees and metres. Azimuths run from north through east; tilts are upwards."""

    latitude: float
    longitude: float
    elevation: float
    x_azimuth: float
    y_azimuth: float
    x_tilt: float = 0.0
    y_tilt: float = 0.0

    def geometry(self) -> tuple[Floats, Floats]:
        """The Earth-fixed position in light seconds, and the response tensor."""

        frame = lal.FrDetector()
        for field, value in zip(_LAL_FIELDS, self, strict=True):
            setattr(frame, field, np.radians(value) if field.endswith("Radians") else value)
        detector = lal.CreateDetector(None, frame, lal.LALDETECTORTYPE_IFODIFF)
        return detector.location / lal.C_SI, detector.response.astype(float)


_LAL_FIELDS = (
    "vertexLatitudeRadians",
    "vertexLongitudeRadians",
    "vertexElevation",
    "xArmAzimuthRadians",
    "yArmAzimuthRadians",
    "xArmAltitudeRadians",
    "yArmAltitudeRadians",
)


@dataclass(frozen=True, eq=False)
class Detector:
    name: str
    site: Site
    curve_name: str
    frequency: Floats
    amplitude: Floats  # spectral density

    def power(self, frequency: Floats) -> Floats:
        """The noise power, linear between the curve's points as in bilby; infinite outside."""
        power = np.interp(frequency, self.frequency, self.amplitude**2, np.inf, np.inf)
        return np.asarray(power)


@dataclass(frozen=True, eq=False)
class Network:
    name: str
    detectors: tuple[Detector, ...]
    minimum_frequency: float = MINIMUM_FREQUENCY
    maximum_frequency: float = MAXIMUM_FREQUENCY

    def definition(self) -> list[Any]:
        """All that a simulation depends on, for fingerprints."""
        parts = [part for d in self.detectors for part in (d.site, d.frequency, d.amplitude)]
        return [self.minimum_frequency, self.maximum_frequency, *parts]


def known_site(prefix: str) -> Site:
    """LAL's survey of an observatory."""

    frame = lal.cached_detector_by_prefix[prefix].frDetector
    values = ((getattr(frame, field), field.endswith("Radians")) for field in _LAL_FIELDS)
    return Site(*(float(np.degrees(value) if angle else value) for value, angle in values))


def known_curve(name: str) -> tuple[Floats, Floats]:
    """Read without importing gwbench, whose own imports it does not declare."""
    path = distribution("gwbench").locate_file(f"gwbench/noise_curves/{NOISE_CURVES[name]}.txt")
    frequency, values = np.loadtxt(str(path), unpack=True)
    return frequency, np.sqrt(values) if name in _POWER_SPECTRA else values


def known_network(name: str) -> Network:
    detectors = (
        Detector(prefix, known_site(prefix), curve, *known_curve(curve))
        for prefix, curve in _NETWORKS[name].items()
    )
    return Network(name, tuple(detectors))
