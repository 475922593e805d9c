"""Keep compiled kernels on disk, and fill an empty cache on several cores.

numba's own cache notices a change only in a kernel's own file, though it compiles in constants and
functions from others. This one is stamped with every kernel's source.
"""

import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from ccal.errors import notify

MOST_PROCESSES = 4
_IS_WARMING_UP = "CCAL_WARMING_UP"

Dispatcher = TypeVar("Dispatcher")


@cache
def _sources_digest() -> bytes:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


@cache
def _warm_up() -> None:
    """Whatever these processes fail to compile is compiled on use, where an error can be seen."""
    notify("Compiling ccal's kernels. Later runs reuse them.")
    count = min(numba.config.NUMBA_DEFAULT_NUM_THREADS, MOST_PROCESSES)
    home = [str(Path(__file__).parents[2]), *filter(None, sys.path)]
    environment = os.environ | {_IS_WARMING_UP: "1", "PYTHONPATH": os.pathsep.join(home)}
    command = [sys.executable, "-P", "-m", "ccal.kernels.warm_up", str(count)]
    processes = [
        subprocess.Popen([*command, str(share)], env=environment, stderr=subprocess.DEVNULL)
        for share in range(count)
    ]
    try:
        for process in processes:
            process.wait()
    finally:
        for process in processes:
            process.kill()


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file._source_stamp = _sources_digest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # numba would also import its whole compiler, for 0.3 s
        found = self._load_overload(signature, context)
        if found is not None or _IS_WARMING_UP in os.environ:
            return found
        with FileLock(Path(self.cache_path, "ccal.lock")):  # other workers wait for this one
            if (found := self._load_overload(signature, context)) is not None:
                return found
            _warm_up()
        return self._load_overload(signature, context)


def cached(dispatcher: Dispatcher) -> Dispatcher:
    with suppress(RuntimeError):  # numba found no writable folder
        dispatcher._cache = _Cache(dispatcher.py_func)  # type: ignore[attr-defined]
    return dispatcher
