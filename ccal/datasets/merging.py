"""Put several results side by side, after checking that they belong together."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import xarray as xr

from ccal.datasets.labelling import require
from ccal.errors import CcalError, about, listing


def _check_alike(first: xr.Dataset, other: xr.Dataset, priors: list[str]) -> None:
    same_set = first.attrs["eos_fingerprint"] == other.attrs["eos_fingerprint"]
    if not (same_set and first.indexes["eos"].equals(other.indexes["eos"])):
        raise CcalError("its EoS set is not the first's; run both on one set")
    if first.attrs["eos_prior"] != other.attrs["eos_prior"]:
        raise CcalError("its EoS prior is not the first's; run both with one")
    for name in priors:
        if first.attrs["mass_priors"][name] != other.attrs["mass_priors"][name]:
            raise CcalError(f"its mass prior {name} is defined otherwise than the first's")


def _matching(names: Sequence[str], patterns: Sequence[str]) -> np.ndarray:
    found = np.zeros(len(names), bool)
    exact = {name: i for i, name in enumerate(names)}
    for pattern in patterns:
        own = (
            [exact[pattern]]
            if pattern in exact
            else [i for i, name in enumerate(names) if fnmatchcase(name, pattern)]
        )
        if not own:
            raise CcalError(f"no event matches {pattern}; there are {listing(names)}")
        found[own] = True
    return found


def _distinct_names(parts: list[xr.Dataset]) -> list[str]:
    """Simulations reuse names for other binaries, so those get their store's number."""
    keys = [
        (name, number, tuple(np.nan_to_num(mass).round(2)))
        for number, part in enumerate(parts, 1)
        for name, mass in zip(part.event.values.tolist(), part.injected_mass.values, strict=True)
    ]
    names, binaries = Counter(key[0] for key in keys), Counter(key[::2] for key in keys)
    return [
        f"{name} ({number})"
        if names[name] > 1 and binaries[name, mass] == 1 and any(mass)
        else name
        for name, number, mass in keys
    ]


def aligned(
    results: Sequence[xr.Dataset], priors: list[str], only: Sequence[str], exclude: Sequence[str]
) -> list[xr.Dataset]:
    """The chosen events of each, under the mass priors given, or else those that all have."""
    parts = [require(one, "results") for one in results]
    if not parts:
        raise CcalError("no results were given")
    common = [
        n for n in parts[0].mass_prior.values if all(n in p.indexes["mass_prior"] for p in parts)
    ]
    if not common or set(priors) - set(common):
        raise CcalError(
            f"the mass priors that all the results have are: {listing(common) or 'none'}; "
            "choose among those, or run again"
        )
    for number, part in enumerate(parts[1:], 2):
        with about(f"results {number}"):
            _check_alike(parts[0], part, priors or common)
    names = _distinct_names(parts)
    kept = ~_matching(names, exclude) & (_matching(names, only) if only else True)
    if not kept.any():
        raise CcalError("the selection leaves no event")
    cuts = np.cumsum([part.sizes["event"] for part in parts])[:-1]
    pieces = zip(parts, np.split(np.array(names, object), cuts), np.split(kept, cuts), strict=True)
    return [
        part.assign_coords(event=own)
        .isel(event=slice(None) if keep.all() else keep)
        .sel(mass_prior=priors or common)
        for part, own, keep in pieces
        if keep.any()
    ]


def facts_of(parts: list[xr.Dataset], name: str) -> Any:
    return np.concatenate(
        [part[name].values for part in parts], axis=parts[0][name].get_axis_num("event")
    )
