"""Tell the columns of a table of stars apart, and their units, by physics alone."""

import numpy as np

from ccal.kernels.compile import helper, kernel
from ccal.kernels.curves import MAX_RADIUS, MIN_RADIUS
from ccal.kernels.matter.structure import SOLAR_MASS_METRES
from ccal.kernels.types import Floats

SOLAR_MASS_KM = SOLAR_MASS_METRES / 1000
RADIUS_UNITS = np.array([1.0, 1e-3, 1e-5, SOLAR_MASS_KM])  # km, m, cm and G Msun / c^2, in km
MASS, TIDAL, LOVE, RADIUS = range(4)  # roles; RADIUS + i is a radius in the i-th unit
ROLES = RADIUS + RADIUS_UNITS.size
NONE = -1


@helper
def _typical_compactness(tidal: float) -> float:
    """The C-Love relation of Maselli et al. (2013); a test of columns, never a result."""
    x = np.log(tidal)
    return float(0.371 - 0.0391 * x + 0.001056 * x * x)


@helper
def _landmarks(mass: Floats) -> tuple[int, int]:
    """The rows of the heaviest star and of the one nearest 0.65 of its mass; NONE if no masses."""
    if mass.size < 2:
        return NONE, NONE
    top, middle = 0, 0
    for row in range(mass.size):
        if mass[row] > mass[top] or np.isnan(mass[top]):
            top = row
    for row in range(mass.size):
        miss = abs(mass[row] - 0.65 * mass[top])
        if miss < abs(mass[middle] - 0.65 * mass[top]) or np.isnan(mass[middle]):
            middle = row
    return (top, middle) if 1 < mass[top] < 5 and mass[middle] > 0 else (NONE, NONE)


@kernel
def plausible_readings(
    table: Floats, allowed: np.ndarray
) -> list[tuple[float, int, int, int, int, int]]:
    """Each (misfit, mass column, tidal column, its role, radius column, its role) in range.

    `allowed[column, role]` says what the header permits. The radius may be NONE. The misfit is
    the relative distance from the C-Love relation.
    """
    readings = [(0.0, 0, 0, 0, 0, 0) for _ in range(0)]
    for m in range(table.shape[0]):
        top, middle = _landmarks(table[m]) if allowed[m, MASS] else (NONE, NONE)
        for t in range(table.shape[0] if top != NONE else 0):
            light, heavy = table[t, middle], table[t, top]
            is_tidal = allowed[t, TIDAL] and 0 < heavy < light < 1e6 and light > 20
            is_love = allowed[t, LOVE] and 0 < heavy < light < 0.4
            if t == m or not (is_tidal or is_love):
                continue
            if is_tidal and light > 3 * heavy:
                readings.append((0.0, m, t, TIDAL, NONE, NONE))
            for r in range(table.shape[0]):
                for unit in range(RADIUS_UNITS.size):
                    radius, smallest = (
                        RADIUS_UNITS[unit] * table[r, middle],
                        RADIUS_UNITS[unit] * table[r, top],
                    )
                    if r in (m, t) or not allowed[r, RADIUS + unit]:
                        continue
                    compactness = SOLAR_MASS_KM * table[m, middle] / radius
                    greatest = SOLAR_MASS_KM * table[m, top] / smallest
                    ceiling = 16.5 if unit == 3 else MAX_RADIUS
                    if min(radius, smallest) > MIN_RADIUS and radius < ceiling and greatest < 0.42:
                        tidal = light if is_tidal else 2 / 3 * light / compactness**5
                        misfit = abs(compactness / _typical_compactness(tidal) - 1)
                        readings.append(
                            (misfit, m, t, TIDAL if is_tidal else LOVE, r, RADIUS + unit)
                        )
    return readings


@kernel
def central_order(stars: Floats) -> int:
    """1 if the rows run towards denser stars, -1 if away from them, 0 if they are mixed."""
    mass, radius, tidal = stars[0], stars[1], stars[2]
    falls, rises, zigzags = 0, 0, 0
    for row in range(1, mass.size):
        if min(mass[row], mass[row - 1]) > 0.5:
            falls += tidal[row] < tidal[row - 1]
            rises += tidal[row] > tidal[row - 1]
            if row > 1:
                before, after = radius[row - 1] - radius[row - 2], radius[row] - radius[row - 1]
                zigzags += before * after < 0 and min(abs(before), abs(after)) > 0.1
    if zigzags > 1 or 3 * min(falls, rises) > max(falls, rises):
        return 0
    return 1 if falls >= rises else -1
