"""The default evidence: Z_k = sum over cells of table(cell, Lambda-tilde of EoS k there)."""

import numpy as np

from ccal.kernels.compile import helper, inner, kernel
from ccal.kernels.curves import Curves, locate
from ccal.kernels.events.cells import HIGH, LOW, MEAN, Cells, centre_and_spread
from ccal.kernels.events.likelihood import CELL_BANDWIDTH, NODES, Likelihood
from ccal.kernels.types import Floats

TILE = 512  # columns at a time, to stay in the first-level cache
MASS_TAIL_SIGMAS = 5.0  # an EoS that falls further short of every sample's mass gets Z = 0
ZERO, ONE = np.float32(0), np.float32(1)


@helper
def look_up(
    cells: Cells, likelihood: Likelihood, curves: Curves, cell: int, start: int, out: Floats
) -> None:
    """Put each column's position on the cell's table, and the value there, atop `out`."""
    stop = min(start + TILE, curves.share.size)
    node_1, part_1 = locate(cells.extent[0, MEAN, cell])
    node_2, part_2 = locate(cells.extent[1, MEAN, cell])
    a, b = np.float32(likelihood.coefficient[0, cell]), np.float32(likelihood.coefficient[1, cell])
    a0, a1, b0, b1 = a * (ONE - part_1), a * part_1, b * (ONE - part_2), b * part_2
    below_1, above_1 = curves.tidal[0][node_1, start:stop], curves.tidal[0][node_1 + 1, start:stop]
    below_2, above_2 = curves.tidal[1][node_2, start:stop], curves.tidal[1][node_2 + 1, start:stop]
    offset, half, top = (
        np.float32(likelihood.offset),
        np.float32(NODES / 2),
        np.float32(NODES - 1.01),
    )
    position, value, table = out[0], out[1], likelihood.table[cell]
    for k in range(stop - start):
        x = a0 * below_1[k] + a1 * above_1[k] + b0 * below_2[k] + b1 * above_2[k] - offset
        x = half * x / (ONE + abs(x)) + (half - np.float32(0.5))
        position[k] = min(x, top) if x > ZERO else ZERO  # never NaN: it becomes an index
    # Only the gathering is scalar, so it has a loop to itself.
    above, nodes = out[2], out[3].view(np.uint32)
    for k in range(stop - start):
        nodes[k] = np.int32(position[k])
    for k in range(stop - start):
        node = np.uint64(nodes[k])
        value[k], above[k] = table[node], table[node + np.uint64(1)]
    for k in range(stop - start):
        value[k] += (position[k] - np.float32(np.int32(position[k]))) * (above[k] - value[k])


@helper
def supported_share(
    cells: Cells, stars: tuple[int, int], curves: Curves, cell: int, start: int, out: Floats
) -> None:
    """Fill `out` with each column's prior share, times the part of the cell that it can hold.

    `stars` are the indices of the heaviest and the lightest star that the EoS must hold.
    """
    stop = min(start + TILE, curves.share.size)
    heavy, light = cells.extent[stars[0], :, cell], cells.extent[stars[1], :, cell]
    low, per_heavy = np.float32(heavy[LOW]), np.float32(1 / (heavy[HIGH] - heavy[LOW]))
    high, per_light = np.float32(light[HIGH]), np.float32(1 / (light[HIGH] - light[LOW]))
    maximum, minimum = curves.maximum_mass[start:stop], curves.minimum_mass[start:stop]
    share = curves.share[start:stop]
    for k in range(stop - start):
        below_maximum = min(max((maximum[k] - low) * per_heavy, ZERO), ONE)
        above_minimum = min(max((high - minimum[k]) * per_light, ZERO), ONE)
        out[k] = share[k] * below_maximum * above_minimum


@inner
def _sum_over_cells(
    cells: Cells, stars: tuple[int, int], likelihood: Likelihood, curves: Curves
) -> Floats:
    """Per column: Z, Z if every mass were held, and two moments of the table position."""
    columns = curves.share.size
    sums, scratch = np.zeros((4, columns), np.float32), np.empty((4, TILE), np.float32)
    position, value, share = scratch[0], scratch[1], scratch[2]
    for start in range(0, columns, TILE):
        held, whole, first, second = (
            sums[0, start:],
            sums[1, start:],
            sums[2, start:],
            sums[3, start:],
        )
        for cell in range(cells.total.size):
            look_up(cells, likelihood, curves, cell, start, scratch)
            supported_share(cells, stars, curves, cell, start, share)
            for k in range(min(TILE, columns - start)):
                held[k] += value[k] * share[k]
                whole[k] += value[k]
            for k in range(min(TILE, columns - start)):
                first[k] += value[k] * position[k]
                second[k] += value[k] * position[k] * position[k]
    return sums


@kernel
def default_evidence(
    cells: Cells, stars: tuple[int, int], likelihood: Likelihood, curves: Curves
) -> Floats:
    """ln Z and its Monte Carlo error for each EoS, as shape (2, eos)."""
    sums = _sum_over_cells(cells, stars, likelihood, curves)
    lightest = cells.extent[stars[0], LOW].min()
    sigma = centre_and_spread(cells.extent[stars[0], MEAN], cells.total)[1]
    result = np.empty((2, curves.first_column.size - 1), np.float32)
    for eos in range(result.shape[1]):
        evidence, whole, error = 0.0, 0.0, 0.0
        for column in range(curves.first_column[eos], curves.first_column[eos + 1]):
            held, everything = float(sums[0, column]), float(sums[1, column])
            position = sums[2, column] / everything
            scatter = max(sums[3, column] / everything - position * position, 0.0)
            node = int(position + 0.5) if 0 < position < NODES - 1 else 0
            # Noise in P(cell | y) cancels in the sum unless the EoS's y varies between cells,
            # or its maximum mass leaves some cells out.
            uncancelled = everything * curves.share[column] / max(held, 1e-300)
            uncancelled -= 1 / np.sqrt(1 + scatter / CELL_BANDWIDTH**2)
            noise = min(likelihood.local_variance[node] * max(uncancelled, 0.0), 1.0)
            evidence, whole = evidence + held, whole + everything * curves.share[column]
            error += held * np.sqrt(likelihood.fit_variance[node] + noise)
        shortfall = (lightest - curves.maximum_mass[curves.first_column[eos]]) / sigma
        if evidence > 0:
            result[0, eos] = np.log(np.float32(max(evidence, 1e-37)))
            result[1, eos] = error / evidence
        elif 0 <= shortfall < MASS_TAIL_SIGMAS:
            drop = 4 * shortfall  # a Gaussian's slope where its samples end
            result[0, eos], result[1, eos] = np.log(whole * likelihood.lone_sample) - drop, 2 + drop
        else:
            result[0, eos], result[1, eos] = -np.inf, 0.0
        result[0, eos] += likelihood.log_unit
    return result


@kernel
def cell_terms(
    cells: Cells, stars: tuple[int, int], likelihood: Likelihood, curves: Curves
) -> Floats:
    """The terms of the evidence, as shape (cell, column): the joint posterior, unnormalised."""
    columns = curves.share.size
    terms = np.empty((cells.total.size, columns), np.float32)
    scratch = np.empty((4, TILE), np.float32)
    value, share = scratch[1], scratch[2]
    for start in range(0, columns, TILE):
        for cell in range(cells.total.size):
            look_up(cells, likelihood, curves, cell, start, scratch)
            supported_share(cells, stars, curves, cell, start, share)
            row = terms[cell, start:]
            for k in range(min(TILE, columns - start)):
                row[k] = value[k] * share[k]
    return terms
