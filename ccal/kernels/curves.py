"""Radius and deformability against mass, on the grid that every EoS shares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ccal.kernels.compile import helper, kernel
from ccal.kernels.types import Floats, Integers

MASS_START, MASS_STEP, MASS_NODES = 0.5, 0.01, 351
MASS_GRID = np.round(MASS_START + MASS_STEP * np.arange(MASS_NODES), 2)
MIN_RADIUS, MAX_RADIUS = 5.0, 25.0  # km; nothing outside counts as a neutron star
HIGHEST_MINIMUM_MASS = 1.05  # an EoS must reach down this far
MASS_JITTER = 0.002  # a smaller reversal in mass is numerical noise
TWIN_GAP = 0.05  # km; stars of one mass that differ by less are one star

# A gridded EoS has shape (4, MASS_NODES): the least dense stable star of each mass, then the
# densest one where it is another star. NaN marks the absence of a star.
RADIUS, TIDAL, TWIN_RADIUS, TWIN_TIDAL = range(4)


@helper
def _fill_segment(gridded: Floats, stars: Floats, start: int, stop: int) -> None:
    low, high = stars[0, start], stars[0, stop]
    first = max(int(np.ceil((low - MASS_START) / MASS_STEP - 1e-9)), 0)
    last = min(int(np.floor((high - MASS_START) / MASS_STEP + 1e-9)), MASS_NODES - 1)
    if first > last:
        return
    log_ratio = np.log(stars[2, stop] / stars[2, start])
    for node in range(first, last + 1):
        fraction = (MASS_GRID[node] - low) / (high - low)
        radius = stars[1, start] + fraction * (stars[1, stop] - stars[1, start])
        if np.isnan(gridded[RADIUS, node]):
            row = RADIUS
        elif abs(radius - gridded[RADIUS, node]) > TWIN_GAP:
            row = TWIN_RADIUS
        else:
            continue
        gridded[row, node] = radius
        gridded[row + 1, node] = stars[2, start] * np.exp(fraction * log_ratio)


@kernel
def grid_stable_stars(stars: Floats) -> tuple[Floats, float, float]:
    """Grid a sequence of (mass, radius, Lambda) in order of rising central density.

    Returns the gridded EoS and its lowest and highest stable masses (NaN if there are none).
    Stability is lost where the mass peaks. It returns at a later minimum only if the radius
    is still shrinking there; otherwise the curve has entered its spiral.
    """
    gridded = np.full((4, MASS_NODES), np.nan, np.float32)
    lightest, heaviest = np.inf, -np.inf
    stable, turn = False, -1  # the heaviest star of a stable stretch, or lightest of an unstable
    for star in range(stars.shape[1]):
        mass, radius = stars[0, star], stars[1, star]
        if not (mass > 0 and MIN_RADIUS <= radius <= MAX_RADIUS and 0 < stars[2, star] < np.inf):
            continue
        if turn < 0:
            turn = star
        rise = mass - stars[0, turn]
        if not stable and rise > MASS_JITTER:
            if heaviest > 1 and radius > stars[1, turn] + 0.02:
                break
            stable, lightest = True, min(lightest, stars[0, turn])
        if stable and rise > 0:
            _fill_segment(gridded, stars, turn, star)
            turn, heaviest = star, max(heaviest, mass)
        elif rise < (-MASS_JITTER if stable else 0):
            stable, turn = False, star
    if heaviest < max(lightest, MASS_START) + 2 * MASS_STEP:
        return gridded, np.nan, np.nan
    return gridded, max(lightest, MASS_START), heaviest


class Curves(NamedTuple):
    """A chunk of EoS laid out for SIMD, with one column for each pair of stellar branches.

    An EoS has one column, or four if it has twin stars: each star on either branch.
    """

    radius: tuple[Floats, Floats]  # per star: (mass node, column), finite everywhere
    tidal: tuple[Floats, Floats]
    minimum_mass: Floats  # per column
    maximum_mass: Floats
    share: Floats  # the column's share of its EoS's prior
    first_column: Integers  # per EoS, and one past the end


@kernel
def continue_ends(values: Floats) -> Floats:
    """Transpose to (mass, column), and carry each curve one node past its ends, then level."""
    padded = np.zeros((MASS_NODES, values.shape[0]), np.float32)
    for column in range(values.shape[0]):
        curve = values[column]
        first, last = 0, MASS_NODES - 1
        while first < last and np.isnan(curve[first]):
            first += 1
        while first < last and np.isnan(curve[last]):
            last -= 1
        if first < last:
            below = max(2 * curve[first] - curve[first + 1], 0)
            above = max(2 * curve[last] - curve[last - 1], 0)
            for node in range(MASS_NODES):
                padded[node, column] = (
                    below if node < first else above if node > last else curve[node]
                )
    return padded


def lay_out_curves(
    gridded: Floats | Sequence[Floats], minimum_mass: Floats, maximum_mass: Floats
) -> Curves:
    """Arrange gridded EoS, whose two rows for twins may be absent, for the events' kernels."""
    counts = np.ones(len(gridded[RADIUS]), int)
    if len(gridded) > TWIN_TIDAL:
        counts[np.isfinite(gridded[TWIN_TIDAL]).any(axis=1)] = 4
    first_column = np.append(0, np.cumsum(counts))
    owner = np.repeat(np.arange(counts.size), counts)
    pairing = np.arange(owner.size) - first_column[owner]

    def per_star(row: int) -> tuple[Floats, Floats]:
        if owner.size == counts.size:
            return (continue_ends(np.array(gridded[row], np.float32, order="C")),) * 2
        main, twin = gridded[row][owner], gridded[row + TWIN_RADIUS][owner]
        first, second = (
            continue_ends(np.where(dense[:, None] & np.isfinite(twin), twin, main).astype("f4"))
            for dense in (pairing % 2 == 1, pairing >= 2)
        )
        return first, second

    return Curves(
        per_star(RADIUS),
        per_star(TIDAL),
        np.nan_to_num(minimum_mass)[owner].astype(np.float32),
        np.nan_to_num(maximum_mass)[owner].astype(np.float32),
        (1 / counts)[owner].astype(np.float32),
        first_column,
    )


@helper
def locate(mass: float) -> tuple[int, np.float32]:
    """The grid node at or below `mass`, and the fraction of the way to the next."""
    position = min(max((mass - MASS_START) * (1 / MASS_STEP), 0.0), MASS_NODES - 1.0001)
    node = int(position)
    return node, np.float32(position - node)


@helper
def value_at(values: Floats, mass: float, column: int) -> float:
    node, fraction = locate(mass)
    below = values[node, column]
    return float(below + fraction * (values[node + 1, column] - below))
