"""Find where a posterior is cut off by the PE's prior rather than by the data."""

import numpy as np

from ccal.kernels.compile import helper, kernel
from ccal.kernels.events.cells import centre_and_spread, value_range
from ccal.kernels.types import Floats

PROBE = 0.25  # sigma
MIN_SAMPLES = 12
NOISE = 15  # samples


@helper
def _is_cut(values: Floats, end: float, probe: float) -> bool:
    """At a prior's bound the outer fifth of the probe holds about a fifth of the probe's samples,
    and the next probe inwards at most twice as many. A natural tail leaves the probe almost
    empty, and a steep natural edge, such as q <= 1 gives the chirp mass, fails one of the two.
    """
    nearest = near = within_two = 0
    for i in range(values.size):
        depth = abs(values[i] - end)
        nearest += depth < probe / 5
        near += depth < probe
        within_two += depth < 2 * probe
    is_level = 10 * nearest >= near and within_two - near <= 2 * near + NOISE
    return near >= MIN_SAMPLES and nearest >= 4 and is_level


@kernel
def abrupt_ends(values: Floats) -> tuple[float, float, float]:
    """The lowest and highest values, each NaN unless samples crowd up to it; and the probe."""
    low, high = value_range(values)
    probe = PROBE * centre_and_spread(values, np.ones(values.size))[1]
    return (
        low if _is_cut(values, low, probe) else np.nan,
        high if _is_cut(values, high, probe) else np.nan,
        probe,
    )
