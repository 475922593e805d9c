"""The names that pipelines give to posterior columns, mapped onto bilby's."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ccal.errors import CcalError
from ccal.files.layout import name_and_unit
from ccal.kernels.types import Floats
from ccal.readers.posteriors.settings import Settings

# These take a frame: `mass_1`, `mass_1_source` or `mass_1_detector`.
_MASSES = {
    "mass_1": "m1 mass1 primarymass",
    "mass_2": "m2 mass2 secondarymass",
    "chirp_mass": "mc mchirp chirpmass",
    "total_mass": "mtot mtotal totalmass",
}
_OTHERS = {
    "mass_ratio": "q massratio asymmassratio",
    "symmetric_mass_ratio": "eta symmetricmassratio symmassratio",
    "lambda_1": "lambda1 lam1 tidaldeformability1",
    "lambda_2": "lambda2 lam2 tidaldeformability2",
    "lambda_tilde": "lambdatilde lambdat lamtilde lamt tildelambda ltilde",
    "delta_lambda_tilde": "deltalambdatilde deltalambdat deltalambda dlambdatilde dlambdat "
    "dlamtilde dlamt",
    "luminosity_distance": "luminositydistance distance dist dl lumdist",
    "log_distance": "logdistance logdist",
    "redshift": "redshift z",
    "weight": "weight weights w wt sampleweight sampleweights",
    "log_weight": "logweight logweights lnweight lnweights logw lnw logwt",
    "snr": "networkoptimalsnr optimalsnr networksnr snr",
}
_ALIASES = {
    alias: name for name, aliases in (_MASSES | _OTHERS).items() for alias in aliases.split()
}
_FRAMES = {"_source": r"(source|src)(frame)?", "_detector": r"(detector|det|redshifted)(frame)?"}
_UNIT_SUFFIX = re.compile(r"(msun|msol|solarmass|[kmg]pc)$")
_IN_MPC = {"kpc": 1e-3, "gpc": 1e3}


@dataclass
class RawPosterior:
    """What a reader found: recognised columns, and what the file says about its PE."""

    columns: dict[str, Floats]
    headings: list[str]  # all of them, for messages
    stored: Settings = field(default_factory=Settings)
    snr: float | None = None
    injection: dict[str, Floats] = field(default_factory=dict)


@lru_cache(maxsize=4096)
def recognise(heading: str) -> tuple[str, float] | None:
    """A heading's standard name, and the factor that brings its values to standard units."""
    name, unit = name_and_unit(heading)
    if suffix := _UNIT_SUFFIX.search(name):
        name, unit = name[: suffix.start()], suffix[0]
    for tag, pattern in _FRAMES.items():
        bare = re.sub(f"^{pattern}|{pattern}$", "", name)
        if _ALIASES.get(bare) in _MASSES and (bare != name or re.search(pattern, unit)):
            return _ALIASES[bare] + tag, 1.0
    if re.fullmatch(r"[a-z]{1,2}\d?optimalsnr", name):
        return f"snr_{name.removesuffix('optimalsnr')}", 1.0
    if name not in _ALIASES:
        return None
    return _ALIASES[name], _IN_MPC.get(unit, 1.0)


def standard_columns(
    named: Iterable[tuple[str, Any]], meaning: Callable[[str], tuple[str, float] | None] = recognise
) -> dict[str, Floats]:
    """The recognised columns, as vectors of equal length under their standard names."""
    columns: dict[str, Floats] = {}
    origins: dict[str, str] = {}
    for heading, values in named:
        if not (known := meaning(heading)):
            continue
        name, factor = known
        array = np.atleast_1d(np.squeeze(np.asarray(values)))
        try:
            if array.ndim != 1 or array.dtype.kind == "c":
                raise TypeError
            array = array.astype(float) * factor
        except (TypeError, ValueError):
            raise CcalError(f"{heading} is not one column of real numbers") from None
        if name in columns and name != "snr":
            same = array.shape == columns[name].shape
            if not (same and np.allclose(array, columns[name], 1e-4, 1e-3, equal_nan=True)):
                raise CcalError(
                    f"{origins[name]} and {heading} both mean {name} but differ; drop one"
                )
        columns.setdefault(name, array)
        origins.setdefault(name, heading)
    longest = max((array.size for array in columns.values()), default=0)
    for name, array in columns.items():
        if array.size not in (1, longest):
            raise CcalError(
                f"{origins[name]} has {array.size} values but other columns have {longest}"
            )
    return {name: np.broadcast_to(array, longest) for name, array in columns.items()}
