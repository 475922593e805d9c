"""Read pulsars: a mass with its error, or a file of mass-radius samples."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ccal.errors import CcalError, about, listing
from ccal.files.arrays import NPY_MAGIC, NPZ_MAGIC, columns_first, read_npy, read_npz
from ccal.files.layout import name_and_unit
from ccal.files.paths import read_bytes, shown, stem
from ccal.files.text import parse_table
from ccal.models.pulsars import MassRadius, Pulsar, Star
from ccal.readers.posteriors.columns import standard_columns

MIN_SAMPLES, MAX_SAMPLES = 100, 20_000_000
TYPICAL = {"mass": (0.6, 3.5), "radius": (6.0, 24.0)}  # where a median lies, in Msun and km
_NAMES = {"mass": "m|mass", "radius": "r|req|radius", "weight": "w|weights?"}


def _meaning(heading: str) -> tuple[str, float] | None:
    name = re.sub("(msun|msol|km)$", "", name_and_unit(heading)[0])
    return next(
        ((key, 1.0) for key, pattern in _NAMES.items() if re.fullmatch(pattern, name)), None
    )


def _unnamed(columns: Any) -> dict[str, Any]:
    if len(columns) != 2:
        raise CcalError(
            f"its {len(columns)} columns have no names; add a first line that names mass, radius "
            "and any weight, with another word for each of the rest"
        )
    return dict(zip(("mass", "radius"), sorted(columns, key=np.median), strict=True))


def _columns(content: bytes) -> Mapping[str, Any]:
    if content.startswith(NPZ_MAGIC):
        return read_npz(content, _meaning)
    if content.startswith(NPY_MAGIC):
        array = np.atleast_2d(read_npy(content))
        if array.dtype.names:
            return {name: array[name] for name in array.dtype.names}
        return _unnamed(columns_first(array))
    table = parse_table(content, _meaning)
    if not any(map(_meaning, table.names or ())):
        return _unnamed(table.read(table.layout.numeric))
    return table.by_name(_meaning)


def pulsar_from_samples(name: str, table: Mapping[Any, Any]) -> MassRadius:
    columns = standard_columns(((str(key), table[key]) for key in table), _meaning)
    if not TYPICAL.keys() <= columns.keys():
        raise CcalError(f"it needs the columns mass and radius, but has {listing(table)}")
    if any(re.search("weight|wt", str(key).lower()) and not _meaning(str(key)) for key in table):
        raise CcalError("ccal does not know its kind of weights; give plain ones, named weight")
    weight = columns.get("weight", np.ones(columns["mass"].size))
    if not (np.isfinite([*columns.values()]).all() and weight.min() >= 0 and weight.max() > 0):
        raise CcalError("it has gaps or negative weights; remove those rows")
    kept = weight > 1e-9 * weight.max()
    mass, radius = (np.array(columns[key][kept]) for key in TYPICAL)
    for (key, (low, high)), values in zip(TYPICAL.items(), (mass, radius), strict=True):
        if not (low < np.median(values) < high and 0 < values.min() < values.max() < 3 * high):
            raise CcalError(
                f"its {key} runs from {values.min():g} to {values.max():g}; "
                "give samples in Msun and km"
            )
    if (
        not MIN_SAMPLES <= np.unique(radius).size <= MAX_SAMPLES
        or abs(np.corrcoef(mass, radius)[0, 1]) > 0.9999
    ):
        raise CcalError(
            f"it needs from {MIN_SAMPLES} to {MAX_SAMPLES:,} distinct samples that span a plane"
        )
    return MassRadius(name, mass, radius, weight[kept])


def read_mass_radius(location: str) -> MassRadius:
    with about(shown(location)):
        return pulsar_from_samples(stem(location), _columns(read_bytes(location)))


def pulsar_from_mass(given: Any) -> Pulsar:
    """From `2.08,0.07`, or from a pair of numbers."""
    try:
        mass, sigma = map(float, given.split(",") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        mass = sigma = np.nan
    if not (0.5 < mass < 4 and 0 < sigma < mass / 2):
        raise CcalError(f"a pulsar is MASS,SIGMA in Msun, such as 2.08,0.07; not {given}")
    return Pulsar(f"pulsar {mass:g}+-{sigma:g}", (mass, sigma))


def without_repeated_masses(stars: list[Star]) -> tuple[list[Star], list[str]]:
    """NICER's samples of a pulsar with a radio mass already hold that measurement."""
    kept, notes = [], []
    for star in stars:
        same = [
            other.name
            for other in stars
            if (star.messenger, other.messenger) == ("pulsar", "nicer")
            and abs(other.mass[0] - star.mass[0]) < 0.3 * star.mass[1]
            and 0.8 < other.mass[1] / star.mass[1] < 1.25
        ]
        kept += [] if same else [star]
        notes += [
            f"{star.name} is the mass that {name} already holds, so it counts once"
            for name in same[:1]
        ]
    return kept, notes
