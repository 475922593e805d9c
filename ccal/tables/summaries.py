"""`ccal summary`: one table for any dataset."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ccal.datasets.labelling import kind_of, require
from ccal.datasets.variables import RUN_DIMS, SATURATION
from ccal.kernels.tides import chirp_mass

LEVELS = {"05": 0.05, "50": 0.5, "95": 0.95}
SAMPLES_PER_READ = 2_000_000


def summary(dataset: xr.Dataset) -> pd.DataFrame:
    """A row for each event or EoS; for other kinds, under each mass prior."""
    tables = {"events": _events, "eos": _eos, "results": _results, "study": _study, "joint": _joint}
    return tables[kind := kind_of(dataset)](require(dataset, kind))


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


def _quantile_columns(name: str, values: xr.DataArray) -> dict[str, Any]:
    return {
        f"{name}_{star}_q{label}": values.sel(star=star, quantile=level).values.ravel()
        for star in (1, 2)
        for label, level in LEVELS.items()
    }


def _by_event_and_prior(dataset: xr.Dataset) -> pd.MultiIndex:
    labels = [dataset.event.values.tolist(), dataset.mass_prior.values.tolist()]
    return pd.MultiIndex.from_product(labels, names=["event", "mass_prior"])


def _results(results: xr.Dataset) -> pd.DataFrame:
    counts = ["effective_eos_count", "effective_sample_size", "status"]
    small = results[["radius", "mass", *counts]].transpose("event", "mass_prior", ...).compute()
    columns = _quantile_columns("radius", small.radius) | _quantile_columns("mass", small.mass)
    columns |= {name: small[name].values.ravel().tolist() for name in counts}
    if np.isfinite(truth := results.injected_radius.values).any():
        repeated = np.repeat(truth, small.sizes["mass_prior"], axis=0)
        columns |= {"injected_radius_1": repeated[:, 0], "injected_radius_2": repeated[:, 1]}
    return pd.DataFrame(columns, _by_event_and_prior(small))


def _study(study: xr.Dataset) -> pd.DataFrame:
    """For a simulation, means over the stars of each run; otherwise each event's results."""
    if study.injected_radius.isnull().all():
        runs = {name: study.sel(analysis=name) for name in study.analysis.values}
        tables = {name: _results(require(run, "results")) for name, run in runs.items()}
        return pd.DataFrame(pd.concat(tables, names=["analysis"]))
    return injection_errors(study)


def injection_errors(results: xr.Dataset) -> pd.DataFrame:
    """Means over the stars whose true radii are known, for results or for a study."""
    results = results[["radius", "injected_radius", "effective_eos_count"]].compute()
    low, median, high = (results.radius.sel(quantile=level, drop=True) for level in LEVELS.values())
    truth = results.injected_radius.where(median.notnull())
    per_star = {
        "bias_percent": 100 * (median / truth - 1),
        "error_percent": 100 * abs(median / truth - 1),
        "width_km": (high - low).where(truth.notnull()),
        "half_width_percent": 50 * (high - low) / truth,
        "reach_percent": 100 * np.maximum(high - truth, truth - low) / truth,
        "covered_percent": 100 * ((low <= truth) & (truth <= high)).where(truth.notnull()),
    }
    if results.sizes.get("network", 1) > 1:  # a better one also detects fainter binaries
        widths = per_star["width_km"]
        per_star["common_width_km"] = widths.where(widths.notnull().all("network"))
    columns = {"events": truth.notnull().any("star").sum("event")}
    columns |= {name: values.mean(["event", "star"]) for name, values in per_star.items()}
    columns["effective_eos_count"] = results.effective_eos_count.median("event")
    dims = [dim for dim in (*RUN_DIMS, "mass_prior") if dim in results.dims]
    return xr.Dataset(columns).reset_coords(drop=True).to_dataframe(dims)


def _joint(joint: xr.Dataset) -> pd.DataFrame:
    joint = joint.sel(quantile=list(LEVELS.values()))
    rows = {f"radius_{mass}": joint.radius.sel(mass=mass) for mass in (1.4, 2.0)}
    rows |= {
        "lambda_1.4": joint.tidal_deformability.sel(mass=1.4),
        "maximum_mass": joint.maximum_mass,
    }
    if "pressure" in joint:
        rows |= {
            f"pressure_{n}_saturation": joint.pressure.sel(density=n * SATURATION, method="nearest")
            for n in (2, 4)
        }
        rows |= {f"coefficient_{i}": joint.coefficients.isel(coefficient=i) for i in range(4)}
    values = np.stack([row.values for row in rows.values()], axis=1).reshape(-1, len(LEVELS))
    labels = [joint.mass_prior.values.tolist(), list(rows)]
    index = pd.MultiIndex.from_product(labels, names=["mass_prior", "quantity"])
    table = pd.DataFrame(values, index, [f"q{label}" for label in LEVELS])
    for name in ("effective_eos_count", "status"):
        table[name] = np.repeat(joint[name].values, len(rows)).tolist()
    return table


def joint_events(joint: xr.Dataset) -> pd.DataFrame:
    """Each event's radii under the joint posterior, and its pull."""
    small = require(joint, "joint")[["star_radius", "pull", "messenger"]]
    small = small.transpose("event", "mass_prior", ...).compute()
    columns = {"messenger": np.repeat(small.messenger.values, small.sizes["mass_prior"]).tolist()}
    columns |= _quantile_columns("radius", small.star_radius) | {"pull": small.pull.values.ravel()}
    return pd.DataFrame(columns, _by_event_and_prior(small))
