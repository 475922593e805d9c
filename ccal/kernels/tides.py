"""Algebra of masses and tidal deformabilities, and the priors that PE puts on them.

The plain functions take scalars or arrays, from NumPy or from inside a kernel.
"""

from typing import Any

import numpy as np

from ccal.kernels.compile import kernel, shared
from ccal.kernels.types import Floats

FLAT_IN_TILDE, FLAT_IN_COMPONENTS, POSITIVE_COMPONENTS, FLAT_IN_LAMBDA_2 = range(4)


def chirp_mass(mass_1: Any, mass_2: Any) -> Any:
    return (mass_1 * mass_2) ** 0.6 / (mass_1 + mass_2) ** 0.2


def component_masses(chirp: Any, mass_ratio: Any) -> tuple[Any, Any]:
    mass_1 = chirp * (1 + mass_ratio) ** 0.2 / mass_ratio**0.6
    return mass_1, mass_1 * mass_ratio


def partner_mass(one: Floats, chirp: Floats) -> Floats:
    """The other mass: the one positive root of x^3 = a (x + 1), with x = other / one."""
    a = ((chirp / one) ** 5).astype(complex)
    root = (a / 2 + np.sqrt(a * a / 4 - a**3 / 27)) ** (1 / 3)
    return np.asarray(one * (root + a / (3 * root)).real)


def mass_ratio_of(eta: Any) -> Any:
    """The ratio q <= 1 that has the symmetric mass ratio `eta`."""
    difference = np.sqrt(np.maximum(1 - 4 * eta, 0))
    return (1 - difference) / (1 + difference)


@shared
def tilde_coefficients(q: Any) -> tuple[Any, Any]:
    """(a, b) in Lambda-tilde = a Lambda1 + b Lambda2."""
    scale = (16 / 13) / (1 + q) ** 5
    return scale * (12 * q + 1), scale * (12 + q) * q**4


@shared
def delta_coefficients(q: Any) -> tuple[Any, Any]:
    """(c, d) in delta-Lambda-tilde = c Lambda1 + d Lambda2 (Wade et al. 2014)."""
    eta = q / (1 + q) ** 2
    even = (1 - q) / (1 + q) * (1319 + eta * (-13272 + 8944 * eta))
    odd = 1319 + eta * (-15910 + eta * (32850 + 3380 * eta))
    return (even + odd) / 2638, (even - odd) / 2638


def component_lambdas(q: Any, tilde: Any, delta: Any) -> tuple[Any, Any]:
    (a, b), (c, d) = tilde_coefficients(q), delta_coefficients(q)
    return (d * tilde - b * delta) / (a * d - b * c), (a * delta - c * tilde) / (a * d - b * c)


@shared
def lambda_1_range(kind: int, bounds: Floats, q: Any, tilde: Any) -> tuple[Any, Any]:
    """What the PE's prior allows of Lambda1 on a line of constant Lambda-tilde."""
    (a, b), (c, d) = tilde_coefficients(q), delta_coefficients(q)
    slope = c - d * a / b  # of delta-Lambda-tilde along the line
    middle, reach = -d * tilde / (b * slope), bounds[2] / abs(slope)
    if kind == FLAT_IN_TILDE:
        return middle - reach, middle + reach
    low, high = np.maximum((tilde - b * bounds[1]) / a, 0.0), np.minimum(tilde / a, bounds[0])
    if kind == POSITIVE_COMPONENTS:
        return np.maximum(low, middle - reach), np.minimum(high, middle + reach)
    return low, high


@kernel
def tidal_prior_density(kind: int, bounds: Floats, mass: Floats, tilde: Floats) -> Floats:
    """The PE's prior density of each sample's Lambda-tilde given its masses, up to a constant.

    `bounds` holds the upper limits of Lambda1, Lambda2 and |delta-Lambda-tilde|.
    """
    density = np.ones(tilde.size)
    if kind == FLAT_IN_TILDE:
        return density
    for i in range(tilde.size):
        q = mass[1, i] / mass[0, i]
        a, b = tilde_coefficients(q)
        if kind == FLAT_IN_LAMBDA_2:
            density[i] = 1 / b
            continue
        low, high = lambda_1_range(kind, bounds, q, tilde[i])
        c, d = delta_coefficients(q)
        per_length = abs(c - d * a / b) if kind == POSITIVE_COMPONENTS else 1 / b
        # Floored at the prior's far corner, or one sample there could outweigh the rest.
        density[i] = per_length * max(high - low, 0.002 * min(tilde[i] / a, bounds[0]))
    return density
