"""Algebra of masses and tidal deformabilities, and the priors that PE puts on them.

The plain functions take scalars or arrays, from NumPy or from inside a kernel.
"""

from typing import Any

import numpy as np

from ccal.kernels.compile import Floats, kernel, shared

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
        # The range of Lambda1 that the bounds leave on this line of constant Lambda-tilde.
        low, high = max((tilde[i] - b * bounds[1]) / a, 0.0), min(tilde[i] / a, bounds[0])
        per_length = 1 / b
        if kind == POSITIVE_COMPONENTS:
            c, d = delta_coefficients(q)
            slope, start = c - d * a / b, d * tilde[i] / b  # of delta-Lambda-tilde along the line
            per_length = abs(slope)
            middle, reach = -start / slope, bounds[2] / per_length
            low, high = max(low, middle - reach), min(high, middle + reach)
        # Floored at the prior's far corner, or one sample there could outweigh the rest.
        density[i] = per_length * max(high - low, 0.002 * min(tilde[i] / a, bounds[0]))
    return density
