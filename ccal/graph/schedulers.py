"""Where a graph is computed when the caller has not said."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
from dask import threaded
from dask.system import CPU_COUNT

from ccal.files.places import Place

IDLE_SECONDS = 5  # after which a process exits, even if its parent was killed


def current_client() -> Any:
    """The `distributed.Client` in use, if any, without the cost of importing that."""
    with suppress(KeyError, ValueError):
        return sys.modules["distributed"].get_client()
    return None


@contextmanager
def on_processes(is_worthwhile: bool, writing: Iterable[Place]) -> Iterator[None]:
    """For tasks that hold the GIL: use processes where Dask would otherwise use its threads.

    Only if they write to local paths, since a URL may work in this process alone.
    """
    is_chosen = current_client() or dask.config.get("scheduler", None) not in (None, threaded.get)
    if is_chosen or not (is_worthwhile and all(isinstance(path, Path) for path in writing)):
        yield
        return
    from loky import ProcessPoolExecutor  # unlike Python's own, it does not rerun the user's script

    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    pool = ProcessPoolExecutor(CPU_COUNT, timeout=IDLE_SECONDS, env=one_thread)
    try:
        with dask.config.set(scheduler=pool):
            yield
    finally:
        pool.shutdown(kill_workers=True)
