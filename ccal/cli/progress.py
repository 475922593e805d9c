"""Show the progress of whatever Dask computes, on standard error."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask
from dask.callbacks import Callback
from dask.threaded import get
from dask.utils import key_split
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from ccal.errors import CcalError


@contextmanager
def _bar(label: str) -> Iterator[Any]:
    """Yields a function of (done, total). Outside a terminal only the last state is printed."""
    columns = TextColumn(label), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=5) as progress:
        task = progress.add_task(label, total=None)

        def update(done: int, total: int) -> None:
            start, stop = dask.config.get("ccal.progress-span", (0, 1))  # of a job done in waves
            share = start + (stop - start) * done / total
            progress.update(task, completed=0.99 * share, total=1)  # at 100% its clock would stop

        yield update
        progress.update(task, completed=1, total=1)


@contextmanager
def locally() -> Iterator[None]:
    """On Dask's threads. Left to choose them, or given their name, it imports `distributed`."""
    with dask.config.set(scheduler=get):
        yield


@contextmanager
def on_threads(label: str) -> Iterator[None]:
    """Compute without a cluster."""

    def after_task(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        left = sum(len(state[stage]) for stage in ("waiting", "ready", "running"))
        update(len(state["finished"]), len(state["finished"]) + left)

    with _bar(label) as update, Callback(posttask=after_task), locally():
        yield


class _ClientOnly(partial[Any]):
    """A restarted worker is sent Dask's configuration, and this scheduler is not for it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return str, ("dask.distributed",)


@contextmanager
def on_cluster(label: str, client: Any) -> Iterator[None]:
    from distributed import KilledWorker, as_completed, futures_of
    from distributed.comm.core import CommClosedError

    def compute(graph: Any, keys: Any, **options: Any) -> Any:
        try:
            nested = client.get(graph, keys, sync=False, **options)
            futures = futures_of(nested)
            for done, future in enumerate(as_completed(futures), 1):
                if future.status != "finished":
                    future.result()
                update(done, len(futures))
            return client.gather(nested)
        except KilledWorker as error:
            cause = f"workers kept dying on {key_split(error.task)}, perhaps for lack of memory"
        except (CancelledError, CommClosedError):
            cause = "the scheduler was lost, or cancelled the work"
        except Exception:
            if client.status == "running":
                raise
            cause = "the scheduler was lost"
        raise CcalError(f"{cause}. Earlier data are whole; repeat the command to resume")

    with _bar(label) as update, dask.config.set(scheduler=_ClientOnly(compute)):
        yield
