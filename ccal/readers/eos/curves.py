"""Tables of stars: mass, radius and tidal deformability, in any order and unit."""

import re
from functools import lru_cache

import numpy as np

from ccal.errors import CcalError
from ccal.files.layout import name_and_unit
from ccal.kernels.matter import identify
from ccal.kernels.matter.identify import LOVE, MASS, NONE, RADIUS, RADIUS_UNITS, ROLES, TIDAL
from ccal.kernels.types import Floats

MAX_MISFIT = 0.2
_NAMES = {
    MASS: r"(m|mg|mgrav|mass|masses|gravitationalmass)(eos)?(msun|msol|mo)?",
    TIDAL: r"(l|lam|lambda|lambdas|lambda2|tidal|(dimensionless)?tidaldeformability)(eos)?",
    LOVE: r"k2|kl|k|love|lovenumber",
    RADIUS: r"(r|radius|radii)(eos)?(?P<unit>km|m|cm)?",
}
_UNITS = {"km": 0, "m": 1, "cm": 2, "msun": 3, "msol": 3}


@lru_cache(maxsize=1024)
def roles_of(heading: str) -> tuple[int, ...]:
    """The roles that a heading permits its column; none if it is not a known name."""
    name, unit = name_and_unit(heading)
    for role, pattern in _NAMES.items():
        if match := re.fullmatch(pattern, name):
            if role != RADIUS:
                return (role,)
            stated = _UNITS.get(match["unit"] or unit)
            return tuple(range(RADIUS, ROLES)) if stated is None else (RADIUS + stated,)
    return ()


@lru_cache(maxsize=64)
def _allowed(names: tuple[str, ...] | None, width: int) -> np.ndarray:
    """A named column has its name's roles. Only a table without known names is left to physics."""
    if not names or not any(map(roles_of, names)):
        return np.ones((width, ROLES), bool)
    allowed = np.zeros((width, ROLES), bool)
    for column, name in enumerate(names):
        allowed[column, list(roles_of(name))] = True
    if allowed[:, TIDAL].any():
        allowed[:, LOVE] = False
    return allowed


def names_stars(names: list[str] | None) -> bool:
    return any(MASS in roles_of(name) for name in names or ())


def _choose(table: Floats, names: list[str] | None) -> tuple[float, int, int, int, int, int] | None:
    allowed = _allowed(names and tuple(names), len(table))  # type: ignore[arg-type]
    readings = identify.plausible_readings(table, allowed)
    if with_radius := [reading for reading in readings if reading[4] != NONE]:
        readings = with_radius
    elif allowed[:, RADIUS:].any() and len(table) > 2:
        return None  # there may be a radius, which no reading explains
    if len(readings) > 1:
        readings = [reading for reading in readings if reading[0] < MAX_MISFIT] or readings
    if len(readings) > 1:  # Lambda and k2 side by side say the same
        readings = [reading for reading in readings if reading[3] == TIDAL] or readings
    if len(readings) > 1:
        raise CcalError(
            "its columns can be read in more than one way; add a header with units, "
            "such as `M R[km] Lambda`"
        )
    return readings[0] if readings else None


def stars_from_table(table: Floats, names: list[str] | None) -> Floats | None:
    """Mass, radius (NaN if absent) and Lambda, by rising central density; None if not stars."""
    reading = _choose(table, names)
    if reading is None:
        if names_stars(names):
            raise CcalError(
                "it needs masses in solar masses, reaching above 1, with the dimensionless Lambda "
                f"or with radius and k2; its columns ({', '.join(names or ())}) do not give that"
            )
        return None
    _, m, t, tidal_role, r, radius_role = reading
    stars = table.take((m, r, t), axis=0)
    if radius_role != RADIUS:
        stars[1] *= np.nan if r == NONE else RADIUS_UNITS[radius_role - RADIUS]
    if tidal_role == LOVE:
        with np.errstate(all="ignore"):
            stars[2] *= 2 / 3 * (stars[1] / (identify.SOLAR_MASS_KM * stars[0])) ** 5
    if direction := identify.central_order(stars):
        return np.ascontiguousarray(stars[:, ::direction])
    with np.errstate(all="ignore"):
        order = np.argsort(-stars[2] if r == NONE else stars[0] / stars[1])
    return np.ascontiguousarray(stars[:, order])
