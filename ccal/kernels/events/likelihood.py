"""Tabulate an event's likelihood against Lambda-tilde, in each cell of masses.

The axis y is Lambda-tilde, rescaled so that any real EoS is nearly constant in y within a cell.
A cell's samples can then share one table:

    table(cell, y) = g(y) * P(cell | y)

g is one smooth fit to all the samples, with the tidal prior removed; P(cell | y) is a local
average. The nodes are even in squash(y), so the table covers the whole real line.
"""

from typing import Any, NamedTuple

import numpy as np

from ccal.kernels.compile import fast_inner, fast_kernel, shared
from ccal.kernels.events.cells import MEAN, Cells, centre_and_spread, squash
from ccal.kernels.events.density import fit_log_density
from ccal.kernels.events.tidal_priors import (
    FLAT_IN_COMPONENTS,
    POSITIVE_COMPONENTS,
    tidal_prior_density,
)
from ccal.kernels.tides import tilde_coefficients
from ccal.kernels.types import Floats

NODES = 256
SQUASH_SIGMAS = 3.0  # half of the nodes lie within this many sigma of the mean
_EVEN = np.linspace(-1, 1, 2 * NODES + 1) * (1 - 1e-6)
_UNSQUASHED = SQUASH_SIGMAS * _EVEN / (1 - abs(_EVEN))
EDGES, CENTRES = _UNSQUASHED[::2].copy(), _UNSQUASHED[1::2].copy()  # in sigma from the mean
CELL_BANDWIDTH = 8.0  # nodes; about 0.2 sigma at the mean and wider in the tails
_REACH = int(3 * CELL_BANDWIDTH)
_WINDOW = np.exp(-0.5 * (np.arange(-_REACH, _REACH + 1) / CELL_BANDWIDTH) ** 2).astype(np.float32)
_SQUARED_WINDOW = _WINDOW**2
LOWEST_LOG = -50.0  # of g in counts per sigma, which keeps tables within single precision
BROAD = 0.35  # sigma over the mean of Lambda-tilde
TAIL_POWER = 10.0  # past the last sample g falls as a power law, so no EoS is vetoed outright


class Likelihood(NamedTuple):
    """squash(coefficient . Lambda - offset) gives the position on a cell's table."""

    table: Floats  # (cell, node)
    coefficient: Floats  # (star, cell)
    offset: float
    fit_variance: Floats  # per node: of ln g
    local_variance: Floats  # per node: relative variance of a local average
    log_unit: float  # ln of the unit of the table's values
    lone_sample: float  # one effective sample's share of the weight


@shared
def generic_tilde(mass_1: Any, mass_2: Any, black_hole: bool) -> Any:
    """Lambda-tilde, up to a factor, where d ln Lambda / d ln m is typical of nuclear EoS."""
    a, b = tilde_coefficients(mass_2 / mass_1)
    first = 0.0 if black_hole else a / (mass_1**5 * (1 + mass_1**3 / 7) ** 2)
    return first + b / (mass_2**5 * (1 + mass_2**3 / 7) ** 2)


@fast_inner
def _cell_axes(cells: Cells, tilde: Floats, black_hole: bool) -> Floats:
    """For each cell: the y of a unit Lambda1, of a unit Lambda2, and of the generic EoS.

    A narrow posterior is best read relative to the generic EoS. A broad one is shaped by the
    PE's prior instead, and is simplest in the PE's own parameter. The power moves between them.
    """
    centre, spread = centre_and_spread(tilde, cells.weight)
    power = centre**2 / (centre**2 + (spread / BROAD) ** 2)
    axis = np.empty((3, cells.total.size))
    for cell in range(cells.total.size):
        mass_1, mass_2 = cells.extent[0, MEAN, cell], cells.extent[1, MEAN, cell]
        a, b = tilde_coefficients(mass_2 / mass_1)
        generic = generic_tilde(mass_1, mass_2, black_hole)
        unit = generic**power * (b if black_hole else 1.0) ** (1 - power)
        axis[0, cell], axis[1, cell] = 0.0 if black_hole else a / unit, b / unit
        axis[2, cell] = generic / unit
    return axis


