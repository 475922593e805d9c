"""Algebra of masses and tidal deformabilities, on scalars or arrays. It needs no numba."""

from typing import Any

import numpy as np

from ccal.kernels.types import Floats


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


def tilde_coefficients(q: Any) -> tuple[Any, Any]:
    """(a, b) in Lambda-tilde = a Lambda1 + b Lambda2."""
    scale = (16 / 13) / (1 + q) ** 5
    return scale * (12 * q + 1), scale * (12 + q) * q**4


def delta_coefficients(q: Any) -> tuple[Any, Any]:
    """(c, d) in delta-Lambda-tilde = c Lambda1 + d Lambda2 (Wade et al. 2014)."""
    eta = q / (1 + q) ** 2
    even = (1 - q) / (1 + q) * (1319 + eta * (-13272 + 8944 * eta))
    odd = 1319 + eta * (-15910 + eta * (32850 + 3380 * eta))
    return (even + odd) / 2638, (even - odd) / 2638


def effective_tides(q: Any, lambda_1: Any, lambda_2: Any) -> tuple[Any, Any]:
    """Lambda-tilde and delta-Lambda-tilde."""
    (a, b), (c, d) = tilde_coefficients(q), delta_coefficients(q)
    return a * lambda_1 + b * lambda_2, c * lambda_1 + d * lambda_2


def component_lambdas(q: Any, tilde: Any, delta: Any) -> tuple[Any, Any]:
    (a, b), (c, d) = tilde_coefficients(q), delta_coefficients(q)
    return (d * tilde - b * delta) / (a * d - b * c), (a * delta - c * tilde) / (a * d - b * c)
