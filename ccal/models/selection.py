"""Renormalise a mass population up to each EoS's maximum mass, given what is detected.

An event's likelihood is divided by the share of its population that is detected. The population's
own normalisation cancels in that ratio, which leaves the integral of the prior times the chance
of detection, over the masses that the EoS supports.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr

from ccal.errors import CcalError
from ccal.kernels.curves import MASS_GRID, MASS_STEP
from ccal.kernels.types import Floats
from ccal.models.mass_priors import LIGHTEST_STAR, MassPrior

_MIDDLES = MASS_GRID[:-1] + MASS_STEP / 2


class Selection(NamedTuple):
    detected: Floats  # (mass prior, maximum mass along MASS_GRID), as a share of that at the last

    @classmethod
    def of(cls, priors: list[MassPrior], detection: xr.DataArray) -> "Selection":
        from scipy.interpolate import RegularGridInterpolator  # a slow import, seldom needed

        if set(detection.dims) != {"mass_1", "mass_2"} or not (detection >= 0).all():
            raise CcalError("give the chance of detection along mass_1 and mass_2, with no gaps")
        detection = detection.transpose("mass_1", "mass_2").sortby(["mass_1", "mass_2"])
        axes = detection.mass_1.values, detection.mass_2.values
        rows, columns = np.tril_indices(_MIDDLES.size)
        masses = _MIDDLES[rows], _MIDDLES[columns]
        nearest = tuple(
            np.clip(mass, *axis[[0, -1]]) for mass, axis in zip(masses, axes, strict=True)
        )
        chance = RegularGridInterpolator(axes, detection.values)(nearest) / (1 + (rows == columns))
        curves = []
        for prior in priors:
            if prior.density is None or prior.frame != "source":
                raise CcalError(
                    f"the mass prior {prior.name} is not a population of source-frame masses, so "
                    "it cannot be renormalised; choose another with --mass-prior"
                )
            curves.append(np.append(0, np.bincount(rows, chance * prior.density(*masses)).cumsum()))
        if not np.min(curves, axis=0)[-1] > 0:
            raise CcalError("the network detects nothing of the population; give a smaller volume")
        return cls(np.array([curve / curve[-1] for curve in curves]))

    def share(self, maximum_mass: Floats) -> Floats:
        """Shape (mass prior, eos)."""
        shares = [np.interp(maximum_mass, MASS_GRID, curve) for curve in self.detected]
        return np.maximum(shares, 1e-6)


def log_flat_range(maximum_mass: Floats) -> Floats:
    """The normalisation of a single star's flat mass prior. Its detection ignores its mass."""
    return np.asarray(np.log(np.maximum(maximum_mass - LIGHTEST_STAR, MASS_STEP)))
