"""Choose the reader for a file, by its contents, or for an object."""

from typing import Any

import numpy as np

from ccal.errors import CcalError
from ccal.files.arrays import NPY_MAGIC, NPZ_MAGIC, read_npy, read_npz
from ccal.files.paths import decode, read_bytes
from ccal.posteriors.columns import RawPosterior, recognise
from ccal.posteriors.settings import Settings
from ccal.posteriors.tables import from_array, from_mapping, from_text


def read_file(location: str, settings: Settings) -> RawPosterior:
    content = read_bytes(location)
    if content.startswith(NPZ_MAGIC):
        return from_mapping(read_npz(content, recognise))
    if content.startswith(NPY_MAGIC):
        return from_array(read_npy(content), settings)
    return from_text(decode(content), settings)


def read_object(posterior: Any, settings: Settings) -> RawPosterior:
    """A dict of columns, a pandas DataFrame, an xarray Dataset or a NumPy array."""
    if isinstance(posterior, np.ndarray):
        return from_array(posterior, settings)
    if hasattr(posterior, "keys"):
        return from_mapping(posterior)
    raise CcalError(f"cannot read a {type(posterior).__name__}; pass a path or named columns")
