"""The files inside a tarball or zip archive. They are read into memory, never unpacked to disk."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator

from ccal.errors import CcalError
from ccal.files.paths import MAX_FILE_BYTES, file_name, is_data, natural_order, read_bytes

MAX_MEMBERS = 1_000_000


def is_archive(location: str) -> bool:
    endings = (".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tgz", ".zip")
    return file_name(location).lower().endswith(endings)


def _check(count: int, size: int) -> None:
    if count > MAX_MEMBERS or size > MAX_FILE_BYTES:
        limit = f"{MAX_MEMBERS:,} files or {MAX_FILE_BYTES // 2**30} GiB"
        raise CcalError(f"it holds over {limit}; unpack it and give the folder")


def _members(content: bytes) -> Iterator[tuple[str, bytes]]:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            _check(len(entries), sum(entry.file_size for entry in entries))
            yield from ((entry.filename, archive.read(entry)) for entry in entries)
        return
    with tarfile.open(fileobj=io.BytesIO(content)) as tarball:
        size = 0
        for count, member in enumerate(tarball):
            _check(count, size := size + member.size)
            if member.isfile() and (file := tarball.extractfile(member)):
                yield member.name, file.read()


def read_archive(location: str) -> dict[str, bytes]:
    """The data files, by their paths within the archive, in natural order."""
    try:
        found = {
            name: data for name, data in _members(read_bytes(location)) if is_data(file_name(name))
        }
    except (
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
    ) as error:
        raise CcalError(f"not a whole archive ({error}); fetch or pack it again") from None
    return {name: found[name] for name in sorted(found, key=natural_order)}
