"""Choose the reader for a file, by its contents, or for an object."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ccal.errors import CcalError
from ccal.files.arrays import NPY_MAGIC, NPZ_MAGIC, read_npy, read_npz
from ccal.files.paths import is_url, read_bytes
from ccal.files.trees import HDF5_MAGIC, hdf5_tree, json_tree
from ccal.readers.posteriors.columns import RawPosterior, recognise
from ccal.readers.posteriors.pipelines import read_bilby, read_tree
from ccal.readers.posteriors.settings import Settings
from ccal.readers.posteriors.tables import from_array, from_mapping, from_text

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_PICKLE_START = re.compile(rb"\x80[\x02-\x05]")


def _is_local_hdf5(location: str) -> bool:
    try:
        with Path(location).open("rb") as file:
            return file.read(len(HDF5_MAGIC)) == HDF5_MAGIC
    except OSError:
        return False


def read_file(location: str, settings: Settings) -> RawPosterior:
    in_place = not is_url(location) and _is_local_hdf5(location)  # these can be gigabytes
    content = HDF5_MAGIC if in_place else read_bytes(location)
    if content.startswith(HDF5_MAGIC):
        with hdf5_tree(location if in_place else content) as tree:
            return read_tree(tree, settings.label)
    if _JSON_START.match(content):
        with json_tree(content) as tree:
            return read_tree(tree, settings.label)
    if content.startswith(NPZ_MAGIC):
        return from_mapping(read_npz(content, recognise))
    if content.startswith(NPY_MAGIC):
        return from_array(read_npy(content), settings)
    if _PICKLE_START.match(content):
        raise CcalError("a pickle, which could run any code; save the result as JSON or HDF5")
    return from_text(content, settings)


def is_bilby_result(posterior: Any) -> bool:
    return not hasattr(posterior, "keys") and hasattr(posterior, "posterior")


def read_object(posterior: Any, settings: Settings) -> RawPosterior:
    """A dict of columns, a pandas DataFrame, an xarray Dataset, an array or a bilby Result."""
    if isinstance(posterior, np.ndarray):
        return from_array(posterior, settings)
    if is_bilby_result(posterior):
        parts = ("posterior", "priors", "meta_data", "injection_parameters")
        return read_bilby({part: getattr(posterior, part, None) for part in parts})
    if hasattr(posterior, "data_vars"):  # chains by draws, as ArviZ has them, become one column
        return from_mapping(
            {name: array.values.ravel() for name, array in posterior.variables.items()}
        )
    if hasattr(posterior, "keys"):
        return from_mapping(posterior)
    raise CcalError(f"cannot read a {type(posterior).__name__}; pass a path or named columns")
