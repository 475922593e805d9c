"""Find the EoS that a source holds, and read each with the reader that its contents call for."""

import posixpath
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ccal.errors import CcalError, about
from ccal.files.archives import is_archive, read_archive
from ccal.files.arrays import NPY_MAGIC, NPZ_MAGIC, read_npy, read_npz
from ccal.files.paths import (
    decode,
    expand,
    file_name,
    is_url,
    natural_order,
    read_bytes,
    shown,
    stem,
)
from ccal.files.text import parse_table
from ccal.kernels.compile import Floats
from ccal.matter.coefficient_files import Coefficients, coefficient_of, coefficients_from_table
from ccal.matter.curve_files import names_stars, roles_of, stars_from_table
from ccal.matter.density_files import (
    matter_from_compose,
    matter_from_table,
    quantity_of,
    stars_from_matter,
)
from ccal.matter.library import crustless_table, library_stars
from ccal.matter.solved import Solved, grid_stars

MAX_TABLE_COLUMNS = 64


class Entry(NamedTuple):
    """One EoS, or one file of coefficients."""

    name: str
    described: str
    # Locations or contents: one file, or CompOSE's eos.thermo and eos.nb. None for a library EoS.
    files: tuple[str | bytes, ...] | None


def _entries(files: Mapping[str, str | bytes], container: str = "") -> list[Entry]:
    """Each file is an EoS, but a folder of CompOSE's `eos.*` files is one, named as the folder."""
    entries, folders = [], set()
    for path, file in files.items():
        folder, _, name = path.rpartition("/")
        described = f"{shown(container)}:{path}" if container else shown(path)
        if not (
            name.startswith("eos.")
            and (name == "eos.mr" or f"{folder}/eos.thermo".lstrip("/" * (not folder)) in files)
        ):
            entries.append(Entry(stem(name), described, (file,)))
        elif folder not in folders:
            folders.add(folder)
            pair = [files.get(posixpath.join(folder, part)) for part in ("eos.thermo", "eos.nb")]
            title = file_name(folder) if folder not in ("", ".") else stem(container)
            chosen = (file,) if pair[0] is None else (pair[0], pair[1] or b"")
            entries.append(Entry(title, described.removesuffix(f"/{name}"), chosen))
    return entries


def find_entries(source: str) -> list[Entry]:
    path = Path(source).expanduser()
    locations = []
    if path.is_dir():  # a folder of CompOSE folders
        tables = (
            found.parent for name in ("eos.thermo", "eos.mr") for found in path.glob(f"*/{name}")
        )
        for folder in sorted(set(map(str, tables)), key=natural_order):
            locations += expand(folder)
    if not locations or any(entry.is_file() for entry in path.iterdir()):
        locations += expand(source)
    if path.name == "eos.thermo":
        locations.append(str(path.with_name("eos.nb")))
    base, archives = Path.cwd(), [location for location in locations if is_archive(location)]
    plain = [
        location if is_url(location) else posixpath.normpath(posixpath.join(base, location))
        for location in locations
        if location not in archives
    ]
    entries = _entries(dict(zip(plain, plain, strict=True)))
    for archive in archives:
        with about(shown(archive)):
            entries += _entries(read_archive(archive), archive)
    return entries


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
        return np.array(array.T if len(array) > array.shape[1] else array, float, order="C"), None
    text = parse_table(decode(content), _is_known)
    if text.width == 9 and any("log-enthalpy" in line for line in text.preamble):
        return text.read(range(9)), None  # LALSimulation's header leaves out the first column
    known = [i for i, name in enumerate(text.names or ()) if _is_known(name)]
    if text.names and len(known) >= 2:
        return text.read(known), [text.names[i] for i in known]
    return text.read(text.filled_columns[:MAX_TABLE_COLUMNS]), None


def _read(entry: Entry) -> tuple[Floats, str, str] | Coefficients:
    """A sequence of stars with its family and a note, or else coefficients to solve."""
    if entry.files is None:
        rows = crustless_table(entry.described)
        stars, note = (
            (library_stars(entry.described), "") if rows is None else stars_from_matter(rows)
        )
        return stars, "library", note
    contents = [file if isinstance(file, bytes) else read_bytes(file) for file in entry.files]
    matter: Floats | None
    if len(contents) == 2:
        matter = matter_from_compose(*map(decode, contents))
    else:
        table, names = _table(contents[0])
        if len(table) >= 4 and (coefficients := coefficients_from_table(table, names)):
            return coefficients
        if (names is None or names_stars(names)) and (
            stars := stars_from_table(table, names)
        ) is not None:
            return stars, "curve", "it has no radii" if np.isnan(stars[1]).all() else ""
        matter = matter_from_table(table, names)
    if matter is None:
        raise CcalError(
            "its columns are neither stars with a tidal deformability, nor pressure and energy "
            "density, nor coefficients; add a header such as `M R[km] Lambda`"
        )
    stars, note = stars_from_matter(matter)
    return stars, "table", note


def read_entries(entries: list[Entry]) -> list[Solved | tuple[str, Coefficients]]:
    """Runs on a worker. Coefficients come back with their file's name, to be solved in chunks."""
    results: list[Solved | tuple[str, Coefficients]] = []
    batch, rows = Solved(), []

    def close_batch() -> None:
        if rows:
            batch.gridded = np.stack([row[0] for row in rows], axis=1)
            batch.limits = np.array([row[1:] for row in rows]).T
            batch.coefficients = np.full((len(rows), 4), np.nan)
        results.append(batch)

    for entry in entries:
        try:
            found = _read(entry)
            if isinstance(found, Coefficients):
                close_batch()
                results.append((entry.name, found))
                batch, rows = Solved(), []
                continue
            stars, family, note = found
            rows.append(grid_stars(stars))
        except CcalError as error:
            batch.rejected.append(f"{entry.described}: {error}")
            continue
        batch.names.append(entry.name)
        batch.family.append(family)
        batch.conditioned_on.append("")
        batch.notes += [f"{entry.name}: {note}"] if note else []
    close_batch()
    return results
