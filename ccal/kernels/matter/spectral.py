"""The four-parameter spectral EoS, ln Gamma = sum of gamma_i x^i with x = ln(p / p0)."""

import numpy as np

from ccal.kernels.compile import helper, kernel
from ccal.kernels.matter.structure import ENERGY, PRESSURE, RATE, TOP_ENTHALPY
from ccal.kernels.types import Floats

JOIN_PRESSURE = 4.43784199e-13  # p0, m^-2
JOIN_ENERGY = 9.54629006e-11  # e0, m^-2
X_MAX = 12.3081

# The LVC's prior (LIGO-P1800115).
PRIOR_BOX = np.array([[0.2, -1.6, -0.6, -0.02], [2.0, 1.7, 0.6, 0.02]])
LOG_GAMMA_RANGE = np.log([0.6, 4.5])


@helper
def _index(gamma: Floats, x: float) -> float:
    return float(np.exp(gamma[0] + x * (gamma[1] + x * (gamma[2] + x * gamma[3]))))


@kernel
def spectral_matter(gamma: Floats, crust: Floats, dx: float) -> Floats:
    """The crust, then a core from de/dx = (e + p) / Gamma in equal steps of x."""
    below, steps = crust.shape[1], int(X_MAX / dx + 0.5)
    dx = X_MAX / steps
    matter = np.empty((3, below + steps, 3))
    for quantity in range(3):
        for step in range(below):
            for point in range(3):
                matter[quantity, step, point] = crust[quantity, step, point]
    growth = np.exp(dx / 2)
    p0, e0, soft0, enthalpy = JOIN_PRESSURE, JOIN_ENERGY, dx / _index(gamma, 0.0), 0.0
    for step in range(steps):
        p1, p2 = p0 * growth, p0 * growth * growth
        soft1, soft2 = dx / _index(gamma, (step + 0.5) * dx), dx / _index(gamma, (step + 1) * dx)
        k1 = soft0 * (e0 + p0)
        k2 = soft1 * (e0 + k1 / 2 + p1)
        k3 = soft1 * (e0 + k2 / 2 + p1)
        e2 = e0 + (k1 + 2 * (k2 + k3) + soft2 * (e0 + k3 + p2)) / 6
        e1 = (e0 + e2) / 2 + (k1 - soft2 * (e2 + p2)) / 8
        for point, (p, e) in enumerate(((p0, e0), (p1, e1), (p2, e2))):
            matter[PRESSURE, below + step, point] = p
            matter[ENERGY, below + step, point] = e
            matter[RATE, below + step, point] = dx * p / (e + p)
        p0, e0, soft0 = p2, e2, soft2
        enthalpy += matter[RATE, below + step, 1]
        if enthalpy > TOP_ENTHALPY:
            return matter[:, : below + step + 1].copy()
    return matter


def spectral_from_cube(unit: Floats) -> tuple[Floats, np.ndarray]:
    """Coefficients for points of the unit cube, and which lie where the prior lets Gamma lie.

    The cube holds ln Gamma at four pressures. That is linear in the coefficients, so uniform
    draws stay uniform, and few are wasted where the prior's own box wastes 1,899 in 1,900.
    """
    anchors = np.vander(X_MAX * np.array([0, 0.25, 0.75, 1]), increasing=True)
    low, high = LOG_GAMMA_RANGE
    least = np.array([PRIOR_BOX[0, 0], low, low, low])
    gamma = np.einsum("ij,nj->ni", np.linalg.inv(anchors), least + (high - least) * unit)
    _, g1, g2, g3 = gamma.T
    with np.errstate(invalid="ignore"):
        turning = (-g2 + np.array([[-1], [1]]) * np.sqrt(g2 * g2 - 3 * g1 * g3)) / (3 * g3)
    x = np.clip(np.nan_to_num(turning), 0, X_MAX)
    extremes = gamma[:, 0] + x * (g1 + x * (g2 + x * g3))
    in_range = ((low <= extremes) & (extremes <= high)).all(axis=0)
    in_box = ((PRIOR_BOX[0] <= gamma) & (gamma <= PRIOR_BOX[1])).all(axis=1)
    return gamma, in_range & in_box
