"""Fetch the LVC's spectral posterior samples for GW170817 (LIGO-P1800115)."""

import logging
import os
from pathlib import Path

import numpy as np

from ccal.errors import CcalError
from ccal.files.paths import read_bytes, shown
from ccal.files.text import parse_table
from ccal.readers.eos.coefficients import coefficient_of

NAME = "lvc-gw170817"
URL = "https://dcc.ligo.org/public/0152/P1800115/012/Parametrized-EoS_maxmass_EoS_samples.dat"
ROWS = 2396
# Copies differ in their bytes, so the check is on the numbers: the mean of each coefficient.
MEANS = (0.59355388, 0.39225362, -0.068870437, 0.0029112066)


def _check(path: Path) -> None:
    values = parse_table(read_bytes(str(path)), coefficient_of).read(range(4))
    if values.shape != (4, ROWS) or not np.allclose(values.mean(axis=1), MEANS, 1e-6, 0):
        raise CcalError(f"its {values.shape[1]} rows are not the {ROWS} published ones")


def fetch() -> str:
    """The path of a checked copy, downloaded on first use. CCAL_LVC_URL names a mirror."""
    import pooch

    url = os.environ.get("CCAL_LVC_URL", URL)
    path = Path(os.environ.get("CCAL_CACHE") or pooch.os_cache("ccal")) / f"{NAME}.dat"
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, None, path.name, path.parent)
        try:
            _check(path)
        except (CcalError, ValueError):
            path.unlink()
            raise
    except (OSError, ValueError) as error:
        cause = error if isinstance(error, CcalError) else type(error).__name__
        raise CcalError(
            f"{NAME}: could not get {shown(url)} ({cause}). Download it on another machine and "
            f"give that file's path in place of {NAME}"
        ) from None
    return str(path)
