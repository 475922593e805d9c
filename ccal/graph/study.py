"""Stack many runs' results into one lazy study, with a place for every binary in each."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from ccal.datasets.variables import RESULTS, RUN_DIMS, STUDY, TEXT
from ccal.graph.tasks import chunk_sizes

EVENTS_PER_CHUNK = 256
Key = tuple[str, ...]  # a label along each of RUN_DIMS


def _scatter(block: Any, axis: int, places: Any, size: int, filler: Any) -> Any:
    shape = (*block.shape[:axis], size, *block.shape[axis + 1 :])
    spread = np.full(shape, filler, block.dtype)
    spread[(slice(None),) * axis + (places,)] = block
    return spread


def _spread(variable: xr.DataArray, names: Sequence[str]) -> Any:
    """Along every name, of which the variable's events are some, in order."""
    axis, data = variable.get_axis_num("event"), variable.data
    places = np.flatnonzero(np.isin(np.array(names, object), variable.event.values))
    filler = ("undetected" if variable.name == "status" else "") if data.dtype == TEXT else np.nan
    filler = False if data.dtype == bool else filler
    if not isinstance(data, da.Array):
        return _scatter(data, axis, places, len(names), filler)
    pieces, start = [], 0
    for size in chunk_sizes(len(names), EVENTS_PER_CHUNK):
        first, last = np.searchsorted(places, [start, start + size])
        piece = data[(slice(None),) * axis + (slice(first, last),)].rechunk({axis: -1})
        chunks = (*piece.chunks[:axis], (size,), *piece.chunks[axis + 1 :])
        arguments = axis, places[first:last] - start, size, filler
        pieces.append(piece.map_blocks(_scatter, *arguments, chunks=chunks, meta=data._meta))
        start += size
    return da.concatenate(pieces, axis)


def stack_runs(
    runs: Mapping[Key, xr.Dataset], labels: Mapping[str, Sequence[str]], events: Sequence[str]
) -> dict[str, Any]:
    """The arrays of a study that come from results. `labels` lists each of RUN_DIMS."""
    example, arrays = next(iter(runs.values())), dict[str, Any]()
    for name in (name for name in STUDY if name in RESULTS and name in example.variables):
        outer = [dim for dim in STUDY[name].dims.split() if dim in RUN_DIMS]
        choices = [labels[dim] if dim in outer else labels[dim][:1] for dim in RUN_DIMS]
        parts: list[Any] = [runs[key][name] for key in product(*choices)]
        if outer:
            parts = [_spread(part, events) if "event" in part.dims else part.data for part in parts]
            for dim in reversed(outer):
                size = len(labels[dim])
                parts = [np.stack(parts[i : i + size]) for i in range(0, len(parts), size)]
        arrays[name] = parts[0] if outer else parts[0].data
    return arrays | {"event": list(events), **labels}


def every_binary(grid: list[list[xr.Dataset]]) -> dict[str, Any]:
    """What only the simulations know: the undetected binaries, and the detectors."""

    def stacked(*names: str) -> Any:
        values = np.array([[[one[name].values for name in names] for one in row] for row in grid])
        return np.moveaxis(values, 2, -1) if len(names) > 1 else values[:, :, 0]

    most = max(row[0].sizes["detector"] for row in grid)
    curves = np.full((len(grid), most), "", TEXT)
    noise = np.full((len(grid), most, grid[0][0].sizes["frequency"]), np.nan)
    for i, (one, *_) in enumerate(grid):
        count = one.sizes["detector"]
        curves[i, :count], noise[i, :count] = one.noise_curve.values, one.noise_amplitude.values
    return {
        "snr": stacked("injection_snr"),
        "injected_mass": stacked("injection_mass_1_source", "injection_mass_2_source"),
        "injected_radius": stacked("injection_radius_1", "injection_radius_2"),
        "frequency": grid[0][0].frequency.values,
        "noise_curve": curves,
        "noise_amplitude": noise,
    }
