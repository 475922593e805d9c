"""The priors that PE puts on the tides, as densities along a line of constant Lambda-tilde."""

from typing import Any

import numpy as np

from ccal.kernels.compile import kernel, shared
from ccal.kernels.tides import delta_coefficients, tilde_coefficients
from ccal.kernels.types import Floats

FLAT_IN_TILDE, FLAT_IN_COMPONENTS, POSITIVE_COMPONENTS, FLAT_IN_LAMBDA_2 = range(4)

shared(tilde_coefficients)
shared(delta_coefficients)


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
