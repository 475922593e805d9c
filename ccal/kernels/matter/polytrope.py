"""The four-parameter piecewise polytrope of Read et al. (2009), on their fit to the SLy crust.

The coefficients are log10 of the pressure in dyn/cm^2 at 10^14.7 g/cm^3, and the adiabatic
indices below that density, up to 10^15 g/cm^3, and above.
"""

import numpy as np

from ccal.kernels.compile import inner, kernel
from ccal.kernels.matter.structure import KILOGRAM_PER_CUBIC_METRE, LEAST_CENTRAL_PRESSURE, PASCAL
from ccal.kernels.matter.tabulated import SURFACE_PRESSURE, matter_at, pressure_steps
from ccal.kernels.types import Floats

PRIOR_BOX = np.array([[33.6, 2.0, 1.1, 1.1], [35.4, 4.5, 4.5, 4.5]])
TOP_PRESSURE = 1e-7  # m^-2
_CRUST_INDEX = np.array([1.58424999, 1.28732904, 0.62223344, 1.35692395])
_FIRST_CONSTANT = 1.0801158752700761e7  # p / rho^index in the outermost piece, SI
# ln of rest-mass densities: the crust's three joins, LALSimulation's bridge, the core's two.
_JOINS = np.log(
    KILOGRAM_PER_CUBIC_METRE
    * np.array([2.44033979e10, 3.78358138e14, 2.62780487e15, 5e15, 1e16, 10**17.7, 1e18])
)
_FIRST_PRESSURE = np.log(PASCAL * _FIRST_CONSTANT * 2.44033979e10 ** _CRUST_INDEX[0])


@inner
def _corners(coefficients: Floats) -> tuple[Floats, Floats]:
    """ln rho and ln p at the corners of the broken line, from the surface to the top."""
    x, y = np.empty(9), np.empty(9)
    for i in range(7):
        x[i + 1] = _JOINS[i]
    y[0], y[1], y[8] = np.log(SURFACE_PRESSURE), _FIRST_PRESSURE, np.log(TOP_PRESSURE)
    x[0] = x[1] + (y[0] - y[1]) / _CRUST_INDEX[0]
    for i in (1, 2):
        y[i + 1] = y[i] + _CRUST_INDEX[i] * (x[i + 1] - x[i])
    y[6] = coefficients[0] * np.log(10) + np.log(PASCAL / 10)
    y[7] = y[6] + coefficients[2] * (x[7] - x[6])
    x[8] = x[7] + (y[8] - y[7]) / coefficients[3]
    # The core starts where it meets the crust; if they do not meet, a short piece bridges them.
    gap = y[6] - y[3] - _CRUST_INDEX[3] * (x[6] - x[3])
    meeting = x[6] - gap / (coefficients[1] - _CRUST_INDEX[3])
    if x[3] < meeting < x[6]:
        x[4], x[5] = (x[3] + meeting) / 2, meeting
    y[4] = y[3] + _CRUST_INDEX[3] * (x[4] - x[3])
    y[5] = y[6] + coefficients[1] * (x[5] - x[6])
    return x, y


@kernel
def polytrope_matter(coefficients: Floats, step: float) -> Floats:
    x, y = _corners(coefficients)
    breaks = np.array([y[0], y[2], y[3], np.log(LEAST_CENTRAL_PRESSURE / 2), y[8]])
    log_pressure = pressure_steps(breaks, step)
    energy = np.empty(log_pressure.shape)
    piece, index, rest = 0, _CRUST_INDEX[0], 1.0  # e = rest * rho + p / (index - 1)
    for row in range(len(energy)):
        for point in range(3):
            log_p = log_pressure[row, point]
            while piece < 7 and log_p > y[piece + 1]:
                piece += 1
                previous, index = index, (y[piece + 1] - y[piece]) / (x[piece + 1] - x[piece])
                rest += (1 / (previous - 1) - 1 / (index - 1)) * np.exp(y[piece] - x[piece])
            density = np.exp(x[piece] + (log_p - y[piece]) / index)
            energy[row, point] = rest * density + np.exp(log_p) / (index - 1)
    return matter_at(log_pressure, energy)


def polytropes_from_cube(unit: Floats) -> tuple[Floats, np.ndarray]:
    return PRIOR_BOX[0] + (PRIOR_BOX[1] - PRIOR_BOX[0]) * unit, np.ones(len(unit), bool)
