"""Zarr stores: open them, write them whole, and add to them. All use of zarr is here.

A store never shows half a write. A new one is built beside its final name and then renamed.
An addition lands past the lengths in the consolidated metadata, which is replaced last.
"""

import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, cast

import dask.array as da
import google_crc32c
import numpy as np
import xarray as xr
import zarr
from filelock import FileLock, Timeout
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.core.buffer import Buffer
from zarr.storage import LocalStore

from ccal.errors import CcalError, about
from ccal.variables import DECLARED, FORMAT_VERSION, Kind, fingerprint, kind_of, require

Location: TypeAlias = str | PathLike[str]
CHUNK_BYTES = 2**20
_CRC_OF_WHOLE_CHUNK = 0x48674BC7  # the CRC-32C of any bytes followed by their own
# The first of these that a variable has is the one to chunk along.
_GROWING = ("sample", "event", "injection", "eos")


class _WholeStore(LocalStore):
    """Every chunk is written with its checksum, so damage is an error and never a NaN."""

    async def get(self, key: str, *args: Any, **kwargs: Any) -> Buffer | None:
        found = await super().get(key, *args, **kwargs)
        if "/c/" in key:
            content = b"" if found is None else found.to_bytes()
            if len(content) < 5 or google_crc32c.value(content) != _CRC_OF_WHOLE_CHUNK:
                problem = "missing" if found is None else "damaged"
                raise CcalError(f"{self.root}: the chunk {key} is {problem}; make the store again")
        return found


def _folder(path: Location) -> Path:
    if re.match(r"\w\w+:/", str(path)):
        raise CcalError("a store must be a folder on a file system, not a URL")
    return Path(path).expanduser().resolve()


def open_store(path: Location, kind: Kind | None = None) -> xr.Dataset:
    """Open any ccal store lazily, as `xarray.open_zarr` does, after checking what it is."""
    with about(path):
        root = _folder(path)
        if not (root / "zarr.json").is_file():
            raise CcalError("not a ccal store" if root.exists() else "no such store")
        try:
            dataset: xr.Dataset = xr.open_zarr(
                _WholeStore(root, read_only=True), chunks=None, consolidated=True
            )
        except (ValueError, KeyError, RuntimeError) as error:
            raise CcalError(f"not a whole ccal store ({error}); make it again") from None
        if dataset.attrs.get("ccal_kind") not in DECLARED:
            raise CcalError("a zarr store, but not one that ccal wrote")
        if dataset.attrs.get("ccal_format", 0) > FORMAT_VERSION:
            raise CcalError(f"written by ccal {dataset.attrs['ccal_version']}; upgrade to read it")
        if kind:
            require(dataset, kind)
    version = f"{root}-{(root / 'zarr.json').stat().st_mtime_ns}"
    for name in dataset.data_vars:
        variable = dataset.variables[name]
        if variable.dims[0] in ("event", "injection") or (
            variable.dims == ("eos",) and variable.dtype.kind == "T"
        ):
            variable.load()  # a few facts for each event or EoS, which shape the graph
            continue
        chunks = variable.encoding["preferred_chunks"]
        token = fingerprint(version, name)
        dataset[name] = variable.chunk(chunks, name=f"read-{name}-{token}".replace("_", "-"))
    return dataset


@contextmanager
def writing(path: Location) -> Iterator[Path]:
    """Hold a store's write lock, and lend an empty folder beside it."""
    root = _folder(path)
    root.parent.mkdir(parents=True, exist_ok=True)
    scratch = root.with_name(f".{root.name}.partial")
    try:
        lock = FileLock(root.with_name(f".{root.name}.lock"), timeout=0).acquire()
    except Timeout:
        raise CcalError(f"{path}: another ccal is writing it; wait for that to end") from None
    with lock:
        if (scratch / "old").exists() and not root.exists():  # killed between two renames
            (scratch / "old").rename(root)
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            if root.exists() or not (scratch / "old").exists():
                shutil.rmtree(scratch, ignore_errors=True)


