"""Posteriors that are plain columns: text, npz, npy and objects in memory."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ccal.errors import CcalError, listing
from ccal.files.arrays import columns_first
from ccal.files.text import parse_table
from ccal.kernels.types import Floats
from ccal.readers.posteriors.columns import RawPosterior, recognise, standard_columns
from ccal.readers.posteriors.settings import Settings


def from_mapping(columns: Mapping[Any, Any]) -> RawPosterior:
    headings = [str(key) for key in columns]
    named = ((str(key), columns[key]) for key in columns if recognise(str(key)))
    return RawPosterior(standard_columns(named), headings)


def injected_values(parameters: Mapping[str, Any]) -> dict[str, Floats]:
    """The recognised parameters that are given as one finite number."""
    columns: dict[str, Floats] = {}
    for name in filter(recognise, parameters):
        with suppress(CcalError):
            columns |= standard_columns([(name, parameters[name])])
    return {
        name: value for name, value in columns.items() if value.size == 1 and np.isfinite(value[0])
    }


def _given_names(width: int, settings: Settings) -> list[str]:
    if settings.columns is None:
        raise CcalError(f"its {width} columns have no names; give them with --columns NAME,...")
    if len(settings.columns) != width:
        raise CcalError(f"--columns gives {len(settings.columns)} names for {width} columns")
    if unknown := [name for name in settings.columns if name != "_" and not recognise(name)]:
        raise CcalError(
            f"--columns has unknown names ({listing(unknown)}); write _ to skip a column"
        )
    return list(settings.columns)


def from_array(array: Any, settings: Settings) -> RawPosterior:
    if array.dtype.names:
        return from_mapping({name: array[name] for name in array.dtype.names})
    if array.ndim != 2:
        raise CcalError(f"an array of shape {array.shape}, not a table of samples")
    rows = columns_first(array)
    names = _given_names(len(rows), settings)
    return RawPosterior(standard_columns(zip(names, rows, strict=True)), names)


def from_text(content: bytes, settings: Settings) -> RawPosterior:
    table = parse_table(content, recognise)
    names = list(table.names or ())
    if not names and table.layout.width >= 13 and np.all(table.read([0]) == -1):
        raise CcalError(
            "a RIFT likelihood grid, not posterior samples; use the run's "
            "extrinsic_posterior_samples.dat"
        )
    if not names or settings.columns:
        names = _given_names(table.layout.width, settings)
        for given, own in zip(names, table.names or (), strict=False):
            meant, meaning = recognise(given), recognise(own)
            if meant and meaning and not meant[0].startswith(meaning[0]):
                raise CcalError(f"--columns calls its column {own} {given}; drop the option")
    return from_mapping(table.by_name(recognise, names))
