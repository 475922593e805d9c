"""`ccal run`: the evidence matrix and the radii, from events and an EoS set."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ccal.errors import CcalError, about, listing
from ccal.files.paths import file_name, is_url
from ccal.graph.analysis import AnalysisGraph, Plan
from ccal.identity import refuse_conditioned
from ccal.kernels.curves import MASS_GRID
from ccal.priors.eos import flat_in_radius, normalised, read_weights
from ccal.priors.mass import BUILT_IN, Density, MassPrior, check_removable
from ccal.priors.mass_file import read_mass_prior
from ccal.variables import (
    EOS,
    EOS_IN_RESULTS,
    PERCENTILES,
    QUANTILES,
    STARS,
    events_named,
    fingerprint,
    labelled,
    require,
)

METHODS = ("default", "paper", "components")
MAX_DRAWS = 1_000_000_000
_OnePrior: TypeAlias = str | os.PathLike[str] | Density
MassPriors: TypeAlias = _OnePrior | Sequence[_OnePrior] | Mapping[str, _OnePrior]
EosPrior: TypeAlias = str | os.PathLike[str] | ArrayLike


def run(
    events: xr.Dataset,
    eos: xr.Dataset,
    *,
    mass_prior: MassPriors = "pe",
    method: str = "default",
    eos_prior: EosPrior = "equal",
    draws: int = 0,
    seed: int = 0,
    chunks: Mapping[str, int] | None = None,
) -> xr.Dataset:
    """Evidences, and the radius and mass posteriors, of each event under each mass prior.

    A mass prior is `pe`, `uniform`, `double-gaussian`, a bilby prior file, or a function of
    the source-frame arrays (m1, m2) that returns a density. Give one, a list, or a dict that
    names them. `eos_prior` is `equal`, `flat-radius`, a file of weights, or one weight per EoS.
    `chunks` sets how many of `event` and `eos` a task takes, and never changes the result.

    The result is lazy if either input is backed by Dask.
    """
    results = _lazy_results(events, eos, mass_prior, method, eos_prior, draws, seed, chunks)
    return results if _is_lazy(events, eos) else results.compute()


def evidence(
    events: xr.Dataset, eos: xr.Dataset, *, mass_prior: MassPriors = "pe", method: str = "default"
) -> xr.Dataset:
    """Only the evidence matrix of `run`, with its errors and the effective sample sizes."""
    results = _lazy_results(events, eos, mass_prior, method, "equal", 0, 0, None)
    matrix = results[["log_evidence", "log_evidence_error", "effective_sample_size"]]
    return matrix if _is_lazy(events, eos) else matrix.compute()


def _is_lazy(*datasets: xr.Dataset) -> bool:
    return any(variable.chunks for dataset in datasets for variable in dataset.variables.values())


def _is_file(choice: str) -> bool:
    return is_url(choice) or Path(choice).expanduser().is_file()


def _mass_prior(choice: _OnePrior) -> MassPrior:
    if callable(choice):
        name = getattr(choice, "__name__", "custom").replace("<lambda>", "custom")
        return MassPrior(name, choice, definition="a Python function")
    choice = os.fspath(choice)
    if choice.lower() in BUILT_IN:
        return BUILT_IN[choice.lower()]
    if not _is_file(choice):
        raise CcalError(f"the mass prior {choice} is neither a file nor one of {listing(BUILT_IN)}")
    return read_mass_prior(choice)


def mass_priors(choices: MassPriors) -> tuple[MassPrior, ...]:
    if isinstance(choices, Mapping):
        found = {name: _mass_prior(choice) for name, choice in choices.items()}
        priors = [
            MassPrior(name, p.density, p.frame, p.definition or p.name) for name, p in found.items()
        ]
    elif isinstance(choices, str | os.PathLike) or callable(choices):
        priors = [_mass_prior(choices)]
    else:
        priors = [_mass_prior(choice) for choice in choices]
    names = [prior.name for prior in priors]
    if not names or len(set(names)) < len(names):
        raise CcalError(
            f"give one or more mass priors with different names, not [{listing(names)}]"
        )
    return tuple(priors)


def _eos_prior(choice: EosPrior, eos: xr.Dataset) -> tuple[Any, str]:
    """The probabilities, which may be lazy, and a description that identifies them."""
    count = eos.sizes["eos"]
    if isinstance(choice, xr.DataArray) and "eos" in choice.indexes:
        choice = choice.reindex(eos=eos.eos)
    if not isinstance(choice, str | os.PathLike):
        if np.shape(choice) != (count,):
            raise CcalError(f"the EoS prior has shape {np.shape(choice)}; give {count} weights")
        weights = normalised(np.asarray(choice, float))
        return weights, f"weights {fingerprint(weights)}"
    choice = os.fspath(choice)
    if choice == "equal":
        return np.full(count, 1 / count), choice
    if choice == "flat-radius":
        radius = da.asarray(eos.radius.sel(mass=1.4).data).rechunk(-1)
        return radius.map_blocks(flat_in_radius, meta=np.empty(0)), choice
    if not _is_file(choice):
        raise CcalError(f"the EoS prior {choice} is neither a file nor one of equal, flat-radius")
    weights = read_weights(choice, eos.eos.values.tolist())
    return weights, f"{file_name(choice)} {fingerprint(weights)}"


def check_settings(
    eos: xr.Dataset, mass_prior: MassPriors, method: str, eos_prior: EosPrior
) -> tuple[tuple[MassPrior, ...], Any, str]:
    """All that needs no event: the mass priors, and the EoS prior with its description."""
    if method not in METHODS:
        raise CcalError(f"the method must be one of {listing(METHODS)}, not {method!r}")
    return mass_priors(mass_prior), *_eos_prior(eos_prior, eos)


def _check_inputs(events: xr.Dataset, eos: xr.Dataset, plan: Plan) -> None:
    if not 0 <= plan.draws <= MAX_DRAWS or plan.seed < 0:
        raise CcalError(f"draws must lie between 0 and {MAX_DRAWS:,}, and the seed not below 0")
    if plan.chunks.keys() - {"event", "eos"} or min(plan.chunks.values(), default=1) < 1:
        raise CcalError("chunks takes a positive size for `event`, `eos` or both")
    if not np.array_equal(eos.mass, MASS_GRID):
        raise CcalError("the EoS set was sliced along `mass`; select along `eos` only")
    names = events.event.values
    if any(prior.density for prior in plan.priors):
        for pe_prior in np.unique(events.pe_mass_prior.values):
            with about(listing(names[events.pe_mass_prior.values == pe_prior])):
                check_removable(pe_prior)
    refuse_conditioned(
        names.tolist(), events.known_as.values.tolist(), events_named(eos.conditioned_on.values)
    )


def _lazy_results(
    events: xr.Dataset,
    eos: xr.Dataset,
    mass_prior: MassPriors,
    method: str,
    eos_prior: EosPrior,
    draws: int,
    seed: int,
    chunks: Mapping[str, int] | None,
) -> xr.Dataset:
    events, eos = require(events, "events"), require(eos, "eos")
    priors, probabilities, eos_prior_name = check_settings(eos, mass_prior, method, eos_prior)
    plan = Plan(priors, method, int(draws), int(seed), chunks or {})
    _check_inputs(events, eos, plan)
    carried = (
        "event",
        "snr",
        "injected_mass",
        "injected_lambda_tilde",
        "injected_radius",
        "known_as",
        "black_hole",
        "injected_eos_radius",
    )
    arrays = (
        {"mass_prior": [prior.name for prior in plan.priors], "star": STARS, "quantile": QUANTILES}
        | {"percentile": PERCENTILES}
        | {name: events[name].data for name in carried if name in events.variables}
        | AnalysisGraph(events, eos, probabilities, plan).arrays
        | {"event_fingerprint": events.fingerprint.data, "eos_prior": probabilities}
        | {EOS_IN_RESULTS.get(name, name): eos[name].data for name in EOS if name in eos.variables}
    )
    settings = {
        "method": method,
        "mass_priors": {prior.name: prior.definition for prior in plan.priors},
        "eos_prior": eos_prior_name,
        "draws": plan.draws,
        "seed": plan.seed,
        "conditioned_on": events_named(eos.conditioned_on.values),
        "eos_drawn_from": eos.attrs.get("drawn_from", "")
        if eos.attrs.get("drawn") == eos.sizes["eos"]
        else "",
        "events_fingerprint": fingerprint(events.event.values, events.fingerprint.values),
        "eos_fingerprint": fingerprint(eos.attrs.get("fingerprint"), eos.eos.values),
    }
    return labelled("results", arrays, **settings, fingerprint=fingerprint(settings))
