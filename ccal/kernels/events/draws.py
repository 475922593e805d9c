"""Joint draws of masses and radii, given each draw's EoS."""

import numpy as np

from ccal.kernels.compile import helper, inner, kernel
from ccal.kernels.curves import Curves, value_at
from ccal.kernels.events.cells import MEAN, Cells
from ccal.kernels.events.posterior import radius_scatter
from ccal.kernels.types import Floats, Integers


@helper
def _first_above(cumulative: Floats, start: int, stop: int, target: float) -> int:
    """The first index in [start, stop) whose value exceeds `target`, or else the last."""
    size = stop - start
    while size > 1:
        half = size // 2
        start += half * (cumulative[start + half - 1] <= target)
        size -= half
    return start


@inner
def _running_totals(terms: Floats, curves: Curves) -> Floats:
    """Cumulative terms in the order (column, cell), restarting at each EoS."""
    cell_count = terms.shape[0]
    running = np.empty(terms.size)
    for eos in range(curves.first_column.size - 1):
        total = 0.0
        for column in range(curves.first_column[eos], curves.first_column[eos + 1]):
            for cell in range(cell_count):
                total += terms[cell, column]
                running[column * cell_count + cell] = total
    return running


@inner
def _sort_by_cell(cells: Cells) -> tuple[Floats, Integers]:
    """Rows of (both masses, weight, running weight within the cell), and each cell's first row."""
    starts = np.zeros(cells.total.size + 1, np.int64)
    for cell in cells.of_sample:
        starts[cell + 1] += 1
    starts = np.cumsum(starts)
    rows, filled = np.empty((4, cells.weight.size)), starts.copy()
    for i, cell in enumerate(cells.of_sample):
        row = filled[cell]
        rows[0, row], rows[1, row], rows[2, row] = (
            cells.mass[0, i],
            cells.mass[1, i],
            cells.weight[i],
        )
        rows[3, row] = cells.weight[i] + (rows[3, row - 1] if row > starts[cell] else 0.0)
        filled[cell] += 1
    return rows, starts


@kernel
def draw_stars(
    cells: Cells,
    stars: tuple[int, int],
    terms: Floats,
    curves: Curves,
    eos: Integers,
    random: Floats,
    smoothing: float,
    out: Floats,
) -> None:
    """Fill `out[mass | radius, star, draw]` for the draws whose `eos` lies in this chunk.

    `random` has two rows of uniform variates, then a row of normal ones for each star.
    """
    cell_count, eos_count = cells.total.size, curves.first_column.size - 1
    running = _running_totals(terms, curves)
    rows, starts = _sort_by_cell(cells)
    heavy, light, cumulative = rows[stars[0]], rows[stars[1]], rows[3]
    blur = np.zeros((2, curves.share.size))
    for star in range(2 if smoothing > 0 else 0):
        for k in range(curves.share.size):
            masses = cells.extent[star, MEAN]
            blur[star, k] = smoothing * radius_scatter(terms[:, k], masses, curves.radius[star], k)

    for draw in range(eos.size):
        if not 0 <= eos[draw] < eos_count:
            continue
        start = curves.first_column[eos[draw]] * cell_count
        stop = curves.first_column[eos[draw] + 1] * cell_count
        column, cell = divmod(
            _first_above(running, start, stop, random[0, draw] * running[stop - 1]), cell_count
        )
        start, stop = starts[cell], starts[cell + 1]
        target = random[1, draw] * cumulative[stop - 1]
        row = _first_above(cumulative, start, stop, target)
        maximum, minimum = curves.maximum_mass[column], curves.minimum_mass[column]
        if heavy[row] > maximum or light[row] < minimum:
            # Choose again among the samples that the EoS holds, with what is left of the variate.
            chance, held = (cumulative[row] - target) / rows[2, row], 0.0
            for other in range(start, stop):
                held += rows[2, other] * (heavy[other] <= maximum and light[other] >= minimum)
            held *= chance
            for other in range(start, stop):
                if heavy[other] <= maximum and light[other] >= minimum:
                    row, held = other, held - rows[2, other]
                    if held <= 0:
                        break
        for star in range(stars[1] + 1):
            out[0, star, draw] = rows[star, row]
        for star in range(stars[0], stars[1] + 1):
            radius = value_at(curves.radius[star], rows[star, row], column)
            out[1, star, draw] = radius + blur[star, column] * random[2 + star, draw]
