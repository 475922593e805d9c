"""Prior probabilities over an EoS set."""

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.types import Floats

RADIUS_BIN = 0.1  # km


def as_probabilities(weights: Floats) -> Floats:
    if not 0 <= weights.min() <= weights.max() < np.inf or weights.max() == 0:
        raise CcalError("EoS weights must be finite, not negative, and not all zero")
    return np.asarray(weights / weights.sum(), float)


def flat_in_radius(radius: Floats) -> Floats:
    """Weights under which R(1.4) is flat between its least and greatest values in the set.

    The members of each 0.1 km bin share the stretch of radius that is nearer to them than to
    any other bin's. An EoS without a star of 1.4 Msun gets nothing.
    """
    held = np.flatnonzero(np.isfinite(radius))
    if held.size == 0:
        raise CcalError("flat-radius needs R(1.4), which no EoS in the set has")
    held = held[np.argsort(radius[held], kind="stable")]
    ordered = radius[held].astype(float)
    _, starts, counts = np.unique(ordered // RADIUS_BIN, return_index=True, return_counts=True)
    between = (ordered[starts[1:] - 1] + ordered[starts[1:]]) / 2
    widths = np.diff([ordered[0], *between, ordered[-1]])
    weights = np.zeros(radius.size)
    weights[held] = np.repeat(np.maximum(widths, 1e-9) / counts, counts)
    return as_probabilities(weights)
