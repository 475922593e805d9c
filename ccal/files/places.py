"""Where ccal writes: a local path or an fsspec URL, as one kind of object."""

import os
from contextlib import suppress
from glob import has_magic
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit
from uuid import uuid4

from upath import UPath

from ccal.errors import CcalError
from ccal.files.paths import is_url, shown

Location: TypeAlias = str | os.PathLike[str] | UPath
Place: TypeAlias = Path | UPath


def place(location: Location) -> Place:
    """Absolute, since workers may have another working folder."""
    text = str(location).removeprefix("file://")
    if not is_url(text):
        return Path(text).expanduser().resolve()
    if "@" in (parts := urlsplit(text)).netloc or parts.query:
        raise CcalError(
            f"{shown(text)}: this URL would carry its credentials to logs and dashboards; "
            "give them through the environment or fsspec's configuration"
        )
    if has_magic(parts.path):  # fsspec would remove and copy whatever else it matches
        raise CcalError(f"{text}: a URL to open or write cannot hold * or [; rename it")
    try:
        found = UPath(text.rstrip("/"), use_listings_cache=False)  # others write there too
        found.fs  # noqa: B018
    except (ImportError, ValueError) as error:
        raise CcalError(f"{text}: {error} (for S3, install ccal's extra `s3`)") from None
    return found


def make_folder(path: Place) -> None:
    """Object storage has no folders, and no bucket is made unasked."""
    if isinstance(path, Path) or path.protocol not in ("s3", "s3a", "gs", "gcs"):
        path.mkdir(parents=True, exist_ok=True)


def write_whole(path: Place, content: bytes) -> None:
    """A reader sees the old contents or the new, never a part."""
    make_folder(path.parent)
    if not isinstance(path, Path):
        path.fs.pipe_file(path.path, content)
        return
    partial = path.with_name(f".{uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove(path: Place) -> None:
    """A file or a whole folder, if it is there."""
    with suppress(FileNotFoundError):
        (own := UPath(path)).fs.rm(own.path, recursive=True)


def is_vacant(path: Place) -> bool:
    if not isinstance(path, Path):  # some servers keep listing emptied folders
        return not ((path / "zarr.json").exists() or path.fs.du(path.path))
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))
