"""The parts of a page."""

from collections.abc import Callable
from typing import Any, NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from ccal.tables.summaries import summary
from ccal.tables.text import cells

MOST_ROWS, MOST_RANKED = 1000, 25
LOADED_BYTES = 2**26
_UNLISTED = ("rejected", "notes", "skipped", "added", "computed")


class Picture(NamedTuple):
    name: str  # of its file, when figures are saved
    caption: str
    draw: Callable[[Figure], Any]
    is_wide: bool = False


class Table(NamedTuple):
    columns: dict[str, list[str]]
    caption: str = ""


class Section(NamedTuple):
    title: str
    parts: list[Picture | Table | str]


class Page(NamedTuple):
    title: str
    lead: str
    warnings: list[str]
    sections: list[Section]


def picture(plot: Callable[..., Any], dataset: Any, caption: str, **options: Any) -> Picture:
    def draw(figure: Figure) -> None:
        plot(dataset, figure.subplots(), **options)

    return Picture(plot.__name__.replace("_", "-"), caption, draw)


def loaded(dataset: xr.Dataset) -> xr.Dataset:
    """With every variable of a modest size in memory, since the plots use each several times."""
    small = [name for name, values in dataset.data_vars.items() if values.nbytes < LOADED_BYTES]
    return dataset.assign(dataset[small].compute())


def settings(dataset: xr.Dataset) -> Section:
    def worded(value: Any) -> str:
        if isinstance(value, dict):
            return "; ".join(f"{k} ({worded(v)})" if v else k for k, v in value.items())
        return ", ".join(map(worded, value)) if isinstance(value, list | tuple) else str(value)

    listed = {
        k.replace("_", " "): worded(v) for k, v in dataset.attrs.items() if k not in _UNLISTED
    }
    listed = {name: value for name, value in listed.items() if value}
    return Section("Settings", [Table({"setting": [*listed], "value": [*listed.values()]})])


def first_rows(dataset: xr.Dataset, dim: str, note: str = "") -> Table:
    if (total := dataset.sizes[dim]) > MOST_ROWS:
        note += f" These are the first {MOST_ROWS:,} of {total:,}; `ccal summary --csv` lists all."
    return Table(cells(summary(dataset.isel({dim: slice(MOST_ROWS)}))), note)
