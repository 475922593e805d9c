"""Redshift and luminosity distance in a flat Lambda-CDM universe.

The tests hold this to astropy's, whose import would take longer than reading an event.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.types import Floats

DEFAULT_COSMOLOGY = "Planck15"  # as in bilby and PESummary


LIGHT_SPEED = 299792.458  # km/s
PHOTON_DENSITY = 4.48162009e-7  # Omega h^2 per K^4
BOLTZMANN = 8.617333262e-5  # eV/K


class Universe(NamedTuple):
    hubble: float  # km/s/Mpc
    matter: float
    temperature: float = 0.0  # of the microwave background, K
    neutrino_species: float = 0.0
    neutrino_mass: float = 0.0  # eV, of one of three

    def expansion(self, stretch: Any) -> Any:
        """H / H0 at 1 + z, with the massive neutrino as Komatsu et al. (2011) fit it."""
        photons = PHOTON_DENSITY * self.temperature**4 / (self.hubble / 100) ** 2
        neutrino_heat = BOLTZMANN * (4 / 11) ** (1 / 3) * self.temperature
        heaviness = 0.3173 * self.neutrino_mass / neutrino_heat if self.neutrino_mass else 0.0

        def radiation(at: Any) -> Any:
            species = self.neutrino_species * (2 + (1 + (heaviness / at) ** 1.83) ** (1 / 1.83)) / 3
            return photons * at**4 * (1 + 7 / 8 * (4 / 11) ** (4 / 3) * species)

        return np.sqrt(1 + self.matter * (stretch**3 - 1) + radiation(stretch) - radiation(1.0))


NAMED = {
    "Planck13": Universe(67.77, 0.30712, 2.7255, 3.046, 0.06),
    "Planck15": Universe(67.74, 0.3075, 2.7255, 3.046, 0.06),
    "Planck15_LAL": Universe(67.9, 0.3065),
    "Planck18": Universe(67.66, 0.30966, 2.7255, 3.046, 0.06),
    "WMAP1": Universe(72.0, 0.257, 2.725, 3.04),
    "WMAP3": Universe(70.1, 0.276, 2.725, 3.04),
    "WMAP5": Universe(70.2, 0.277, 2.725, 3.04),
    "WMAP7": Universe(70.4, 0.272, 2.725, 3.04),
    "WMAP9": Universe(69.32, 0.2865, 2.725, 3.04),
}


def _universe(name: str) -> Universe:
    for known, universe in NAMED.items():
        if re.fullmatch(known.replace("_", "_?"), name, re.IGNORECASE):
            return universe
    try:
        hubble, matter = map(float, name.split(","))
    except ValueError:
        hubble = matter = np.nan
    if not (10 < hubble < 200 and 0 <= matter <= 1):
        raise CcalError(f"unknown cosmology {name!r}; use {', '.join(NAMED)} or a flat H0,Om0")
    return Universe(hubble, matter)


@lru_cache
def _table(name: str) -> tuple[Floats, Floats]:
    """The logarithms of the distance and of the redshift, by the midpoint rule."""
    universe, redshift = _universe(name), np.geomspace(1e-6, 100, 20000)
    steps = np.diff(redshift, prepend=0)
    comoving = np.cumsum(steps / universe.expansion(1 + redshift - steps / 2))
    return np.log((1 + redshift) * comoving * LIGHT_SPEED / universe.hubble), np.log(redshift)


def redshift_at(distance: Floats, cosmology: str) -> Floats:
    """`distance` is in Mpc."""
    log_distance, log_redshift = _table(cosmology)
    if not (distance.min() > 0 and np.log(distance.max()) < log_distance[-1]):
        raise CcalError(
            f"distances run from {distance.min():g} to {distance.max():g}; give them in Mpc"
        )
    return np.asarray(np.exp(np.interp(np.log(distance), log_distance, log_redshift)))


def distance_at(redshift: Floats, cosmology: str) -> Floats:
    """The luminosity distance, in Mpc."""
    log_distance, log_redshift = _table(cosmology)
    if not (redshift.min() > 0 and np.log(redshift.max()) < log_redshift[-1]):
        raise CcalError(f"redshifts run from {redshift.min():g} to {redshift.max():g}; check them")
    return np.asarray(np.exp(np.interp(np.log(redshift), log_redshift, log_distance)))
