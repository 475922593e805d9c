"""Stack many runs' results into one lazy study, with a place for every binary in each."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from ccal.graph.tasks import chunk_sizes
from ccal.variables import RESULTS, RUN_DIMS, STUDY, TEXT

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
