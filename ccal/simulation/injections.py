"""A user's own binaries, from a table in a file or in memory."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ccal.errors import CcalError, listing
from ccal.files.layout import name_and_unit
from ccal.files.paths import read_bytes
from ccal.files.text import parse_table
from ccal.files.trees import group, json_tree
from ccal.kernels.tides import component_lambdas
from ccal.kernels.types import Floats
from ccal.models.cosmology import DEFAULT_COSMOLOGY, distance_at, redshift_at
from ccal.readers.posteriors.columns import recognise, standard_columns
from ccal.readers.posteriors.masses import source_masses
from ccal.readers.posteriors.settings import Settings
from ccal.simulation.population import Stars, draw_circumstances

_SPELLINGS = {
    "chi_1": "chi1 chi1z spin1z s1z",
    "chi_2": "chi2 chi2z spin2z s2z",
    "ra": "ra rightascension",
    "dec": "dec declination",
    "theta_jn": "thetajn iota inclination",
    "psi": "psi polarization polarisation",
    "phase": "phase coaphase phic",
    "geocent_time": "geocenttime tc gpstime",
    "radius_1": "radius1 r1",
    "radius_2": "radius2 r2",
    "a_1": "a1",
    "a_2": "a2",
    "tilt_1": "tilt1",
    "tilt_2": "tilt2",
    **{f"spin_{axis}": f"spin{axis} s{axis}" for axis in ("1x", "1y", "2x", "2y")},
}
_NAMES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}
_LABEL = re.compile(r"|unnamed\d*|index|number|name|label|(simulation|injection|event)?(id)?")
_TURN = 2 * np.pi + 1e-3
LIMITS = {
    "mass_1_source": (0.5, 5),
    "mass_2_source": (0.5, 5),
    "lambda_1": (0, 20_000),
    "lambda_2": (0, 20_000),
    "chi_1": (-0.2, 0.2),
    "chi_2": (-0.2, 0.2),
    "luminosity_distance": (1, 50_000),
    "ra": (-_TURN, _TURN),
    "dec": (-_TURN / 4, _TURN / 4),
    "theta_jn": (0, _TURN / 2),
    "psi": (-_TURN, _TURN),
    "phase": (-_TURN, _TURN),
    "geocent_time": (0, 2e9),
}


def _meaning(heading: str) -> tuple[str, float] | None:
    name, unit = name_and_unit(heading)
    if name not in _NAMES:
        return recognise(heading)
    return _NAMES[name], np.pi / 180 if unit.startswith("deg") else 1.0


def read_table(location: str) -> Mapping[str, Any]:
    """A text table, or JSON as bilby_pipe writes injections. Unknown columns are None."""
    content = read_bytes(location)
    if content.lstrip().startswith(b"{"):
        with json_tree(content) as tree:
            table = group(tree, "injections", "content") or group(tree, "injections") or tree
            return {name: table[name] for name in table}
    text = parse_table(content, _meaning)
    if not any(map(_meaning, text.names or ())):
        raise CcalError("its columns need names, such as mass_1_source and mass_2_source")
    return text.by_name(_meaning)


def _aligned_spins(columns: dict[str, Floats]) -> None:
    across = [columns[name] for name in columns if name.startswith("spin_")]
    for star in "12":
        if (size := columns.get(f"a_{star}")) is not None:
            tilt = columns.get(f"tilt_{star}", 0)
            columns.setdefault(f"chi_{star}", size * np.cos(tilt))
            across.append(size * np.sin(tilt))
    if any(abs(part).max() > 1e-4 for part in across):
        raise CcalError("its spins precess, and ccal simulates aligned ones; give chi_1 and chi_2")


def _locate(columns: dict[str, Floats]) -> None:
    """The PE turns distance into redshift with one cosmology, so the truth must use it too."""
    stated, distance = columns.get("redshift"), columns.get("luminosity_distance")
    if distance is None and stated is not None:
        distance = columns["luminosity_distance"] = distance_at(stated, DEFAULT_COSMOLOGY)
    if distance is not None:
        columns["redshift"] = redshift_at(distance, DEFAULT_COSMOLOGY)
        if stated is not None and not np.allclose(stated, columns["redshift"], 0.02, 5e-4):
            raise CcalError(
                f"its redshifts and distances disagree in {DEFAULT_COSMOLOGY}; drop one"
            )


def _tides(columns: dict[str, Floats], masses: Floats, stars: Stars | None) -> dict[str, Floats]:
    if stars is not None:
        if given := sorted(name for name in columns if "lambda" in name or "radius" in name):
            raise CcalError(f"it gives {given[0]}, which --eos would replace; drop one of them")
        return stars.columns(masses)
    if {"lambda_1", "lambda_2"} <= columns.keys():
        return {}
    if not {"lambda_tilde", "delta_lambda_tilde"} <= columns.keys():
        raise CcalError("it lacks lambda_1 or lambda_2; add both, or give --eos")
    q = masses.min(axis=0) / masses.max(axis=0)
    heavy, light = component_lambdas(q, columns["lambda_tilde"], columns["delta_lambda_tilde"])
    first, second = np.where(masses[0] >= masses[1], [heavy, light], [light, heavy])
    return {"lambda_1": first, "lambda_2": second}


def complete_injections(
    table: Mapping[Any, Any], stars: Stars | None, frame: str | None, seed: int
) -> tuple[dict[str, Floats], list[str]]:
    """Every parameter of every binary, and the names of those drawn for want of a column."""
    columns = standard_columns(((str(key), table[key]) for key in table), _meaning)
    for name, values in columns.items():
        if not np.isfinite(values).all():
            raise CcalError(f"binary {np.isfinite(values).argmin() + 1} has no {name}; fill it in")
    _aligned_spins(columns)
    _locate(columns)
    count = max((values.size for values in columns.values()), default=0)
    if not count:
        raise CcalError("it lists no binary; give columns such as mass_1_source and mass_2_source")
    if frame is None and not any(re.search("_source|_detector", name) for name in columns):
        raise CcalError(
            "its masses have no frame; give --frame, or name them mass_1_source and so on"
        )
    drawn = {k: v for k, v in draw_circumstances(count, seed).items() if k not in columns}
    missing = [name for name in drawn if name not in ("redshift", "phase", "geocent_time")]
    headings = (str(key) for key in table if not _meaning(str(key)))
    unknown = [name for name in headings if not _LABEL.fullmatch(name_and_unit(name)[0])]
    if missing and unknown:
        raise CcalError(
            f"it lacks {listing(missing)}, and has columns that ccal does not know "
            f"({listing(unknown)}); rename or remove those"
        )
    columns |= drawn
    if (masses := source_masses(columns, Settings(frame=frame))) is None:
        raise CcalError("its columns do not fix both masses; give mass_1_source and mass_2_source")
    columns |= {"mass_1_source": masses.source[0], "mass_2_source": masses.source[1]}
    columns |= _tides(columns, masses.source, stars)
    for name, (low, high) in LIMITS.items():
        if (outside := (columns[name] < low) | (columns[name] > high)).any():
            raise CcalError(
                f"binary {outside.argmax() + 1} has {name} = {columns[name][outside][0]:g}, "
                f"outside {low:.3g} to {high:.3g}; the units are Msun, Mpc, radians and GPS seconds"
            )
    swapped = masses.source[1] > masses.source[0]
    for pattern in ("mass_{}_source", "lambda_{}", "chi_{}", "radius_{}"):
        names = pattern.format(1), pattern.format(2)
        pair = np.array([columns.get(name, np.full(count, np.nan)) for name in names])
        columns.update(zip(names, np.where(swapped, pair[::-1], pair), strict=True))
    return columns, missing
