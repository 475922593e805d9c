"""Open a store, so that damage to it is an error and never a NaN."""

import json
from pathlib import Path
from typing import Any

import google_crc32c
import xarray as xr
from zarr.abc.store import Store
from zarr.core.buffer import Buffer, default_buffer_prototype
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from ccal.datasets.fingerprints import fingerprint
from ccal.datasets.labelling import require
from ccal.datasets.variables import DECLARED, FORMAT_VERSION, Kind
from ccal.errors import CcalError, about, listing
from ccal.files.places import Location, Place, place

METADATA = "zarr.json"
_CRC_OF_WHOLE_CHUNK = 0x48674BC7  # the CRC-32C of any bytes followed by their own


def chunk_problem(content: bytes | None) -> str | None:
    """Every chunk is written, and with its checksum."""
    if content is None:
        return "missing"
    is_whole = len(content) > 4 and google_crc32c.value(content) == _CRC_OF_WHOLE_CHUNK
    return None if is_whole else "damaged"


def zarr_store(root: Place, read_only: bool = False) -> Store:
    if isinstance(root, Path):
        return LocalStore(root, read_only=read_only)
    return FsspecStore.from_url(str(root), dict(root.storage_options), read_only=read_only)


class _WholeStore(WrapperStore[Store]):
    name: str
    creation: str  # marks the store that was opened; adding events keeps it, and replacing does not

    async def get(self, key: str, *args: Any, **kwargs: Any) -> Buffer | None:
        found = await self._store.get(key, *args, **kwargs)
        if "/c/" not in key:
            return found
        root = await self._store.get(METADATA, default_buffer_prototype())
        if root is None or self.creation.encode() not in root.to_bytes():
            raise CcalError(
                f"{self.name}: replaced or removed since it was opened; open it again. To keep a "
                "dataset past that, call its .compute() first"
            )
        if problem := chunk_problem(None if found is None else found.to_bytes()):
            raise CcalError(f"{self.name}: the chunk {key} is {problem}; make the store again")
        return found


def root_metadata(root: Place) -> dict[str, Any]:
    """The store's attributes and the shapes of its arrays, after checking that ccal can read it."""
    try:
        document = json.loads((root / METADATA).read_bytes())
        attributes = document["attributes"]
        is_newer = attributes.get("ccal_format", 0) > FORMAT_VERSION
    except (FileNotFoundError, NotADirectoryError):
        inside = [path.name for path in root.glob("*.zarr")] if isinstance(root, Path) else []
        hint = f"; give one of those in it: {listing(sorted(inside))}" if inside else ""
        raise CcalError(f"not a ccal store{hint}" if root.exists() else "no such store") from None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CcalError(f"its {METADATA} is damaged ({error}); make the store again") from None
    except Exception as error:  # each protocol has errors of its own
        raise CcalError(f"cannot be read ({error}); check the address and your access") from None
    if is_newer:
        raise CcalError(f"written by ccal {attributes.get('ccal_version')}; upgrade to read it")
    if attributes.get("ccal_kind") not in DECLARED:
        raise CcalError("a zarr store, but not one that ccal wrote")
    return dict(document)


def open_store(path: Location, kind: Kind | None = None) -> xr.Dataset:
    """Open any ccal store lazily, as `xarray.open_zarr` does, after checking what it is."""
    root = place(path)
    store = _WholeStore(zarr_store(root, read_only=True))
    store.name = str(path)
    with about(path):
        metadata = root_metadata(root)
    store.creation = str(metadata["attributes"].get("ccal_creation", ""))
    try:
        dataset: xr.Dataset = xr.open_zarr(store, chunks=None, consolidated=True)
    except CcalError:
        raise
    except (ValueError, KeyError, TypeError, RuntimeError) as error:
        raise CcalError(f"{path}: not a whole ccal store ({error}); make it again") from None
    if kind:
        with about(path):
            require(dataset, kind)
    version = f"{root}-{metadata['attributes'].get('ccal_write')}"
    dataset.attrs.pop("ccal_creation", None)
    dataset.attrs.pop("ccal_write", None)  # it tells Dask one write of a path from the next
    for name in dataset.data_vars:
        variable = dataset.variables[name]
        if variable.dims[0] in ("event", "injection") or (
            variable.dims == ("eos",) and variable.dtype.kind == "T"
        ):
            variable.load()  # a few facts for each event or EoS, which shape the graph
            continue
        chunks, token = variable.encoding["preferred_chunks"], fingerprint(version, name)
        dataset[name] = variable.chunk(chunks, name=f"read-{name}-{token}".replace("_", "-"))
    return dataset


def held_at(path: Location, kind: Kind | None = None) -> xr.Dataset | None:
    """The store, if a whole one is there."""
    try:
        return open_store(path, kind)
    except CcalError:
        return None


def is_current(path: Location, attributes: dict[Any, Any]) -> bool:
    """Whether the store already holds the dataset that has these attributes."""
    try:
        held = root_metadata(place(path))["attributes"]
    except CcalError:
        return False
    return all(held.get(key) == attributes[key] for key in ("fingerprint", "ccal_version"))
