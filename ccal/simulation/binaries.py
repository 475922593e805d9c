"""One binary's true parameters, and the priors that its PE uses."""

from typing import Any, NamedTuple

import numpy as np

from ccal.datasets.fingerprints import fingerprint
from ccal.kernels.tides import chirp_mass, effective_tides

APPROXIMANT = "IMRPhenomPv2_NRTidalv2"
REFERENCE_FREQUENCY = 50.0  # Hz
# GPS seconds, for binaries that give none. Early, since a float holds today's only to 0.2 us.
MERGER_TIME = 1_000_000.0


class Binary(NamedTuple):
    """Named as in bilby. Star 1 is the heavier; distances are in Mpc and angles in radians."""

    mass_1_source: float
    mass_2_source: float
    lambda_1: float
    lambda_2: float
    chi_1: float
    chi_2: float
    luminosity_distance: float
    redshift: float
    ra: float
    dec: float
    theta_jn: float
    psi: float
    phase: float
    geocent_time: float = MERGER_TIME

    @property
    def chirp_mass(self) -> float:
        """In the detector frame."""
        return float(chirp_mass(self.mass_1_source, self.mass_2_source) * (1 + self.redshift))

    @property
    def digest(self) -> str:
        """In single precision, so that another machine's last digits do not change it."""
        return fingerprint(np.array(self, np.float32))

    @property
    def mass_ratio(self) -> float:
        return self.mass_2_source / self.mass_1_source

    @property
    def lambda_tilde(self) -> float:
        return float(effective_tides(self.mass_ratio, self.lambda_1, self.lambda_2)[0])

    @property
    def delta_lambda_tilde(self) -> float:
        return float(effective_tides(self.mass_ratio, self.lambda_1, self.lambda_2)[1])


class Bounds(NamedTuple):
    """The ranges of the PE's priors.

    They are flat in detector-frame component masses, in spins, and in Lambda-tilde and
    delta-Lambda-tilde with both Lambdas positive; isotropic; and uniform in the source frame.
    """

    chirp_mass: tuple[float, float]
    mass_ratio: tuple[float, float] = (0.125, 1.0)
    mass: tuple[float, float] = (0.5, 5.0)
    chi: tuple[float, float] = (-0.1, 0.1)
    lambda_tilde: tuple[float, float] = (0.0, 5000.0)
    delta_lambda_tilde: tuple[float, float] = (-1000.0, 1000.0)
    luminosity_distance: tuple[float, float] = (44.0, 475.0)


PAPER_BOUNDS = Bounds(chirp_mass=(0.0, np.inf))
CHIRP_WINDOW = 0.005  # either side of the true chirp mass, as a fraction of it


def bounds_for(binary: Binary) -> Bounds:
    """The paper's bounds. One that would exclude the true value is moved to twice or half of it."""
    masses = np.array([binary.mass_1_source, binary.mass_2_source]) * (1 + binary.redshift)
    truths: dict[str, Any] = {
        "mass_ratio": binary.mass_ratio,
        "mass": masses,
        "chi": np.outer([-1, 1], [binary.chi_1, binary.chi_2]),
        "lambda_tilde": binary.lambda_tilde,
        "delta_lambda_tilde": np.array([-1, 1]) * binary.delta_lambda_tilde,
        "luminosity_distance": binary.luminosity_distance,
    }
    ranges = {}
    for name, truth in truths.items():
        (low, high), least, most = getattr(PAPER_BOUNDS, name), np.min(truth), np.max(truth)
        ranges[name] = (
            low if least >= low else float(min(least / 2, least * 2)),
            high if most <= high else float(most * 2),
        )
    window = (binary.chirp_mass * (1 - CHIRP_WINDOW), binary.chirp_mass * (1 + CHIRP_WINDOW))
    return Bounds(window, **ranges)
