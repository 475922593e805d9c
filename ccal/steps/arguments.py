"""What the public functions do alike with their arguments."""

import os
from typing import Any

import xarray as xr

from ccal.errors import CcalError


def as_list(given: Any) -> list[Any]:
    """Several things, or one that stands for a list of itself."""
    is_one = isinstance(given, str | os.PathLike | xr.Dataset) or callable(given)
    return [given] if is_one else list(given)


def check_seed(seed: int) -> None:
    if seed < 0:
        raise CcalError("the seed must not be negative")
