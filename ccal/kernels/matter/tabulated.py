"""Matter for the solver, from a table of pressure and energy density."""

import numpy as np

from ccal.kernels.compile import kernel
from ccal.kernels.matter.structure import (
    ENERGY,
    LEAST_CENTRAL_PRESSURE,
    PRESSURE,
    RATE,
    TOP_ENTHALPY,
)
from ccal.kernels.types import Floats

SURFACE_PRESSURE = 1e-27  # m^-2; what lies beyond is under a metre thick
CRUST_STEP = 0.4  # in ln p, where no star has its centre
TABLE_STEP = 0.02


@kernel
def pressure_steps(breaks: Floats, step: float) -> Floats:
    """ln p at the bottom, middle and top of steps that are even between the given breaks."""
    counts = np.empty(breaks.size - 1, np.int64)
    for i in range(counts.size):
        in_crust = breaks[i + 1] < np.log(LEAST_CENTRAL_PRESSURE)
        counts[i] = np.ceil((breaks[i + 1] - breaks[i]) / (CRUST_STEP if in_crust else step))
    points, row = np.empty((counts.sum(), 3)), 0
    for i in range(counts.size):
        for j in range(counts[i]):
            for point in range(3):
                along = (j + 1e-9 + point * (0.5 - 1e-9)) / counts[i]  # inside, for jumps
                points[row, point] = breaks[i] + along * (breaks[i + 1] - breaks[i])
            row += 1
    return points


@kernel
def matter_at(log_pressure: Floats, energy: Floats) -> Floats:
    """Matter on the steps of `pressure_steps`, up to the solver's top enthalpy."""
    matter, enthalpy = np.empty((3, *energy.shape)), 0.0
    for step in range(energy.shape[0]):
        for point in range(3):
            p, e = np.exp(log_pressure[step, point]), energy[step, point]
            matter[PRESSURE, step, point], matter[ENERGY, step, point] = p, e
            matter[RATE, step, point] = (
                (log_pressure[step, 2] - log_pressure[step, 0]) * p / (e + p)
            )
        enthalpy += matter[RATE, step, 1]
        if enthalpy > TOP_ENTHALPY:
            return matter[:, : step + 1].copy()
    return matter


def table_matter(pressure: Floats, energy: Floats) -> Floats:
    """Interpolate as a power law between rows, which must be positive and not decrease."""
    log_p, log_e = np.log(pressure), np.log(energy)
    low, core = max(log_p[0], np.log(SURFACE_PRESSURE)), np.log(LEAST_CENTRAL_PRESSURE / 2)
    breaks = [low]
    # A rise in density within less than a step is a jump, and must fall between two steps.
    jumps = np.flatnonzero((np.diff(log_p) < TABLE_STEP / 2) & (np.diff(log_e) > TABLE_STEP))
    log_p[jumps + 1] = log_p[jumps]
    for point in sorted([core, *log_p[jumps]]):
        if breaks[-1] + TABLE_STEP < point < log_p[-1] - TABLE_STEP:
            breaks.append(point)
    points = pressure_steps(np.array([*breaks, log_p[-1]]), TABLE_STEP)
    return matter_at(points, np.exp(np.interp(points, log_p, log_e)))
