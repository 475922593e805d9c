"""Rank EoS by the evidence of all events together."""

import numpy as np
import pandas as pd
import xarray as xr

from ccal.datasets.identity import refuse_repeats
from ccal.datasets.labelling import one_prior
from ccal.errors import CcalError
from ccal.kernels.weights import normalised

# With these, the samples reach the probable EoS, so that the event's evidences are measured.
MEASURED = ("ok", "few_samples", "eos_lacks_radius")


def is_measured(status: np.ndarray) -> np.ndarray:
    return np.asarray(np.any([status == name for name in MEASURED], axis=0))


def bayes_factors(results: xr.Dataset, mass_prior: str | None = None) -> pd.DataFrame:
    """Each EoS's ln Bayes factor against the best, over every event with measured evidences.

    The error adds both EoS's in quadrature, which is on the safe side: similar EoS share noise.
    Rows run from the best EoS down. `probability` includes the EoS prior.
    """
    results = one_prior(results, mass_prior)
    used = results.isel(event=is_measured(results.status.values))
    if not used.sizes["event"]:
        raise CcalError("no event has measured evidences; see the status of each in `ccal summary`")
    refuse_repeats(
        *(used[name].values.tolist() for name in ("event", "known_as", "event_fingerprint"))
    )
    parts = {"total": used.log_evidence.astype(float), "variance": used.log_evidence_error**2}
    sums = xr.Dataset(parts).sum("event", skipna=False).compute()
    total, variance = sums.total.values, sums.variance.values
    if not np.isfinite(total[best := total.argmax()]):
        raise CcalError("no EoS in the set supports every event")
    error = np.where(np.isfinite(total), np.sqrt(variance + variance[best]), np.nan)
    error[best] = 0
    with np.errstate(divide="ignore", invalid="ignore"):
        probability = normalised(total + np.log(results.eos_prior.values))
    columns = {
        "log_bayes_factor": total - total[best],
        "error": error,
        "probability": probability,
        "radius_1.4": results.eos_radius.sel(eos_mass=1.4).values,
        "maximum_mass": results.maximum_mass.values,
    }
    table = pd.DataFrame(columns, pd.Index(results.eos.values.tolist(), name="eos"))
    return table.sort_values("log_bayes_factor", ascending=False, kind="stable")
