"""Print summaries: as aligned text for people, or as CSV for programs."""

import sys
from typing import Any

import pandas as pd
import xarray as xr

from ccal.cli.progress import locally
from ccal.errors import printable
from ccal.tables.summaries import summary
from ccal.tables.text import cells, key_to, warnings

MAX_ROWS = 60


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from reading a name as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def print_csv(table: pd.DataFrame) -> None:
    table.reset_index().map(_inert).to_csv(sys.stdout, index=False, float_format="%.6g")


def print_rows(table: pd.DataFrame, most: int = MAX_ROWS, total: int = 0) -> None:
    columns = [
        [*map(printable, (heading, *texts))] for heading, texts in cells(table[:most]).items()
    ]
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    if (rest := max(total, len(table)) - most) > 0:
        print(f"... and {rest:,} more rows; `ccal summary` with --csv lists them all.")


@locally()
def print_table(dataset: xr.Dataset, most: int = MAX_ROWS) -> None:
    if dim := {"events": "event", "eos": "eos"}.get(dataset.attrs["ccal_kind"]):
        print_rows(summary(dataset.isel({dim: slice(most)})), most, dataset.sizes[dim])
        notes = ["Values are medians."] if dim == "event" else []
    elif dataset.attrs["ccal_kind"] == "joint":
        print_rows(summary(dataset), most)
        notes = ["Radii are in km, masses in Msun and pressures in dyn/cm^2.", *warnings(dataset)]
    else:
        is_run = dataset.attrs["ccal_kind"] == "results"
        table = summary(dataset.isel(event=slice(most)) if is_run else dataset)
        print_rows(table, most, dataset.status.size if is_run else 0)
        notes = [key_to(table), *warnings(dataset)]
    for note in notes:
        print(note)
