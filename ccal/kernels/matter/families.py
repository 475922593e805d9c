"""Solve and grid parametrised equations of state, and keep those that the prior allows."""

import numpy as np

from ccal.kernels.compile import helper, inner, kernel, shared
from ccal.kernels.curves import HIGHEST_MINIMUM_MASS, MASS_NODES, MAX_RADIUS, grid_stable_stars
from ccal.kernels.matter.polytrope import polytrope_matter
from ccal.kernels.matter.spectral import spectral_matter
from ccal.kernels.matter.structure import ENERGY, PRESSURE, solve_stars
from ccal.kernels.types import Floats

SPECTRAL, POLYTROPE = range(2)
STEP = 0.07  # in ln p
MAX_SOUND_SPEED = 1.1  # up to the centre of the heaviest star
MIN_MAXIMUM_MASS = 1.97


@helper
def _top_sound_speed(matter: Floats, centre: float) -> float:
    """The greatest sound speed up to the top of step `centre`, which may be fractional."""
    fastest, previous = 0.0, 0.0
    for step in range(min(int(centre) + 2, matter.shape[1])):
        p, e = matter[PRESSURE, step], matter[ENERGY, step]
        squared = (p[2] - p[0]) / (e[2] - e[0])  # at the middle of the step
        inside = min(centre + 1.5 - step, 1.0)
        if inside > 0:
            fastest = max(fastest, previous + inside * (squared - previous))
        previous = squared
    return float(np.sqrt(fastest))


@shared
def matter_of(family: int, coefficients: Floats, crust: Floats, step: float) -> Floats:
    if family == SPECTRAL:
        return spectral_matter(coefficients, crust, step)
    return polytrope_matter(coefficients, step)


@inner
def _solve(family: int, coefficients: Floats, crust: Floats, step: float) -> tuple[Floats, float]:
    """Stars up to just past the heaviest, and the greatest sound speed within that one.

    A spectral family ends at its first maximum, as the LVC's does.
    """
    matter = matter_of(family, coefficients, crust, step)
    stars = solve_stars(matter)
    mass, top = stars[0], -1
    for star in range(1, mass.size):
        if stars[1, star] < MAX_RADIUS and mass[star] > mass[star - 1 if top < 0 else top]:
            top = star
        elif top > 0 and family == SPECTRAL:
            break
    centre = float(matter.shape[1] - mass.size + top)
    if 0 < top < mass.size - 1 and mass[top + 1] < mass[top]:  # the peak of a parabola
        rise, fall = mass[top] - mass[top - 1], mass[top] - mass[top + 1]
        centre += (rise - fall) / (2 * (rise + fall))
    return stars[:, : top + 1].copy(), _top_sound_speed(matter, centre)


@kernel
def solve_family(
    family: int, proposals: Floats, crust: Floats, wanted: int, only_viable: bool
) -> tuple[Floats, Floats, Floats]:
    """The first `wanted` of the proposals: coefficients, gridded curves and limits of mass."""
    coefficients, limits = np.empty((wanted, 4)), np.empty((2, wanted))
    gridded = np.empty((4, wanted, MASS_NODES), np.float32)
    found = 0
    for index in range(len(proposals)):
        proposal = proposals[index]  # typed as contiguous, which iterating would not be
        if found == wanted:
            break
        if only_viable:  # a coarse pass, with wide margins, turns most proposals away cheaply
            stars, sound_speed = _solve(family, proposal, crust, 4 * STEP)
            heavy = stars.size > 0 and stars[0, -1] > 0.96 * MIN_MAXIMUM_MASS
            if not (heavy and sound_speed < 1.06 * MAX_SOUND_SPEED):
                continue
        stars, sound_speed = _solve(family, proposal, crust, STEP)
        curves, limits[0, found], limits[1, found] = grid_stable_stars(stars)
        viable = limits[1, found] >= MIN_MAXIMUM_MASS and sound_speed < MAX_SOUND_SPEED
        if (viable and limits[0, found] <= HIGHEST_MINIMUM_MASS) or not only_viable:
            for row in range(4):
                coefficients[found, row] = proposal[row]
                for node in range(MASS_NODES):
                    gridded[row, found, node] = curves[row, node]
            found += 1
    return coefficients[:found], gridded[:, :found], limits[:, :found]
