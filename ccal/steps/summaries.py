"""`ccal summary`: one table for any dataset."""

import numpy as np
import pandas as pd
import xarray as xr

from ccal.errors import CcalError
from ccal.kernels.tides import chirp_mass
from ccal.variables import require

LEVELS = {"05": 0.05, "50": 0.5, "95": 0.95}
SAMPLES_PER_READ = 2_000_000


def summary(dataset: xr.Dataset) -> pd.DataFrame:
    """A row for each event, each EoS, or each event under each mass prior."""
    tables = {"events": _events, "eos": _eos, "results": _results}
    kind = dataset.attrs.get("ccal_kind")
    if kind not in tables:
        raise CcalError("this is not a dataset that ccal made")
    return tables[kind](require(dataset, kind))


def _median(values: np.ndarray, weight: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weight, method="inverted_cdf"))


def _events(events: xr.Dataset) -> pd.DataFrame:
    samples = events[["mass_1_source", "mass_2_source", "lambda_tilde", "weight"]]
    rows, window, held = [], range(0), np.empty((4, 0))
    for start, count in zip(events.sample_start.values, events.sample_count.values, strict=True):
        if not window.start <= start <= start + count <= window.stop:
            window = range(start, start + max(count, SAMPLES_PER_READ))
            held = samples.isel(sample=slice(window.start, window.stop)).to_dataarray().values
        first, second, tilde, weight = held[:, start - window.start :][:, :count]
        quantities = chirp_mass(first, second), second / first, tilde
        rows.append([_median(values, weight) for values in quantities])
    names = pd.Index(events.event.values.tolist(), name="event")
    table = pd.DataFrame(rows, names, ["chirp_mass_source", "mass_ratio", "lambda_tilde"])
    table.insert(0, "samples", events.sample_count.values)
    table["snr"] = events.snr.values
    for name in ("tidal_prior", "pe_mass_prior"):
        table[name] = events[name].values.tolist()
    return table


def _eos(eos: xr.Dataset) -> pd.DataFrame:
    at = eos[["radius", "tidal_deformability", "maximum_mass"]].sel(mass=1.4).compute()
    columns = {
        "radius_1.4": at.radius.values,
        "lambda_1.4": at.tidal_deformability.values,
        "maximum_mass": at.maximum_mass.values,
        "family": eos.family.values.tolist(),
        "conditioned_on": eos.conditioned_on.values.tolist(),
    }
    return pd.DataFrame(columns, pd.Index(eos.eos.values.tolist(), name="eos"))


def _results(results: xr.Dataset) -> pd.DataFrame:
    counts = ["effective_eos_count", "effective_sample_size", "status"]
    small = results[["radius", "mass", *counts]].transpose("event", "mass_prior", ...).compute()
    columns = {
        f"{name}_{star}_q{label}": small[name].sel(star=star, quantile=level).values.ravel()
        for name in ("radius", "mass")
        for star in (1, 2)
        for label, level in LEVELS.items()
    }
    columns |= {name: small[name].values.ravel().tolist() for name in counts}
    labels = [small.event.values.tolist(), small.mass_prior.values.tolist()]
    return pd.DataFrame(columns, pd.MultiIndex.from_product(labels, names=["event", "mass_prior"]))
