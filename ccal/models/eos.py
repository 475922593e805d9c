"""Batches of equations of state on the mass grid, and the ways to make them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.curves import (
    HIGHEST_MINIMUM_MASS,
    MASS_GRID,
    MASS_NODES,
    MASS_STEP,
    RADIUS,
    TIDAL,
    grid_stable_stars,
)
from ccal.kernels.matter import families
from ccal.kernels.matter.polytrope import polytropes_from_cube
from ccal.kernels.matter.spectral import spectral_from_cube
from ccal.kernels.matter.structure import ENERGY, KILOGRAM_PER_CUBIC_METRE, PASCAL, PRESSURE, RATE
from ccal.kernels.types import Floats
from ccal.models.library import spectral_crust


class Family(NamedTuple):
    code: int  # for the kernels
    from_cube: Callable[[Floats], tuple[Floats, np.ndarray]]
    first_points: int  # of the cube, to start refining; about 2,000 of them are viable
    labels: tuple[str, ...]  # of the coefficients, for plots


FAMILIES = {
    "spectral": Family(
        families.SPECTRAL, spectral_from_cube, 24_000, tuple(rf"$\gamma_{i}$" for i in range(4))
    ),
    "polytrope": Family(
        families.POLYTROPE,
        polytropes_from_cube,
        12_000,
        (r"$\log_{10} p_1$", *(rf"$\Gamma_{i}$" for i in (1, 2, 3))),
    ),
}
DRAWS_PER_STREAM = 512  # fixed, so that a seed's draws do not depend on chunks or on N
GENTLE_SLOPE = -10.0  # d ln Lambda / d ln m, as at nine tenths of a typical maximum mass
_NO_STARS = "it has no stable stars above 0.5 Msun with radii of 5 to 25 km; check its values"


class Coefficients(NamedTuple):
    family: str
    values: Floats  # (eos, 4)
    conditioned_on: str


@dataclass
class Solved:
    """The arrays have a row for each of `names`."""

    names: list[str] = field(default_factory=list)
    family: list[str] = field(default_factory=list)
    conditioned_on: list[str] = field(default_factory=list)
    gridded: Floats = field(default_factory=lambda: np.empty((4, 0, MASS_NODES), np.float32))
    limits: Floats = field(default_factory=lambda: np.empty((2, 0)))
    coefficients: Floats = field(default_factory=lambda: np.empty((0, 4)))
    rejected: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def lacks_radii(stars: Floats) -> bool:
    return stars.size > 0 and math.isnan(stars[1, 0]) and bool(np.isnan(stars[1]).all())


def grid_stars(stars: Floats) -> tuple[Floats, float, float]:
    """Grid one sequence of stars, whose radii may be absent, or say why it cannot be used."""
    no_radius = lacks_radii(stars)
    if no_radius:  # a stand-in that tells branches apart as a radius would
        stars = np.array([stars[0], 8 + np.log(np.clip(stars[2], 1, 1e9)) / 2, stars[2]])
    gridded, minimum, maximum = grid_stable_stars(stars)
    if math.isnan(maximum):
        raise CcalError(_NO_STARS)
    if minimum > HIGHEST_MINIMUM_MASS:
        raise CcalError(
            f"its lightest star has {minimum:.2f} Msun, so lighter ones would count as "
            "impossible; extend it down to 1 Msun"
        )
    if no_radius:
        gridded[RADIUS::2] = np.nan
    return gridded, minimum, maximum


def ending_early(batch: Solved) -> list[str]:
    """At a true maximum of the mass, d ln Lambda / d ln m diverges."""
    last = np.searchsorted(MASS_GRID, batch.limits[1]) - 1
    before, after = (batch.gridded[TIDAL, np.arange(last.size), last - i] for i in (1, 0))
    slopes = np.log(after / before) * MASS_GRID[last] / MASS_STEP
    return [
        f"{batch.names[i]} ({batch.limits[1, i]:.2f} Msun)"
        for i in np.flatnonzero(slopes > GENTLE_SLOPE)
        if batch.family[i] != "library"
    ]


def solve_coefficients(source: Coefficients, names: list[str]) -> Solved:
    values = np.ascontiguousarray(source.values)
    in_range = np.asarray((abs(values) < 40).all(axis=1))
    if source.family == "polytrope":
        in_range &= (values[:, 1:] > 1).all(axis=1) & (values[:, 0] > 33.4) & (values[:, 0] < 35.6)
    code, count = FAMILIES[source.family].code, int(in_range.sum())
    values, gridded, limits = families.solve_family(
        code, values[in_range], spectral_crust(), count, False
    )
    has_stars = limits[0] <= HIGHEST_MINIMUM_MASS
    kept = in_range.copy()
    kept[in_range] = has_stars
    return Solved(
        [name for name, keep in zip(names, kept, strict=True) if keep],
        [source.family] * int(kept.sum()),
        [source.conditioned_on] * int(kept.sum()),
        gridded[:, has_stars],
        limits[:, has_stars],
        values[has_stars],
        [
            f"{names[i]}: {_NO_STARS if in_range[i] else 'its coefficients are out of range'}"
            for i in np.flatnonzero(~kept)
        ],
    )


def solve_viable(
    family: str, unit: Floats, most: int | None = None
) -> tuple[np.ndarray, Floats, Floats, Floats]:
    """The viable points of the unit cube: their indices, coefficients, curves and limits."""
    code, from_cube, *_ = FAMILIES[family]
    values, allowed = from_cube(unit)
    tried = np.flatnonzero(allowed & ((unit >= 0) & (unit <= 1)).all(axis=1))
    solved = families.solve_family(code, values[tried], spectral_crust(), most or tried.size, True)
    return tried[np.isin(values[tried, 0], solved[0][:, 0])], *solved


def pressures(family: str, coefficients: Floats, density: Floats) -> Floats:
    """In dyn/cm^2, at rest-mass densities in g/cm^3, as shape (eos, density)."""
    rows = []
    for own in coefficients:
        matter = families.matter_of(
            FAMILIES[family].code, own.copy(), spectral_crust(), families.STEP
        )
        enthalpy = np.cumsum(matter[RATE] @ [1 / 6, 4 / 6, 1 / 6])
        pressure, energy = matter[PRESSURE, :, 2], matter[ENERGY, :, 2]
        log_density = np.log((energy + pressure) / (1000 * KILOGRAM_PER_CUBIC_METRE)) - enthalpy
        rows.append(
            np.interp(np.log(density), log_density, np.log(10 * pressure / PASCAL), right=np.nan)
        )
    return np.exp(rows)


def draw_from_prior(
    family: str, seed: int, stream: int, count: int
) -> tuple[Floats, Floats, Floats]:
    """The first `count` viable draws of one random stream: coefficients, curves and limits."""
    rng = np.random.default_rng([seed, stream])
    parts = []
    while count:
        parts.append(solve_viable(family, rng.random((4096, 4)), count)[1:])
        count -= len(parts[-1][0])
    coefficients, gridded, limits = zip(*parts, strict=True)
    return np.vstack(coefficients), np.concatenate(gridded, axis=1), np.hstack(limits)
