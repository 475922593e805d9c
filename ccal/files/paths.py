"""Find the files that a path, folder, glob or URL means, and read their bytes."""

import glob
import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import fsspec

from ccal.errors import CcalError

MAX_FILE_BYTES = 4 * 2**30  # after decompression
COMPRESSIONS = {"gz": "gzip", "bz2": "bz2", "xz": "xz"}
_EXTENSIONS = re.compile(
    r"(\.(dat|txt|csv|tsv|np[yz]|json|hdf5?|hd?5|tar|tgz|zip|rns|out|prior|mr))?(\.(gz|bz2|xz))?$",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"([0-9]+)")
# What else lies in a folder of results: notes, plots, logs and settings.
_NOT_DATA = re.compile(
    r"^[.~]|^(readme|licen[cs]e|thumbs\.db|manifest)|~$|"
    r"\.(md|rst|pdf|png|jpe?g|svg|html?|log|err|py|sh|ini|ya?ml|prior|ipynb|pickle|pkl|old|bak|orig)$",
    re.IGNORECASE,
)


def is_url(location: str) -> bool:
    return "://" in location


def is_file(choice: str) -> bool:
    """Whether a choice that might be a built-in name is a file or a URL instead."""
    return is_url(choice) or Path(choice).expanduser().is_file()


def file_name(location: str) -> str:
    """The last part of a path or URL, without a URL's query, which may hold a secret."""
    path = urlsplit(location).path if is_url(location) else location
    return path.rstrip("/").rpartition("/")[2]


def shown(location: str) -> str:
    """A location as messages give it: a URL loses its credentials and its query."""
    if not is_url(location):
        return location
    parts = urlsplit(location)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def stem(location: str) -> str:
    """The file's name without its extensions; other dots, as in `m1.35.dat`, stay."""
    name = file_name(location)
    return _EXTENSIONS.sub("", name) or name


def natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(_DIGITS.split(name))]


def is_data(name: str) -> bool:
    return not _NOT_DATA.search(name)


def _expand_url(location: str) -> list[str]:
    try:
        system, path = fsspec.core.url_to_fs(location)
        if glob.has_magic(path):
            entries = system.glob(path, detail=True).values()
        elif system.isdir(path):
            entries = [
                one for one in system.ls(path, detail=True) if is_data(file_name(one["name"]))
            ]
        else:
            return [location]
    except Exception:  # reading it will say why
        return [location]
    if not (
        found := [system.unstrip_protocol(one["name"]) for one in entries if one["type"] == "file"]
    ):
        raise CcalError(f"{shown(location)}: no data files there")
    return sorted(found, key=natural_order)


def expand(location: str) -> list[str]:
    """The files in a folder (not in its subfolders) or matching a glob, in natural order."""
    if is_url(location):
        return [location] if re.match("https?:", location) else _expand_url(location)
    path = Path(location).expanduser()
    if path.is_dir():
        found = [
            entry.path for entry in os.scandir(path) if entry.is_file() and is_data(entry.name)
        ]
        if not found:
            raise CcalError(
                f"{location}: no data files in this folder; for subfolders use 'DIR/*/*'"
            )
    elif path.exists() or not glob.has_magic(location):
        return [str(path)]
    else:
        found = [name for name in glob.glob(str(path), recursive=True) if Path(name).is_file()]
        if not found:
            raise CcalError(f"{location}: no file matches")
    return sorted(found, key=natural_order)


def absolute(location: str) -> str:
    """Workers may have another working folder."""
    return location if is_url(location) else os.path.abspath(os.path.expanduser(location))


def beside(location: str, name: str) -> str:
    """A path that a file of settings gives, which is relative to that file's own folder."""
    folder = location.rpartition("/")[0]
    is_absolute = is_url(name) or Path(name).expanduser().is_absolute()
    return name if is_absolute or not folder else f"{folder}/{name}"


def _contents(location: str) -> bytes:
    compression = COMPRESSIONS.get(file_name(location).rpartition(".")[2].lower())
    if not compression and not is_url(location):
        with open(location, "rb", buffering=0) as plain:
            size = os.fstat(plain.fileno()).st_size
            if 0 < size <= MAX_FILE_BYTES and len(content := plain.read(size)) == size:
                return content
    pieces, size = [], 0
    with fsspec.core.url_to_fs(location)[0].open(location, compression=compression) as file:
        while piece := file.read(2**24):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_FILE_BYTES:
                raise ValueError(f"it is over the limit of {MAX_FILE_BYTES // 2**30} GiB")
    return b"".join(pieces)


def read_bytes(location: str) -> bytes:
    """A file's contents, decompressed according to its extension."""
    try:
        content = _contents(location)
    except FileNotFoundError:
        raise CcalError("no such file") from None
    except Exception as error:  # each codec and protocol has errors of its own
        cause = str(error).replace(location, shown(location))
        raise CcalError(f"cannot be read ({cause}); check that it is whole and readable") from None
    if content.startswith(b"version https://git-lfs"):
        raise CcalError("a Git LFS pointer, not the data; run `git lfs pull` in its repository")
    if not content:
        raise CcalError("the file is empty")
    return content


def decode(content: bytes) -> str:
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise CcalError(
            "not UTF-8 text, nor a binary format that ccal reads; save it as UTF-8 text"
        )
    return text
