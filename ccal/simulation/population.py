"""The paper's population of binaries, and the stars of an injected EoS."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from ccal.errors import CcalError
from ccal.kernels.curves import MASS_GRID, lay_out_curves
from ccal.kernels.types import Floats
from ccal.models.cosmology import DEFAULT_COSMOLOGY, redshift_at
from ccal.models.mass_priors import LIGHTEST_STAR, double_gaussian
from ccal.simulation.binaries import MERGER_TIME, PAPER_BOUNDS
from ccal.simulation.distances import distance_prior

LARGEST_SPIN = 0.05


class Stars(NamedTuple):
    """One EoS, interpolated as the analysis does it. Of twin stars it gives the less dense."""

    name: str
    lightest: float
    heaviest: float
    radius: Floats
    tidal: Floats

    @classmethod
    def of(cls, eos: xr.Dataset) -> "Stars":
        limits = eos.minimum_mass.values, eos.maximum_mass.values
        curves = lay_out_curves([eos.radius.values, eos.tidal_deformability.values], *limits)
        radius = np.where(curves.radius[0] > 0, curves.radius[0], np.nan)[:, 0]
        return cls(eos.eos.item(), limits[0][0], limits[1][0], radius, curves.tidal[0][:, 0])

    def columns(self, masses: Floats) -> dict[str, Floats]:
        """Both stars' Lambdas and radii. `masses` is shaped (star, binary)."""
        if (outside := (masses < self.lightest) | (masses > self.heaviest)).any():
            raise CcalError(
                f"binary {outside.any(axis=0).argmax() + 1} has a star outside the "
                f"{self.lightest:.3f} to {self.heaviest:.3f} Msun that {self.name} supports; "
                "change it, or give lambda_1 and lambda_2 in place of --eos"
            )
        return {
            f"{name}_{star}": np.interp(mass, MASS_GRID, curve)
            for name, curve in (("lambda", self.tidal), ("radius", self.radius))
            for star, mass in enumerate(masses, 1)
        }


def _inverse_cdf(levels: Floats, values: Floats, density: Floats) -> Floats:
    cumulative = np.append(0, np.cumsum((density[1:] + density[:-1]) * np.diff(values)))
    return np.asarray(np.interp(levels * cumulative[-1], cumulative, values))


def _levels(count: int, seed: int) -> Floats:
    """A binary's random numbers depend only on the seed and its place in the list."""
    return np.random.default_rng(seed).random((count, 10)).T


def draw_masses(count: int, seed: int, stars: Stars) -> Floats:
    """Each EoS takes the same quantiles, so that its binaries resemble another's."""
    mass = np.linspace(max(LIGHTEST_STAR, stars.lightest), stars.heaviest, 4000)
    if mass[-1] <= mass[0]:
        raise CcalError(f"{stars.name} supports no star above {LIGHTEST_STAR:g} Msun")
    density = np.sqrt(double_gaussian(mass, mass))
    return np.sort(_inverse_cdf(_levels(count, seed)[:2], mass, density), axis=0)[::-1]


def draw_circumstances(count: int, seed: int) -> dict[str, Floats]:
    """All but the masses and tides."""
    chi_1, chi_2, far, ra, dec, tilt, psi, phase = _levels(count, seed)[2:]
    distance = _inverse_cdf(far, *distance_prior(PAPER_BOUNDS.luminosity_distance))
    return {
        "chi_1": LARGEST_SPIN * (2 * chi_1 - 1),
        "chi_2": LARGEST_SPIN * (2 * chi_2 - 1),
        "luminosity_distance": distance,
        "redshift": redshift_at(distance, DEFAULT_COSMOLOGY),
        "ra": 2 * np.pi * ra,
        "dec": np.arcsin(2 * dec - 1),
        "theta_jn": np.arccos(2 * tilt - 1),
        "psi": np.pi * psi,
        "phase": 2 * np.pi * phase,
        "geocent_time": np.full(count, MERGER_TIME),
    }


def draw_population(count: int, seed: int, stars: Stars) -> dict[str, Floats]:
    masses = draw_masses(count, seed, stars)
    named = {"mass_1_source": masses[0], "mass_2_source": masses[1]}
    return named | stars.columns(masses) | draw_circumstances(count, seed)
