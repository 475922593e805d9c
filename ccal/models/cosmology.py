"""Redshift from luminosity distance."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.types import Floats

DEFAULT_COSMOLOGY = "Planck15"  # as in bilby and PESummary
_LAL_PLANCK15 = "67.9,0.3065"


def _model(name: str) -> Any:
    from astropy import cosmology  # takes a second, and source-frame files never need it

    if re.fullmatch("planck15_?lal", name, re.IGNORECASE):
        name = _LAL_PLANCK15
    for known in cosmology.available:
        if known.lower() == name.lower():
            return getattr(cosmology, known)
    try:
        hubble, matter = map(float, name.split(","))
    except ValueError:
        hubble = matter = np.nan
    if not (10 < hubble < 200 and 0 <= matter <= 1):
        choices = ", ".join(cosmology.available)
        raise CcalError(f"unknown cosmology {name!r}; use {choices}, Planck15_LAL or a flat H0,Om0")
    return cosmology.FlatLambdaCDM(hubble, matter)


@lru_cache
def _table(name: str) -> tuple[Floats, Floats]:
    from scipy.interpolate import CubicSpline

    coarse, fine = (np.linspace(np.log(1e-6), np.log(100), count) for count in (120, 20000))
    log_distance = np.log(_model(name).luminosity_distance(np.exp(coarse)).to_value("Mpc"))
    return CubicSpline(coarse, log_distance)(fine), fine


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
