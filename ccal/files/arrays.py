"""NumPy's npy and npz files. Pickled members are never loaded."""

import io
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccal.errors import CcalError
from ccal.files.paths import MAX_FILE_BYTES

NPZ_MAGIC, NPY_MAGIC = b"PK\x03\x04", b"\x93NUMPY"
_DAMAGE = (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error)


def read_npy(content: bytes) -> NDArray[Any]:
    try:
        return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
    except _DAMAGE as error:
        raise CcalError(f"not a whole array of plain numbers ({error}); save it again") from None


def read_npz(content: bytes, is_known: Callable[[str], object]) -> dict[str, NDArray[Any] | None]:
    """The members with known names; the others are listed with None."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            if not any(name.endswith(".npy") for name in archive.zip.namelist()):
                raise CcalError("a spreadsheet or an archive, not a table; save it as CSV")
            if sum(member.file_size for member in archive.zip.infolist()) > MAX_FILE_BYTES:
                raise ValueError(f"it unpacks to over {MAX_FILE_BYTES // 2**30} GiB")
            return {name: archive[name] if is_known(name) else None for name in archive.files}
    except CcalError:
        raise
    except _DAMAGE as error:
        raise CcalError(f"not a whole npz of plain numbers ({error}); save it again") from None


def columns_first(array: NDArray[Any]) -> NDArray[Any]:
    """A table has more rows than columns, whichever way round it was saved."""
    return array.T if len(array) >= array.shape[1] else array
