"""One writer at a time. A file system has locks; elsewhere the writer holds a lease."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout
from upath import UPath

from ccal.errors import CcalError
from ccal.files.places import Place, make_folder, remove

RENEWAL_SECONDS, EXPIRY_SECONDS = 2.0, 30.0
_leases: dict[str, bytes] = {}  # the owner's mark in each lease that this process holds


def _lock_of(root: Place) -> Place:
    return root.with_name(f".{root.name}.lock")


def _read(lease: Place) -> bytes | None:
    try:
        return lease.read_bytes()
    except FileNotFoundError:
        return None


def _take(lease: UPath, mark: bytes) -> bool:
    """A lease that stops changing has lost its owner. No clocks are compared."""
    seen, waited = _read(lease), 0.0
    while seen is not None and waited < EXPIRY_SECONDS:
        time.sleep(RENEWAL_SECONDS / 2)
        waited += RENEWAL_SECONDS / 2
        if _read(lease) != seen:
            return False
    try:
        lease.fs.pipe_file(lease.path, mark, mode="create" if seen is None else "overwrite")
    except FileExistsError:
        return False
    return _read(lease) == mark


@contextmanager
def _leased(lease: UPath, busy: CcalError) -> Iterator[None]:
    mark, over = uuid4().hex.encode(), threading.Event()
    if not _take(lease, mark):
        raise busy

    def renew() -> None:
        while not over.wait(RENEWAL_SECONDS):
            with suppress(Exception):  # a passing fault; `confirm` sees a lasting one
                if (_read(lease) or b"").startswith(mark):
                    lease.fs.pipe_file(lease.path, mark + uuid4().hex.encode())

    _leases[str(lease)] = mark
    (thread := threading.Thread(target=renew, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        del _leases[str(lease)]
        if (_read(lease) or b"").startswith(mark):
            remove(lease)


@contextmanager
def locked(root: Place) -> Iterator[None]:
    make_folder(root.parent)
    lock, busy = (
        _lock_of(root),
        CcalError(f"{root}: another ccal is writing it; wait for that to end"),
    )
    if not isinstance(lock, Path):
        with _leased(lock, busy):
            yield
        return
    try:
        held = FileLock(lock, timeout=0).acquire()
    except Timeout:
        raise busy from None
    with held:
        yield


def confirm(root: Place) -> None:
    """Before a commit: a writer that was suspended may have lost its lease meanwhile."""
    mark = _leases.get(str(lease := _lock_of(root)))
    if mark and not (_read(lease) or b"").startswith(mark):
        raise CcalError(f"{root}: another ccal took it over; run this again when that ends")
