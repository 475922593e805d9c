"""Zarr stores, on a file system or at an fsspec URL. All use of zarr is here."""

from ccal.stores.opening import held_at, is_current, open_store
from ccal.stores.saving import append, check_destination, create, save, write_in_waves, writing
from ccal.stores.verification import verify

__all__ = [
    "append",
    "check_destination",
    "create",
    "held_at",
    "is_current",
    "open_store",
    "save",
    "verify",
    "write_in_waves",
    "writing",
]
