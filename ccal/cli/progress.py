"""Show the progress of whatever Dask computes, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def _bar(label: str) -> Iterator[Any]:
    """Yields a function of (done, total). Outside a terminal only the last state is printed."""
    columns = TextColumn(label), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=5) as progress:
        task = progress.add_task(label, total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


@contextmanager
def on_threads(label: str) -> Iterator[None]:
    """Compute without a cluster."""
    from dask.callbacks import Callback

    def after_task(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        left = sum(len(state[stage]) for stage in ("waiting", "ready", "running"))
        update(len(state["finished"]), len(state["finished"]) + left)

    with _bar(label) as update, Callback(posttask=after_task), dask.config.set(scheduler="threads"):
        yield
        update(1, 1)


@contextmanager
def on_cluster(label: str, client: Any) -> Iterator[None]:
    from distributed import as_completed, futures_of

    def compute(graph: Any, keys: Any, **options: Any) -> Any:
        nested = client.get(graph, keys, sync=False, **options)
        futures = futures_of(nested)
        for done, future in enumerate(as_completed(futures), 1):
            if future.status != "finished":
                future.result()
            update(done, len(futures))
        return client.gather(nested)

    with _bar(label) as update, dask.config.set(scheduler=compute):
        yield
        update(1, 1)
