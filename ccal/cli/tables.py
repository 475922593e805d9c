"""Print summaries: as aligned text for people, or as CSV for programs."""

import sys
from typing import Any

import pandas as pd
import xarray as xr

from ccal.cli.printing import printable
from ccal.steps.summaries import LEVELS, summary

MAX_ROWS = 40
FEW_EOS = 10
STATUS_NOTES = {
    "few_samples": "under 100 effective samples, so the result is noisy",
    "too_few_samples": "under 10 effective samples are left under this mass prior",
    "outside_mass_prior": "this mass prior excludes every sample",
    "no_eos_supports": "no EoS in the set reaches the event's masses and tides",
    "eos_lacks_radius": "a probable EoS came without radii",
}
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
}


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from reading a name as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def print_csv(dataset: xr.Dataset) -> None:
    summary(dataset).reset_index().map(_inert).to_csv(sys.stdout, index=False, float_format="%.6g")


def _cells(table: pd.DataFrame) -> dict[str, list[str]]:
    def formatted(name: str, pattern: str) -> list[str]:
        return ["-" if pd.isna(v) or v == "" else printable(pattern.format(v)) for v in table[name]]

    cells = {}
    for name in table.columns:
        if name.startswith("radius") and name.endswith("_q50"):
            triples = zip(
                *(formatted(name[:-2] + level, "{:5.2f}") for level in LEVELS), strict=True
            )
            cells[f"R{name[7]} (km)"] = ["-" if "-" in row else " / ".join(row) for row in triples]
        elif not name.endswith(tuple(f"_q{level}" for level in LEVELS)):
            heading, pattern = _FORMATS.get(name, (name.replace("_", " "), "{}"))
            cells[heading] = formatted(name, pattern)
    return cells


def _result_notes(table: pd.DataFrame, eos_count: int) -> list[str]:
    notes = ["Radii are the 5% / 50% / 95% quantiles."]
    counts = table["status"].value_counts()
    notes += [
        f"{name} ({counts[name]}): {note}." for name, note in STATUS_NOTES.items() if name in counts
    ]
    thin = int(table["effective_eos_count"].between(0, FEW_EOS, inclusive="neither").sum())
    if thin and eos_count > 1:
        notes.append(
            f"{thin} of {len(table)} results rest on under {FEW_EOS} effective EoS, "
            "so their intervals reflect the set more than the data."
        )
    return notes


def print_table(dataset: xr.Dataset, most: int = MAX_ROWS) -> None:
    kind = dataset.attrs["ccal_kind"]
    dim = "eos" if kind == "eos" else "event"
    if kind == "results":
        whole = summary(dataset)
        table, total, notes = whole[:most], len(whole), _result_notes(whole, dataset.sizes["eos"])
    else:
        table, total = summary(dataset.isel({dim: slice(most)})), dataset.sizes[dim]
        notes = ["Values are medians."] if kind == "events" else []
    columns = [[heading, *cells] for heading, cells in _cells(table.reset_index()).items()]
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if total > most:
        print(f"... and {total - most:,} more rows; `ccal summary STORE --csv` lists them all.")
    for note in notes:
        print(note)
