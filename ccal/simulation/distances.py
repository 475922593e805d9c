"""Sources that are uniform in comoving volume and in their own time."""

from functools import lru_cache

import numpy as np

from ccal.kernels.types import Floats
from ccal.models.cosmology import DEFAULT_COSMOLOGY, redshift_at


@lru_cache
def distance_prior(bounds: tuple[float, float]) -> tuple[Floats, Floats]:
    """Luminosity distances, and their density up to a constant: bilby's UniformSourceFrame."""
    distance = np.geomspace(*bounds, 300)
    stretch = 1 + redshift_at(distance, DEFAULT_COSMOLOGY)
    return distance, np.gradient((distance / stretch) ** 3, distance, edge_order=2) / stretch