@fast_inner
def _observed_window(y: Floats, centre: float, sigma: float) -> tuple[float, float]:
    """The range, in sigma, over which an absence of samples means a low likelihood.

    It runs past each outermost sample by about the gap between the last few: not at all where
    the PE's prior cuts the samples off, and far where a stray one would otherwise make a spike.
    """
    ends = np.empty(2)
    for side, sign in enumerate((-1.0, 1.0)):
        first = second = third = fourth = -np.inf
        for value in y:
            value *= sign
            if value > fourth and value not in (first, second, third):
                fourth, third = min(value, third), max(third, min(value, second))
                second, first = max(second, min(value, first)), max(first, value)
        ends[side] = sign * (first + min(first - fourth, 1e3 * sigma))
        if side == 0 and -first >= 0 and ends[0] < 0.3 * sigma:
            ends[0] = 0.0
    return (ends[0] - centre) / sigma, (ends[1] - centre) / sigma


@fast_inner
def _extend_tails(log_g: Floats, variance: Floats, first: int, last: int) -> None:
    """Continue the fit outwards from its own slope, with an error as large as the drop."""
    for edge, outward, stop in ((first, -1, -1), (last, 1, NODES)):
        inner = edge - outward
        slope = (log_g[inner] - log_g[edge]) / abs(CENTRES[inner] - CENTRES[edge])
        slope = min(max(slope, 2.0), 10.0)
        for node in range(edge + outward, stop, outward):
            drop = TAIL_POWER * np.log1p(slope * abs(CENTRES[node] - CENTRES[edge]) / TAIL_POWER)
            log_g[node], variance[node] = log_g[edge] - drop, variance[edge] + drop * drop


@fast_inner
def _smooth_rows(values: Floats, window: Floats) -> Floats:
    smoothed, size = np.zeros(values.shape, np.float32), values.shape[1]
    for row in range(values.shape[0]):
        for node in range(size):
            value = values[row, node]
            if value != 0:  # most are empty, so spread each instead of gathering
                start, stop = max(node - _REACH, 0), min(node + _REACH + 1, size)
                target, source = smoothed[row, start:stop], window[start - node + _REACH :]
                for i in range(stop - start):
                    target[i] += value * source[i]
    return smoothed


@fast_inner
def _node_of(x: float) -> int:
    """The node whose bin holds a value that lies x sigma from the mean."""
    return int(min((squash(x / SQUASH_SIGMAS) + 1) * (NODES / 2), NODES - 1))


