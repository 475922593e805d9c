"""Write stores, so that none ever shows half a write.

A new store is built in a hidden folder beside its path, and moved there when it is whole. An
addition lands past the lengths in the root's metadata, which is replaced last.
"""

import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
import xarray as xr
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

from ccal.datasets.labelling import kind_of
from ccal.errors import CcalError
from ccal.files.places import Location, Place, is_vacant, make_folder, place, remove, write_whole
from ccal.stores.locks import confirm, locked
from ccal.stores.opening import METADATA, open_store, root_metadata, zarr_store

CHUNK_BYTES, MOST_EVENTS_IN_CHUNK = 2**22, 4096
_GROWING = ("sample", "event", "injection")
# In the hidden folder: the store being built, a mark that it is whole, and how far a run has come.
_NEW, _READY, _PROGRESS = "new", "ready", "progress.json"


@contextmanager
def writing(path: Location) -> Iterator[Place]:
    """Hold a store's write lock, and lend a folder beside it. Work that can resume outlives it."""
    root = place(path)
    scratch = root.with_name(f".{root.name}.partial")
    try:
        with locked(root):
            _move_in(root, scratch)  # if a writer was killed while doing so
            if not (scratch / _PROGRESS).exists():
                remove(scratch)
            make_folder(scratch)
            try:
                yield scratch
            except BaseException:
                confirm(root)
                if not any((scratch / name).exists() for name in (_PROGRESS, _READY)):
                    remove(scratch)
                raise
            remove(scratch)
    except OSError as error:
        raise CcalError(
            f"{path}: could not be written ({error}). Earlier data are whole; check the space "
            "and your access, and repeat the command"
        ) from None


def _move_in(root: Place, scratch: Place) -> None:
    """Can be repeated from any point. Until it ends, the path holds the old store or none."""
    new = scratch / _NEW
    if not (scratch / _READY).exists():
        return
    if isinstance(root, Path):
        if new.exists():
            if root.exists():
                root.rename(f"{scratch}/old")
            Path(str(new)).rename(root)
    else:
        remove(root / METADATA)
        remove(root)
        start = cast("Any", new).path
        names = [name.removeprefix(start) for name in root.fs.find(start)]
        for group in ([name for name in names if name != f"/{METADATA}"], [f"/{METADATA}"]):
            root.fs.copy([start + name for name in group], [root.path + name for name in group])
    remove(scratch / _PROGRESS)
    remove(scratch / _READY)


def _replace(root: Place, scratch: Place) -> None:
    confirm(root)
    write_whole(scratch / _READY, b"ready")
    _move_in(root, scratch)


def check_destination(path: Location, kind: str, overwrite: bool) -> None:
    """Only a ccal store of the same kind is ever replaced, and only when asked."""
    if is_vacant(root := place(path)):
        return
    try:
        found = root_metadata(root)["attributes"]["ccal_kind"]
    except CcalError as error:
        raise CcalError(
            f"{path}: exists and is not a store of {kind} ({error}); choose another path"
        ) from None
    if found != kind:
        raise CcalError(f"{path}: exists and is not a store of {kind}; choose another path")
    if not overwrite:
        raise CcalError(f"{path}: exists with other contents; choose another path or --overwrite")


def save(dataset: xr.Dataset, path: Location, *, overwrite: bool = False) -> xr.Dataset:
    """Compute a dataset into a store, chunk by chunk, and return the store, opened."""
    kind = kind_of(dataset)
    with writing(path) as scratch:
        check_destination(path, kind, overwrite)
        create(dataset, path, scratch)
    return open_store(path)


def create(dataset: xr.Dataset, path: Location, scratch: Place) -> None:
    """Write a whole store, inside `writing`."""
    _build(dataset, scratch)
    _replace(place(path), scratch)


def append(dataset: xr.Dataset, path: Location) -> None:
    """Add events to a store, inside `writing`."""
    root = place(path)
    arrays = root_metadata(root)["consolidated_metadata"]["metadata"].values()
    held = {
        dim: size
        for one in arrays
        for dim, size in zip(one["dimension_names"], one["shape"], strict=True)
    }
    _extend(dataset, root, held)
    confirm(root)
    _commit(
        root, {dim: held[dim] + dataset.sizes[dim] for dim in _GROWING if dim in dataset.dims}, {}
    )


