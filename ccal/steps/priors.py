"""The priors that a user names: built in, in a file, or as Python objects."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ccal.datasets.fingerprints import fingerprint
from ccal.errors import CcalError, listing
from ccal.files.paths import file_name, is_file
from ccal.graph.run import EOS_PER_TASK
from ccal.models.eos_priors import as_probabilities, flat_in_radius
from ccal.models.mass_priors import BUILT_IN, Density, MassPrior
from ccal.readers.eos_weights import read_weights
from ccal.readers.mass_prior import read_mass_prior
from ccal.steps.arguments import as_list

FUNCTION = "a Python function"
_OnePrior: TypeAlias = str | os.PathLike[str] | Density
MassPriors: TypeAlias = _OnePrior | Sequence[_OnePrior] | Mapping[str, _OnePrior]
EosPrior: TypeAlias = str | os.PathLike[str] | ArrayLike


def _mass_prior(choice: _OnePrior) -> MassPrior:
    if callable(choice):
        name = getattr(choice, "__name__", "custom").replace("<lambda>", "custom")
        return MassPrior(name, choice, definition=FUNCTION)
    choice = os.fspath(choice)
    if choice.lower() in BUILT_IN:
        return BUILT_IN[choice.lower()]
    if not is_file(choice):
        raise CcalError(f"the mass prior {choice} is neither a file nor one of {listing(BUILT_IN)}")
    return read_mass_prior(choice)


def mass_priors(choices: MassPriors) -> tuple[MassPrior, ...]:
    if isinstance(choices, Mapping):
        found = {name: _mass_prior(choice) for name, choice in choices.items()}
        priors = [
            MassPrior(name, p.density, p.frame, p.definition or p.name) for name, p in found.items()
        ]
    else:
        priors = [_mass_prior(choice) for choice in as_list(choices)]
    names = [prior.name for prior in priors]
    if not names or len(set(names)) < len(names):
        raise CcalError(
            f"give one or more mass priors with different names, not [{listing(names)}]"
        )
    return tuple(priors)


def eos_probabilities(choice: EosPrior, eos: xr.Dataset) -> tuple[Any, str]:
    """The probabilities, which may be lazy, and a description that identifies them."""
    count = eos.sizes["eos"]
    if isinstance(choice, xr.DataArray) and "eos" in choice.indexes:
        choice = choice.reindex(eos=eos.eos)
    if not isinstance(choice, str | os.PathLike):
        if np.shape(choice) != (count,):
            raise CcalError(f"the EoS prior has shape {np.shape(choice)}; give {count} weights")
        weights = as_probabilities(np.asarray(choice, float))
        return weights, f"weights {fingerprint(weights)}"
    choice = os.fspath(choice)
    if choice == "equal":
        return da.full(count, 1 / count, chunks=EOS_PER_TASK), choice
    if choice == "flat-radius":
        radius = da.asarray(eos.radius.sel(mass=1.4).data).rechunk(-1)
        return radius.map_blocks(flat_in_radius, meta=np.empty(0)), choice
    if not is_file(choice):
        raise CcalError(f"the EoS prior {choice} is neither a file nor one of equal, flat-radius")
    weights = read_weights(choice, eos.eos.values.tolist())
    return weights, f"{file_name(choice)} {fingerprint(weights)}"