@fast_inner
def _fit_marginal(
    counts: Floats, squares: Floats, window: tuple[float, float], prior_slope: float
) -> tuple[Floats, Floats, int, Floats]:
    """ln g and its variance at every node; the first fitted node, and the counts expected from it.

    The tidal prior is proportional to 1 + prior_slope * x.
    """
    first = min(max(_node_of(window[0]) - 1, 0), NODES // 2 - 4)
    last = max(min(_node_of(window[1]) + 1, NODES - 1), first + 8)
    data = np.zeros((3, last + 1 - first))
    for node in range(first, last + 1):
        low, high = max(EDGES[node], window[0]), min(EDGES[node + 1], window[1])
        data[1, node - first] = max(high - low, 1e-9) * max(
            1 + prior_slope * (low + high) / 2, 1e-9
        )
        data[2, node - first] = squares[node]
    for cell in range(counts.shape[0]):
        for node in range(first, last + 1):
            data[0, node - first] += counts[cell, node]
    fitted, fitted_variance = fit_log_density(CENTRES[first : last + 1], data)
    log_g, variance, expected = np.empty(NODES), np.empty(NODES), np.empty(fitted.size)
    for i in range(fitted.size):
        log_g[first + i], variance[first + i] = fitted[i], fitted_variance[i]
        expected[i] = data[1, i] * np.exp(fitted[i])
    _extend_tails(log_g, variance, first, last)
    return log_g, variance, first, expected


@fast_inner
def _share_among_cells(
    log_g: Floats,
    counts: Floats,
    squares: Floats,
    first: int,
    expected: Floats,
    cell_totals: Floats,
) -> tuple[Floats, Floats]:
    """The table g(y) P(cell | y), and the relative variance of the local average at each node."""
    size, cells = expected.size, cell_totals.size
    # Dividing by the expected counts keeps the average from leaning towards the peak.
    per_count, relative = np.empty(size), np.empty((cells + 1, size), np.float32)
    for i in range(size):
        per_count[i] = 1 / (expected[i] + 0.2)
        relative[cells, i] = squares[first + i] * per_count[i] ** 2
    for cell in range(cells):
        for i in range(size):
            relative[cell, i] = counts[cell, first + i] * per_count[i]
    local = _smooth_rows(relative[:cells], _WINDOW)
    local_squares = _smooth_rows(relative[cells:], _SQUARED_WINDOW)[0]
    total = np.zeros(size)
    for cell in range(cells):
        for i in range(size):
            # Half a sample spread over all cells, for where the real ones run out.
            local[cell, i] += 0.5 * per_count[i] * cell_totals[cell]
            total[i] += local[cell, i]

    table, variance = np.empty((cells, NODES), np.float32), np.empty(NODES)
    scale = np.empty(NODES, np.float32)
    for node in range(NODES):
        i = min(max(node - first, 0), size - 1)
        scale[node] = np.exp(max(log_g[node], LOWEST_LOG)) / total[i]
        variance[node] = (local_squares[i] + 0.25 * per_count[i] ** 2) / total[i] ** 2
    for cell in range(cells):
        for node in range(NODES):
            table[cell, node] = local[cell, min(max(node - first, 0), size - 1)] * scale[node]
    return table, variance


@fast_kernel
def tabulate_likelihood(
    cells: Cells,
    tilde: Floats,
    square_weight: Floats,
    prior_kind: int,
    prior_bounds: Floats,
    black_hole: bool,
) -> Likelihood:
    mass, count, cell_count = cells.mass, tilde.size, cells.total.size
    # A prior that rises from zero is split: its shape y goes into the fit, and only the rest
    # into the weights. Weights of 1 / y would have an infinite variance.
    rises = prior_kind in (FLAT_IN_COMPONENTS, POSITIVE_COMPONENTS)
    prior = tidal_prior_density(prior_kind, prior_bounds, mass, tilde)
    axis = _cell_axes(cells, tilde, black_hole)
    y, weight = np.empty(count), np.empty(count)
    total, total_square, plain_total = 0.0, 0.0, 0.0
    for i in range(count):
        own = np.uint32(cells.of_sample[i])
        per_tilde = axis[2, own] / generic_tilde(mass[0, i], mass[1, i], black_hole)
        y[i] = tilde[i] * per_tilde
        factor = per_tilde * (y[i] if rises else 1.0) / prior[i]
        weight[i] = cells.weight[i] * factor
        total, total_square = total + weight[i], total_square + square_weight[i] * factor**2
        plain_total += cells.weight[i] * (tilde[i] if rises else 1.0) / prior[i]
    effective = total**2 / total_square
    centre, sigma = centre_and_spread(y, weight)

    counts, squares = np.zeros((cell_count, NODES), np.float32), np.zeros(NODES)
    for i in range(count):
        node, worth = np.uint32(_node_of((y[i] - centre) / sigma)), weight[i] * (effective / total)
        counts[np.uint32(cells.of_sample[i]), node] += worth
        squares[node] += square_weight[i] * (worth / cells.weight[i]) ** 2
    window, prior_slope = _observed_window(y, centre, sigma), sigma / centre if rises else 0.0
    log_g, fit_variance, first, expected = _fit_marginal(counts, squares, window, prior_slope)
    table, local_variance = _share_among_cells(log_g, counts, squares, first, expected, cells.total)

    coefficient = np.empty((2, cell_count))
    for cell in range(cell_count):
        for star in range(2):
            coefficient[star, cell] = axis[star, cell] / (SQUASH_SIGMAS * sigma)
    offset = centre / (SQUASH_SIGMAS * sigma)
    log_unit = np.log(total / (plain_total * effective * sigma * (centre if rises else 1.0)))
    return Likelihood(
        table, coefficient, offset, fit_variance, local_variance, log_unit, 1 / effective
    )
