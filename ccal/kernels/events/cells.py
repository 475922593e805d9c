"""Group an event's samples into about a hundred cells in the plane of the two masses.

Later kernels work on cells, so their cost does not depend on the number of samples.
"""

from typing import NamedTuple

import numpy as np

from ccal.kernels.compile import fast_inner, helper, inner, kernel
from ccal.kernels.types import Floats, Integers

MAX_CELLS = 96
SLAB_COUNTS = (28, 20, 14, 11, 9)  # the finest grid that fills at most MAX_CELLS is used
MEAN, LOW, HIGH = range(3)


class Cells(NamedTuple):
    """A slab is a range of one star's mass; a cell is where two slabs cross."""

    mass: Floats  # (star, sample)
    weight: Floats  # per sample, summing to 1
    of_sample: Integers
    total: Floats  # weight per cell
    extent: Floats  # (star, MEAN | LOW | HIGH, cell)
    slab: Integers  # (star, cell)
    slab_extent: Floats  # (star, MEAN | LOW | HIGH, slab)


@helper
def squash(x: float) -> float:
    """Map the real line onto (-1, 1), keeping most of the range for the neighbourhood of 0."""
    return x / (1 + abs(x))


@fast_inner
def centre_and_spread(values: Floats, weight: Floats) -> tuple[float, float]:
    """The mean, and a Gaussian's sigma from the mean deviation, which strays barely move."""
    total, centre, deviation = 0.0, 0.0, 0.0
    for i in range(values.size):
        total += weight[i]
        centre += weight[i] * values[i]
    centre /= total
    for i in range(values.size):
        deviation += weight[i] * abs(values[i] - centre)
    return centre, max(1.2533 * deviation / total, 1e-7 * abs(centre))


@inner
def value_range(values: Floats) -> tuple[float, float]:
    low = high = values[0]
    for i in range(values.size):
        low, high = min(low, values[i]), max(high, values[i])
    return low, high


@kernel
def distinct_square_weights(mass: Floats, tilde: Floats, weight: Floats) -> Floats:
    """Each sample's weight times that of all its copies; these sum to 1 / (effective size).

    Copies share a mass ratio and a Lambda-tilde: samplers redraw the distance for each copy.
    """
    count = tilde.size
    pairs = np.empty(2 * count, np.float32)
    for i in range(count):
        pairs[2 * i], pairs[2 * i + 1] = mass[1, i] / mass[0, i], tilde[i]
    keys = pairs.view(np.uint64)
    bits = int(np.log2(count)) + 3
    slots, mask = np.zeros(1 << bits, np.int32), np.uint64((1 << bits) - 1)
    original, pooled = np.empty(count, np.int32), np.zeros(count)
    for i in range(count):
        slot = (keys[i] * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits)
        while slots[slot] and keys[slots[slot] - 1] != keys[i]:
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            slots[slot] = i + 1
        original[i] = slots[slot] - 1
        pooled[original[i]] += weight[i]
    squares = np.empty(count)
    for i in range(count):
        squares[i] = weight[i] * pooled[original[i]]
    return squares


@helper
def _extents(moments: Floats, group: Integers, extent: Floats) -> None:
    """Pool cells' moments by `group`; give each group the flat range of equal mean and variance."""
    for target in range(extent.shape[1]):
        total, first, second, low, high = 0.0, 0.0, 0.0, np.inf, -np.inf
        for cell in range(group.size):
            if group[cell] == target:
                total, first = total + moments[cell, 0], first + moments[cell, 1]
                second += moments[cell, 2]
                low, high = min(low, moments[cell, 3]), max(high, moments[cell, 4])
        if total > 0:
            mean = first / total
            half = np.sqrt(3 * max(second / total - mean * mean, 0.0))
            extent[MEAN, target] = mean
            extent[LOW, target] = max(mean - half, low)
            extent[HIGH, target] = max(min(mean + half, high), extent[LOW, target] + 1e-5)


@kernel
def group_into_cells(mass: Floats, weight: Floats) -> Cells:
    count = weight.size
    position = np.empty((2, count), np.float32)
    for star in range(2):
        centre, spread = centre_and_spread(mass[star], weight)
        scale = 1 / (3 * spread)
        lowest, highest = value_range(mass[star])
        start = squash((lowest - centre) * scale)
        stretch = 0.9999 / max(squash((highest - centre) * scale) - start, 1e-9)
        for i in range(count):
            position[star, i] = (squash((mass[star, i] - centre) * scale) - start) * stretch

    of_sample, slab_of = np.empty(count, np.int32), np.empty((2, MAX_CELLS), np.int64)
    cells, slabs = 0, 0
    for slabs in SLAB_COUNTS:
        numbering, cells = np.zeros((slabs, slabs), np.int32), 0
        for i in range(count):
            row, column = int(position[0, i] * slabs), int(position[1, i] * slabs)
            if not numbering[row, column]:
                if cells == MAX_CELLS:
                    break
                slab_of[0, cells], slab_of[1, cells] = row, column
                cells += 1
                numbering[row, column] = cells
            of_sample[i] = numbering[row, column] - 1
        else:
            break

    total, slab = np.empty(cells), slab_of[:, :cells].copy()
    extent, slab_extent = np.zeros((2, 3, cells)), np.zeros((2, 3, slabs))
    for star in range(2):
        moments = np.zeros((cells, 5))  # weight, first and second moments, least, greatest
        moments[:, 3] = np.inf
        for i in range(count):
            own, m = np.uint32(of_sample[i]), mass[star, i]
            moments[own, 0] += weight[i]
            moments[own, 1] += weight[i] * m
            moments[own, 2] += weight[i] * m * m
            moments[own, 3], moments[own, 4] = min(moments[own, 3], m), max(moments[own, 4], m)
        for cell in range(cells):
            total[cell] = moments[cell, 0]
        _extents(moments, np.arange(cells), extent[star])
        _extents(moments, slab[star], slab_extent[star])
    return Cells(mass, weight, of_sample, total, extent, slab, slab_extent)
