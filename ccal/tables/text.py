"""Summaries as text, and the warnings that go with them, for the terminal and for pages."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from ccal.datasets.statuses import STATUS_NOTES
from ccal.datasets.variables import FEW_EOS, LARGE_SET, MAX_MEAN_ERROR
from ccal.errors import listing
from ccal.tables.summaries import LEVELS

ERROR_KEY = (
    "Means over stars. Bias and error are the median's offset from the truth, with and without\n"
    "its sign. Widths are of the 90% interval, and reach is its far end's offset."
)
COMMON_KEY = "Common is the width over only the binaries that every network detects."
RADII_KEY = "Radii are the 5% / 50% / 95% quantiles."
BAYES_KEY = "Errors are Monte Carlo noise. A limit (<) marks an EoS beyond an event's samples."
_FORMATS = {
    "chirp_mass_source": ("Mc (Msun)", "{:.4f}"),
    "mass_ratio": ("q", "{:.2f}"),
    "lambda_tilde": ("Lambda~", "{:.0f}"),
    "snr": ("SNR", "{:.1f}"),
    "radius_1.4": ("R(1.4), km", "{:.2f}"),
    "lambda_1.4": ("Lambda(1.4)", "{:.0f}"),
    "maximum_mass": ("Mmax (Msun)", "{:.3f}"),
    "effective_eos_count": ("eff. EoS", "{:.1f}"),
    "effective_sample_size": ("eff. samples", "{:.0f}"),
    "injected_radius_1": ("true R1", "{:.2f}"),
    "injected_radius_2": ("true R2", "{:.2f}"),
    "probability": ("probability", "{:.3g}"),
    "probability_error": ("error", "{:.2g}"),
    "pull": ("pull", "{:+z.2f}"),
    **{f"q{label}": (f"{level:.0%}", "{:.4g}") for label, level in LEVELS.items()},
    "bias_percent": ("bias %", "{:+z.1f}"),
    "error_percent": ("error %", "{:.1f}"),
    "width_km": ("width, km", "{:.2f}"),
    "common_width_km": ("common, km", "{:.2f}"),
    "half_width_percent": ("half-width %", "{:.1f}"),
    "reach_percent": ("reach %", "{:.1f}"),
    "covered_percent": ("covered %", "{:.0f}"),
}


# Columns that are shown within another, or not at all.
_FOLDED = re.compile(r"(radius|mass)_[12]_q\d\d$|(error|is_upper_limit)($|\[)")


def _factor(value: float, error: float, is_limit: bool) -> str:
    if value == -np.inf:
        return "ruled out"
    if is_limit:
        return f"< {np.ceil(10 * value) / 10:z.1f}"
    return f"{value:z.2f} +- {error:.2f}" if error else "0"


def cells(table: pd.DataFrame) -> dict[str, list[str]]:
    """Each column's text, by its heading. A radius's three quantiles share a column."""
    table = table.reset_index()

    def formatted(name: str, pattern: str) -> list[str]:
        return ["-" if pd.isna(v) or v == "" else pattern.format(v) for v in table[name]]

    columns = {}
    for name in table.columns:
        if name.startswith("radius") and name.endswith("_q50"):
            triples = zip(
                *(formatted(name[:-2] + level, "{:5.2f}") for level in LEVELS), strict=True
            )
            columns[f"R{name[7]} (km)"] = [
                "-" if "-" in row else " / ".join(row) for row in triples
            ]
        elif name.startswith("log_bayes_factor"):
            event = name.removeprefix("log_bayes_factor")
            parts = table[name], table[f"error{event}"], table[f"is_upper_limit{event}"]
            columns[f"ln B, {event[1:-1]}" if event else "ln B"] = [*map(_factor, *parts)]
        elif not _FOLDED.match(name):
            heading, pattern = _FORMATS.get(name, (name.replace("_", " "), "{}"))
            columns[heading] = formatted(name, pattern)
    return columns


def remarks(dataset: xr.Dataset) -> list[str]:
    """What was left out or filled in when the dataset was made."""
    statuses = dataset.injection_status.to_series() if "injection" in dataset.dims else {}
    return [
        *(
            f"{name} was detected but is left out, because its PE {status}"
            for name, status in statuses.items()
            if status.startswith("failed")
        ),
        *(f"rejected {reason}" for reason in dataset.attrs.get("rejected", ())),
        *dataset.attrs.get("notes", ()),
    ]


def _joint_warnings(joint: xr.Dataset) -> list[str]:
    counts = joint.effective_eos_count.to_series()
    notes = [
        f"Unresolved under {name}: the posterior rests on {count:.1f} effective EoS, so it has no "
        "intervals. Use a larger set, or --refine on spectral:N or polytrope:N."
        for name, count in counts[counts < FEW_EOS].items()
    ]
    if (beyond := (joint.mean_error > MAX_MEAN_ERROR).any("mass_prior").values).any():
        notes.append(
            f"The posterior lies beyond the samples of {listing(joint.event.values[beyond])}, "
            "where evidences are extrapolated: these disagree with the rest."
        )
    return notes


def warnings(results: xr.Dataset) -> list[str]:
    """About the results of a run, a study or a combination."""
    if results.attrs["ccal_kind"] == "joint":
        return _joint_warnings(results)
    status = results.status.values
    counts = {name: np.count_nonzero(status == name) for name in STATUS_NOTES}
    notes = [f"{name} ({count}): {STATUS_NOTES[name]}." for name, count in counts.items() if count]
    if 1 < (count := results.sizes["eos"]) < LARGE_SET:
        notes.append(f"These radii assume that one of these {count} EoS is the true one.")
    return notes


def key_to(table: pd.DataFrame) -> str:
    """How to read the summary of results or of a study."""
    if "status" in table:
        return RADII_KEY
    return f"{ERROR_KEY}\n{COMMON_KEY}" if "common_width_km" in table else ERROR_KEY
