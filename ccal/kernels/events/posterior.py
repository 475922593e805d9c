"""Radius and mass posteriors without sampling noise, from the terms of the evidence.

Probabilities are whole numbers of 2^-48 held as floats. Their sums are exact, so chunks of
EoS add up to the same bits in any order.
"""

import numpy as np

from ccal.kernels.compile import fast_inner, helper, inner, kernel
from ccal.kernels.curves import MAX_RADIUS, MIN_RADIUS, Curves, locate, value_at
from ccal.kernels.events.cells import HIGH, LOW, MEAN, Cells, value_range
from ccal.kernels.types import Floats

WHOLE = 2.0**48
RADIUS_BINS, RADIUS_STEP = 4000, (MAX_RADIUS - MIN_RADIUS) / 4000
MASS_BINS = 2048
STRAIGHT_BINS, PIECES = 50, 6  # a curve that spans more bins within a slab is cut into pieces


@inner
def _column_scales(terms: Floats, curves: Curves, probability: Floats) -> Floats:
    """Factors that make each EoS's terms sum to its probability."""
    scale = np.zeros(terms.shape[1])
    for cell in range(terms.shape[0]):
        for column in range(terms.shape[1]):
            scale[column] += terms[cell, column]
    for eos in range(probability.size):
        total = 0.0
        for column in range(curves.first_column[eos], curves.first_column[eos + 1]):
            total += scale[column]
        for column in range(curves.first_column[eos], curves.first_column[eos + 1]):
            scale[column] = WHOLE * probability[eos] / total if total > 0 else 0.0
    return scale


@fast_inner
def _add_cell(terms: Floats, scale: Floats, slab_1: Floats, slab_2: Floats) -> float:
    total = 0.0
    for column in range(terms.size):
        weight = np.rint(terms[column] * scale[column])
        slab_1[column] += weight
        slab_2[column] += weight
        total += weight
    return total


@helper
def radius_scatter(weights: Floats, masses: Floats, radius: Floats, column: int) -> float:
    """The standard deviation of one column's radius over weighted masses."""
    total, first, second = 0.0, 0.0, 0.0
    for i in range(masses.size):
        value = value_at(radius, masses[i], column)
        total, first = total + weights[i], first + weights[i] * value
        second += weights[i] * value * value
    return float(np.sqrt(max(second / total - (first / total) ** 2, 0.0))) if total > 0 else 0.0


@helper
def _span(end_0: float, end_1: float, blur: float) -> tuple[float, float]:
    """The first bin and one past the last between two radii, widened by `blur`."""
    middle = (0.5 * (end_0 + end_1) - MIN_RADIUS) * (1 / RADIUS_STEP)
    half = np.sqrt(0.25 * (end_1 - end_0) ** 2 + 3 * blur**2) * (1 / RADIUS_STEP)
    start = np.floor(min(max(middle - half, 0.0), RADIUS_BINS - 1.0))
    return start, np.floor(min(max(middle + half, 0.0), RADIUS_BINS - 1.0)) + 1


@inner
def _deposit(
    weights: Floats,
    extent: Floats,
    radius: Floats,
    maximum_mass: Floats,
    blur: Floats,
    steps: Floats,
    bins: Floats,
) -> None:
    """Spread each column's weight evenly over the radii that one slab of masses has."""
    low, high = extent[LOW], extent[HIGH]
    node_0, part_0 = locate(low)
    node_1, part_1 = locate(high)
    below_0, above_0 = radius[node_0], radius[node_0 + 1]
    below_1, above_1 = radius[node_1], radius[node_1 + 1]
    starts, stops, heights = bins[0], bins[1], bins[2]
    for k in range(weights.size):
        end_0 = below_0[k] + part_0 * (above_0[k] - below_0[k])
        end_1 = below_1[k] + part_1 * (above_1[k] - below_1[k])
        starts[k], stops[k] = _span(end_0, end_1, blur[k])
        heights[k] = np.rint(weights[k] / (stops[k] - starts[k]))
    for k in range(weights.size):
        if heights[k] == 0:
            continue
        if maximum_mass[k] > high and stops[k] - starts[k] < STRAIGHT_BINS:
            steps[np.uint32(np.int32(starts[k]))] += heights[k]
            steps[np.uint32(np.int32(stops[k]))] -= heights[k]
            continue
        # The curve bends, jumps or ends within the slab, so follow it in pieces.
        step = (max(min(high, maximum_mass[k]), low) - low) / PIECES
        end_1 = value_at(radius, low, k)
        for piece in range(1, PIECES + 1):
            end_0, end_1 = end_1, value_at(radius, low + piece * step, k)
            start, stop = _span(end_0, end_1, blur[k])
            height = np.rint(weights[k] / (PIECES * (stop - start)))
            steps[int(start)] += height
            steps[int(stop)] -= height


