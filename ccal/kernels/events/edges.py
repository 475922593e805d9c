"""Find where a posterior is cut off by the PE's prior rather than by the data."""

import numpy as np

from ccal.kernels.compile import kernel
from ccal.kernels.events.cells import centre_and_spread, value_range
from ccal.kernels.types import Floats

PROBE = 0.25  # sigma
MIN_SAMPLES = 12


@kernel
def abrupt_ends(values: Floats) -> tuple[float, float, float]:
    """The lowest and highest values, each NaN unless samples crowd up to it; and the probe width.

    At a prior's bound the outer fifth of the probe holds about a fifth of the probe's samples.
    A natural tail leaves the probe almost empty, and a soft edge leaves its outer fifth so.
    """
    low, high = value_range(values)
    probe = PROBE * centre_and_spread(values, np.ones(values.size))[1]
    near_low = nearest_low = near_high = nearest_high = 0
    for i in range(values.size):
        near_low += values[i] < low + probe
        nearest_low += values[i] < low + probe / 5
        near_high += values[i] > high - probe
        nearest_high += values[i] > high - probe / 5
    cut_low = near_low >= MIN_SAMPLES and nearest_low >= 4 and 10 * nearest_low >= near_low
    cut_high = near_high >= MIN_SAMPLES and nearest_high >= 4 and 10 * nearest_high >= near_high
    return low if cut_low else np.nan, high if cut_high else np.nan, probe