def write_in_waves(
    path: Location,
    scratch: Place,
    wave: Callable[[int], xr.Dataset],
    held: int,
    total: int,
    attributes: Mapping[str, Any],
) -> int:
    """Bring a store from `held` events to `total`, inside `writing`; returns how many it computed.

    `wave` gives the next events from a given one, so no graph is larger than one wave. With none
    held the store is built anew. Finished waves survive an interruption.
    """
    root, task = place(path), [attributes["fingerprint"], attributes["ccal_version"], held]
    progress, done = scratch / _PROGRESS, held
    if progress.exists() and (earlier := json.loads(progress.read_bytes()))["task"] == task:
        done = earlier["done"]
    else:
        remove(progress)
    target, computed = root if held else scratch / _NEW, total - done
    while done < total:
        dataset = wave(done)
        stop = done + dataset.sizes["event"]
        with dask.config.set({"ccal.progress-span": (done / total, stop / total)}):
            _extend(dataset, target, {"event": done}) if done else _build(dataset, scratch)
        confirm(root)
        write_whole(progress, json.dumps({"task": task, "done": (done := stop)}).encode())
    _commit(target, {"event": total}, attributes)
    if not held:
        _replace(root, scratch)
    return computed


def _build(dataset: xr.Dataset, scratch: Place) -> None:
    remove(scratch / _PROGRESS)
    remove(scratch / _NEW)
    marks = dict.fromkeys(("ccal_creation", "ccal_write"), uuid4().hex)
    dataset, encoding = dataset.drop_encoding().assign_attrs(marks), {}
    for name, variable in list(dataset.variables.items()):
        chunks = _store_chunks(variable, dataset.attrs["ccal_kind"] in ("events", "results"))
        if variable.chunks:
            dataset[name] = variable.chunk(dict(zip(variable.dims, chunks, strict=True)))
        codecs = (BloscCodec(cname="lz4", shuffle="shuffle"), Crc32cCodec())
        encoding[name] = {"chunks": chunks, "compressors": codecs}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        warnings.filterwarnings("ignore", "Object at .* is not recognized")  # an emptied folder
        store: Any = zarr_store(scratch / _NEW)
        dataset.to_zarr(store, mode="w", encoding=encoding, write_empty_chunks=True, zarr_format=3)


def _extend(dataset: xr.Dataset, root: Place, starts: Mapping[str, int]) -> None:
    group = zarr.open_group(zarr_store(root), mode="r+", use_consolidated=True)
    sources, regions, targets = [], [], list[Any]()
    for name, variable in dataset.variables.items():
        if not (dim := next((dim for dim in _GROWING if dim in variable.dims), None)):
            continue
        array = cast("zarr.Array[Any]", group[str(name)]).with_config({"write_empty_chunks": True})
        axis, start, added = variable.get_axis_num(dim), starts[dim], variable.sizes[dim]
        array.resize((*array.shape[:axis], start + added, *array.shape[axis + 1 :]))
        region = (*[slice(None)] * axis, slice(start, start + added))
        if variable.chunks:
            # Cut at the store's own chunk boundaries: two tasks must never share a chunk.
            size = array.chunks[axis]
            cuts = np.diff(np.unique([0, *range(-start % size, added, size), added]))
            sources.append(
                variable.data.rechunk(dict(enumerate(array.chunks)) | {axis: tuple(cuts.tolist())})
            )
            targets.append(array)
            regions.append(region)
        else:
            array[region] = variable.values
    da.store(sources, targets, regions=regions, lock=False)


def _commit(root: Place, sizes: Mapping[str, int], attributes: Mapping[str, Any]) -> None:
    """Show the new lengths and attributes, in one write."""
    document = root_metadata(root)
    document["attributes"] |= {**attributes, "ccal_write": uuid4().hex}
    for array in document["consolidated_metadata"]["metadata"].values():
        pairs = zip(array["dimension_names"], array["shape"], strict=True)
        array["shape"] = [sizes.get(dim, size) for dim, size in pairs]
    write_whole(root / METADATA, json.dumps(document, indent=2).encode())


def _store_chunks(variable: xr.Variable, may_grow: bool) -> tuple[int, ...]:
    """A few megabytes: whole multiples of the Dask chunks, or a power of two if it may grow."""
    dim = next((dim for dim in (*_GROWING, "eos") if dim in variable.dims), None)
    chunks = [max(sizes) for sizes in variable.chunks] if variable.chunks else list(variable.shape)
    if dim:
        axis, grows = variable.get_axis_num(dim), may_grow and dim != "eos"
        if grows or not variable.chunks:
            chunks[axis] = 1
        times = max(CHUNK_BYTES // max(int(np.prod(chunks)) * variable.dtype.itemsize, 1), 1)
        if not grows:
            chunks[axis] = min(chunks[axis] * times, variable.shape[axis])
        else:
            chunks[axis] = min(
                2 ** times.bit_length(), times if dim == "sample" else MOST_EVENTS_IN_CHUNK
            )
    return tuple(max(size, 1) for size in chunks)
