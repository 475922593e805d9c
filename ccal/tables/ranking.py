"""Rank EoS: by the evidence of all events together, or by a joint posterior."""

import numpy as np
import pandas as pd
import xarray as xr

from ccal.datasets.identity import refuse_repeats
from ccal.datasets.labelling import one_prior
from ccal.datasets.statuses import is_measured, refuse_unmeasured
from ccal.datasets.variables import MAX_MEAN_ERROR
from ccal.errors import CcalError, listing
from ccal.kernels.weights import normalised

MOST_SEPARATE = 4  # events that also get columns of their own


def _sums(results: xr.Dataset) -> np.ndarray:
    """For each EoS, over events: ln Z, its variance, and the errors of what is extrapolated."""
    error = results.log_evidence_error
    parts = {
        "total": results.log_evidence.astype(float),
        "variance": error**2,
        "slack": error.where(error > MAX_MEAN_ERROR, 0),
    }
    return xr.Dataset(parts).sum("event", skipna=False).to_dataarray().values


def _factors(sums: np.ndarray, reference: int, suffix: str = "") -> dict[str, np.ndarray]:
    total, variance, slack = sums
    is_other = np.arange(total.size) != reference
    is_limit = is_other & (slack > 0)
    error = is_other * np.sqrt(variance + variance[reference])
    allowance = is_limit * (slack + slack[reference])
    return {
        f"log_bayes_factor{suffix}": total - total[reference] + allowance,
        f"error{suffix}": np.where(np.isfinite(total) & ~is_limit, error, np.nan),
        f"is_upper_limit{suffix}": is_limit,
    }


def _reference(names: list[str], sums: np.ndarray, against: str | None) -> int:
    if not np.isfinite(sums[0].max()):
        raise CcalError("no EoS in the set supports every event")
    if against is None:
        return int(sums[0].argmax())
    if against not in names:
        raise CcalError(f"no EoS {against}; there are {listing(names)}")
    if sums[2, (index := names.index(against))] or sums[0, index] == -np.inf:
        raise CcalError(f"{against} lies beyond an event's samples; compare against another EoS")
    return index


def bayes_factors(
    results: xr.Dataset, mass_prior: str | None = None, *, against: str | None = None
) -> pd.DataFrame:
    """Each EoS's ln Bayes factor over all the events, against the best EoS or a named one.

    Rows run from the best down. The error adds both EoS's in quadrature, which is on the safe
    side: similar EoS share noise. Where an EoS lies beyond an event's samples, the factor is an
    upper limit, and `is_upper_limit` says so. `probability` includes the EoS prior. Two to four
    events also get columns of their own, such as `log_bayes_factor[GW170817]`.
    """
    results = one_prior(results, mass_prior)
    events, status = results.event.values.tolist(), results.status.values
    refuse_unmeasured(events, status, is_measured(status))
    refuse_repeats(events, *(results[n].values.tolist() for n in ("known_as", "event_fingerprint")))
    names, sums = results.eos.values.tolist(), _sums(results)
    columns = _factors(sums, reference := _reference(names, sums, against))
    for i, event in enumerate(events if 1 < len(events) <= MOST_SEPARATE else ()):
        columns |= _factors(_sums(results.isel(event=[i])), reference, f"[{event}]")
    with np.errstate(divide="ignore", invalid="ignore"):
        columns["probability"] = normalised(sums[0] + np.log(results.eos_prior.values))
    columns["radius_1.4"] = results.eos_radius.sel(eos_mass=1.4).values
    columns["maximum_mass"] = results.maximum_mass.values
    table = pd.DataFrame(columns, pd.Index(names, name="eos"))
    return table.iloc[np.argsort(-sums[0], kind="stable")]


def likeliest(joint: xr.Dataset, mass_prior: str | None = None) -> pd.DataFrame:
    """Each EoS's probability, from the highest down."""
    one = one_prior(joint, mass_prior, "joint")
    columns = {
        "probability": one.eos_probability.values,
        "probability_error": one.eos_probability_error.values,
        "radius_1.4": one.eos_radius.sel(mass=1.4).values,
        "maximum_mass": one.eos_maximum_mass.values,
    }
    table = pd.DataFrame(columns, pd.Index(one.eos.values.tolist(), name="eos"))
    return table.sort_values("probability", ascending=False, kind="stable")
