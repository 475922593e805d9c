"""Find the EoS that a file, folder, glob or archive holds."""

import os
import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ccal.errors import CcalError, about
from ccal.files.archives import is_archive, read_archive
from ccal.files.paths import absolute, expand, file_name, natural_order, shown, stem

COMPOSE_MARKS = ("eos.thermo", "eos.mr")


class Entry(NamedTuple):
    """One EoS, or one file of coefficients."""

    name: str
    described: str
    # Locations or contents: one file, or CompOSE's eos.thermo and eos.nb. None for a library EoS.
    files: tuple[str | bytes, ...] | None


def _entries(files: Mapping[str, str | bytes], archive: str = "") -> list[Entry]:
    """Each file is an EoS, but a folder of CompOSE's `eos.*` files is one, named as the folder."""
    entries, prefix = [], f"{shown(archive)}:" if archive else ""
    for path, file in files.items():
        folder, _, name = path.rpartition("/")
        thermo = name.startswith("eos.") and files.get(posixpath.join(folder, "eos.thermo"))
        if not thermo and name != "eos.mr":
            entries.append(Entry(stem(name), prefix + shown(path), (file,)))
        elif name == ("eos.thermo" if thermo else "eos.mr"):
            title = stem(archive) if folder in ("", ".") else file_name(folder)
            densities = (files.get(posixpath.join(folder, "eos.nb"), b""),) if thermo else ()
            entries.append(Entry(title, prefix + shown(path), (file, *densities)))
    return entries


def _locations(source: str) -> list[str]:
    path = Path(source)
    if path.name == "eos.thermo":
        return [source, str(path.with_name("eos.nb"))]
    subfolders = (
        [Path(entry) for entry in os.scandir(path) if entry.is_dir()] if path.is_dir() else []
    )
    tables = [str(f) for f in subfolders if any((f / mark).is_file() for mark in COMPOSE_MARKS)]
    nested = [file for folder in sorted(tables, key=natural_order) for file in expand(folder)]
    try:
        return nested + expand(source)
    except CcalError:
        if not nested:
            raise
        return nested


def find_entries(source: str) -> list[Entry]:
    plain, archives = {}, []
    for location in _locations(absolute(source)):
        if is_archive(location):
            archives.append(location)
        else:
            plain[location] = location
    entries = _entries(plain)
    for archive in archives:
        with about(shown(archive)):
            entries += _entries(read_archive(archive), archive)
    return entries