def held_at(path: Location, kind: Kind | None = None) -> xr.Dataset | None:
    """The store, if a whole one is there."""
    try:
        return open_store(path, kind)
    except CcalError:
        return None


def is_current(path: Location, dataset: xr.Dataset) -> bool:
    """Whether the store already holds this very dataset."""
    held = held_at(path)
    keys = ("fingerprint", "ccal_version")
    return held is not None and all(held.attrs.get(key) == dataset.attrs[key] for key in keys)


def is_vacant(path: Location) -> bool:
    root = _folder(path)
    return not root.exists() or (root.is_dir() and not any(root.iterdir()))


def check_destination(path: Location, kind: str, overwrite: bool) -> None:
    """Only a ccal store of the same kind is ever replaced, and only when asked."""
    if is_vacant(path):
        return
    try:
        found = zarr.open_group(_folder(path), mode="r").attrs.get("ccal_kind")
    except (OSError, ValueError):
        found = None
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


def create(dataset: xr.Dataset, path: Location, scratch: Path) -> None:
    """Write a whole store, inside `writing`."""
    dataset = dataset.drop_encoding()
    encoding = {}
    for name, variable in list(dataset.variables.items()):
        chunks = _store_chunks(variable, grows=dataset.attrs["ccal_kind"] == "events")
        if variable.chunks:
            dataset[name] = variable.chunk(dict(zip(variable.dims, chunks, strict=True)))
        codecs = (BloscCodec(cname="lz4", shuffle="shuffle"), Crc32cCodec())
        encoding[name] = {"chunks": chunks, "compressors": codecs}
    with _quiet_consolidation():
        dataset.to_zarr(scratch / "new", encoding=encoding, write_empty_chunks=True, zarr_format=3)
    root = _folder(path)
    if root.exists():
        root.rename(scratch / "old")
    (scratch / "new").rename(root)


def append(dataset: xr.Dataset, path: Location) -> None:
    """Add events to a store, inside `writing`."""
    root = _folder(path)
    group = zarr.open_group(root, mode="r+", use_consolidated=True)
    sources, regions, targets = [], [], list[Any]()
    for name, variable in dataset.variables.items():
        if variable.dims[0] not in _GROWING:
            continue
        array = cast("zarr.Array[Any]", group[str(name)]).with_config({"write_empty_chunks": True})
        start, added, size = array.shape[0], variable.shape[0], array.chunks[0]
        array.resize((start + added, *array.shape[1:]))
        if variable.chunks:
            # Cut at the store's own chunk boundaries: two tasks must never share a chunk.
            cuts = np.unique([0, *range(-start % size, added, size), added])
            sources.append(variable.data.rechunk({0: tuple(np.diff(cuts).tolist())}))
            targets.append(array)
            regions.append((slice(start, start + added),))
        else:
            array[start:] = variable.values
    da.store(sources, targets, regions=regions, lock=False)
    with _quiet_consolidation():
        zarr.consolidate_metadata(root)


@contextmanager
def _quiet_consolidation() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata is currently not part")
        yield


def _store_chunks(variable: xr.Variable, grows: bool) -> tuple[int, ...]:
    """Whole multiples of the Dask chunks, near a megabyte."""
    dim = next((dim for dim in _GROWING if dim in variable.dims), None)
    chunks = [max(sizes) for sizes in variable.chunks] if variable.chunks else list(variable.shape)
    if dim:
        axis = variable.get_axis_num(dim)
        if grows or not variable.chunks:
            chunks[axis] = 1
        size = int(np.prod(chunks)) * variable.dtype.itemsize
        chunks[axis] *= max(CHUNK_BYTES // max(size, 1), 1)
        if not grows or dim != "sample":
            chunks[axis] = min(chunks[axis], 4096 if grows else variable.shape[axis])
    return tuple(max(size, 1) for size in chunks)