@kernel
def accumulate_posterior(
    cells: Cells,
    stars: tuple[int, int],
    terms: Floats,
    curves: Curves,
    probability: Floats,
    smoothing: float,
    out: Floats,
) -> None:
    """Write one chunk of EoS's share of the posterior into `out[star]`, for each of `stars`.

    A row holds the first differences of a radius histogram, then each cell's probability.
    `smoothing` blurs each EoS's radii by that multiple of their own scatter, as a KDE does.
    """
    scale, columns = _column_scales(terms, curves, probability), terms.shape[1]
    slabs = np.zeros((2, cells.slab_extent.shape[2], columns))
    for cell in range(terms.shape[0]):
        slab_1, slab_2 = slabs[0, cells.slab[0, cell]], slabs[1, cells.slab[1, cell]]
        total = _add_cell(terms[cell], scale, slab_1, slab_2)
        out[stars[0], RADIUS_BINS + 1 + cell] = out[stars[1], RADIUS_BINS + 1 + cell] = total
    blur, bins = np.zeros(columns), np.empty((3, columns))
    for star in range(stars[0], stars[1] + 1):
        extent, radius = cells.slab_extent[star], curves.radius[star]
        if smoothing > 0:
            for k in range(columns):
                blur[k] = smoothing * radius_scatter(slabs[star, :, k], extent[MEAN], radius, k)
        for slab in range(extent.shape[1]):
            if extent[MEAN, slab] > 0:
                weights, masses = slabs[star, slab], extent[:, slab]
                _deposit(weights, masses, radius, curves.maximum_mass, blur, out[star], bins)


@inner
def _histogram_quantiles(histogram: Floats, start: float, step: float, levels: Floats) -> Floats:
    total, below, bin_ = histogram.sum(), 0.0, 0
    quantiles = np.full(levels.size, np.nan)
    for i in range(levels.size if total > 0 else 0):
        while below + histogram[bin_] < levels[i] * total:
            below, bin_ = below + histogram[bin_], bin_ + 1
        quantiles[i] = start + step * (bin_ + (levels[i] * total - below) / histogram[bin_])
    return quantiles


@kernel
def radius_quantiles(accumulated: Floats, levels: Floats) -> Floats:
    return _histogram_quantiles(
        np.cumsum(accumulated[:RADIUS_BINS]), MIN_RADIUS, RADIUS_STEP, levels
    )


@kernel
def mass_quantiles(
    cells: Cells,
    star: int,
    heaviest_star: int,
    accumulated: Floats,
    maximum_mass: Floats,
    probability: Floats,
    levels: Floats,
) -> Floats:
    """Quantiles of the samples, reweighted so that each cell has its posterior probability.

    Within a cell, a sample counts as far as the probable EoS can hold its heaviest star.
    """
    heavy, count = cells.mass[heaviest_star], cells.weight.size
    low, high = value_range(heavy)
    per_mass = (MASS_BINS - 1) / max(high - low, 1e-9)
    held = np.zeros(MASS_BINS + 1)
    for eos in range(probability.size):
        if maximum_mass[eos] >= low:
            held[int(min((maximum_mass[eos] - low) * per_mass, MASS_BINS))] += probability[eos]
    for i in range(MASS_BINS - 1, -1, -1):
        held[i] += held[i + 1]
    weight, per_cell = np.empty(count), np.full(cells.total.size, 1e-300)
    for i in range(count):
        weight[i] = cells.weight[i] * held[np.uint32((heavy[i] - low) * per_mass)]
        per_cell[np.uint32(cells.of_sample[i])] += weight[i]
    for cell in range(per_cell.size):
        per_cell[cell] = accumulated[RADIUS_BINS + 1 + cell] / WHOLE / per_cell[cell]

    mass, histogram = cells.mass[star], np.zeros(MASS_BINS)
    low, high = value_range(mass)
    per_mass = (MASS_BINS - 1) / max(high - low, 1e-9)
    for i in range(count):
        share = weight[i] * per_cell[np.uint32(cells.of_sample[i])]
        histogram[np.uint32((mass[i] - low) * per_mass)] += share
    return _histogram_quantiles(histogram, low, 1 / per_mass, levels)
