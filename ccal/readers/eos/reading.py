"""Read each EoS with the reader that its contents call for."""

import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ccal.errors import CcalError, listing
from ccal.files.arrays import NPY_MAGIC, NPZ_MAGIC, columns_first, read_npy, read_npz
from ccal.files.paths import decode, read_bytes
from ccal.files.text import parse_table
from ccal.kernels.types import Floats
from ccal.models.eos import Coefficients, Solved, ending_early, grid_stars, lacks_radii
from ccal.models.library import crustless_table, library_stars
from ccal.readers.eos.coefficients import coefficient_of, coefficients_from_table
from ccal.readers.eos.curves import names_stars, roles_of, stars_from_table
from ccal.readers.eos.finding import Entry
from ccal.readers.eos.matter import (
    matter_from_compose,
    matter_from_table,
    quantity_of,
    stars_from_matter,
)

MAX_TABLE_COLUMNS = 64


_PARSING = threading.Lock()  # threads that parse small files at once only fight over the GIL


@lru_cache(maxsize=1024)
def _is_known(heading: str) -> bool:
    return bool(roles_of(heading) or quantity_of(heading) or coefficient_of(heading))


def _table(content: bytes) -> tuple[Floats, list[str] | None]:
    """Columns of numbers, and their names if any is known."""
    if content.startswith(NPZ_MAGIC):
        members = {
            name: array for name, array in read_npz(content, _is_known).items() if array is not None
        }
        if names_stars(list(members)):  # jester keeps the matter beside its stars
            members = {name: array for name, array in members.items() if roles_of(name)}
        try:
            table = np.array([np.squeeze(array) for array in members.values()], float)
        except (TypeError, ValueError):
            table = np.empty(0)
        if table.ndim != 2:
            raise CcalError("it needs one EoS, as vectors of equal length such as M, R and Lambda")
        return table, list(members)
    if content.startswith(NPY_MAGIC):
        array = read_npy(content)
        if array.ndim != 2 or array.dtype.kind != "f":
            raise CcalError("it needs one EoS, as a two-dimensional array of numbers")
        return np.array(columns_first(array), float, order="C"), None
    text = parse_table(content, _is_known)
    if text.layout.width == 9 and any("log-enthalpy" in line for line in text.preamble):
        return text.read(range(9)), None  # LALSimulation's header leaves out the first column
    known = [i for i, name in enumerate(text.names or ()) if _is_known(name)]
    if text.names and len(known) >= 2:
        return text.read(known), [text.names[i] for i in known]
    return text.read(text.layout.numeric[:MAX_TABLE_COLUMNS]), None


class _Found(NamedTuple):
    family: str
    values: Floats
    is_matter: bool  # pressure and energy density, still to be solved; otherwise stars


def _read(entry: Entry) -> _Found | Coefficients:
    if entry.files is None:
        rows = crustless_table(entry.described)
        return _Found(
            "library", library_stars(entry.described) if rows is None else rows, rows is not None
        )
    contents = [file if isinstance(file, bytes) else read_bytes(file) for file in entry.files]
    if len(contents) == 2:
        return _Found("table", matter_from_compose(*map(decode, contents)), True)
    table, names = _table(contents[0])
    if len(table) >= 4 and (coefficients := coefficients_from_table(table, names)):
        return coefficients
    stars = stars_from_table(table, names) if names is None or names_stars(names) else None
    if stars is not None:
        return _Found("curve", stars, False)
    if (matter := matter_from_table(table, names)) is not None:
        return _Found("table", matter, True)
    raise CcalError(
        "its columns are neither stars with a tidal deformability, nor pressure and energy "
        "density, nor coefficients; add a header such as `M R[km] Lambda`"
    )


def _solve_run(run: Iterable[tuple[Entry, _Found]]) -> Solved:
    batch, rows = Solved(), []
    for entry, found in run:
        try:
            stars, note = stars_from_matter(found.values) if found.is_matter else (found.values, "")
            rows.append(grid_stars(stars))
        except CcalError as error:
            batch.rejected.append(f"{entry.described}: {error}")
            continue
        batch.names.append(entry.name)
        batch.family.append(found.family)
        if note or lacks_radii(stars):
            batch.notes.append(f"{entry.name}: {note or 'it has no radii'}")
    if rows:
        batch.conditioned_on = [""] * len(rows)
        batch.gridded = np.array([row[0] for row in rows]).transpose(1, 0, 2)
        batch.limits = np.array([row[1:] for row in rows]).T
        batch.coefficients = np.full((len(rows), 4), np.nan)
        if early := ending_early(batch):
            batch.notes.append(
                f"{listing(early)}: the mass is still rising steeply where the table ends, and "
                "that end counts as the maximum mass; extend it if heavier stars exist"
            )
    return batch


def _solve_all(found: list[tuple[Entry, Any]]) -> Iterator[Solved | tuple[str, Coefficients]]:
    for kind, run in groupby(found, lambda pair: type(pair[1])):
        if kind is Coefficients:
            yield from ((entry.name, coefficients) for entry, coefficients in run)
        else:
            yield _solve_run(run)


def read_entries(entries: list[Entry]) -> list[Solved | tuple[str, Coefficients]]:
    """Runs on a worker. Coefficients come back with their file's name, to be solved in chunks."""
    unreadable, found = Solved(), []
    with _PARSING:
        for entry in entries:
            try:
                found.append((entry, _read(entry)))
            except CcalError as error:
                unreadable.rejected.append(f"{entry.described}: {error}")
        if not any(isinstance(item, _Found) and item.is_matter for _, item in found):
            return [unreadable, *_solve_all(found)]
    return [unreadable, *_solve_all(found)]  # the solver releases the GIL
