"""Start or join the Dask cluster that a command runs on."""

import logging
import signal
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, performance_report

from ccal.cli.config import LOOPBACK, read_config
from ccal.cli.dashboard import cluster_with_dashboard
from ccal.cli.kubernetes import kube_cluster
from ccal.cli.where import Where
from ccal.errors import CcalError

_TUNING = {
    "distributed.worker.profile.interval": "100ms",  # the default, 10 ms, slows a run by 5%
    "distributed.admin.tick.interval": "500ms",  # these two leave an idle scheduler idle
    "distributed.admin.system-monitor.interval": "2s",
    # Dask has workers return even small blocks of memory at once, which slows a run by 30%.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**26,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**24,
}


def _local_cluster(settings: dict[str, Any], workers: int | None, is_large: bool) -> LocalCluster:
    """A small job runs on threads, which start at once, and a large one on processes."""
    address = str(settings["ccal.dashboard-address"])
    options: dict[str, Any] = {
        "memory_limit": settings["ccal.memory-limit"],
        # Without a host, Dask would listen on every interface.
        "dashboard_address": address
        if address.rpartition(":")[0]
        else f"{LOOPBACK}:{address.lstrip(':')}",
        "worker_dashboard_address": f"{LOOPBACK}:0",
        "silence_logs": logging.CRITICAL,  # a failure reaches the client, which reports it
    }
    threads = settings["ccal.threads-per-worker"]
    workers = workers or settings["ccal.workers"] or (is_large and max(CPU_COUNT // threads, 1))
    if workers:
        options |= {"n_workers": workers, "threads_per_worker": threads, "host": LOOPBACK}
    else:
        options |= {"n_workers": 1, "threads_per_worker": CPU_COUNT, "processes": False}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Port \d+ is already in use")
        try:
            return cluster_with_dashboard(**options)
        except (ValueError, RuntimeError, OSError) as error:
            raise CcalError(f"the cluster did not start ({error}); check its settings") from None


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started meanwhile stay so, and leave it to this one to stop them."""
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _started(where: Where, settings: dict[str, Any], is_large: bool) -> Any:
    if where.cluster:
        return kube_cluster(where.image, where.workers or settings["ccal.workers"] or 4)
    with _deaf_to_ctrl_c():
        return _local_cluster(settings, where.workers, is_large)


@contextmanager
def connect(where: Where, is_large: bool = False) -> Iterator[Client]:
    if where.scheduler and (where.workers or where.cluster):
        raise CcalError(
            "--workers and --cluster start a cluster, so they cannot go with --scheduler"
        )
    if where.cluster not in (None, "kubernetes") or (where.image and not where.cluster):
        raise CcalError("--cluster takes only kubernetes, and --image goes with it")
    settings = read_config(where.config)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # faults are reported below
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_TUNING | settings))
        target = where.scheduler or stack.enter_context(_started(where, settings, is_large))
        try:
            client = stack.enter_context(Client(target))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise CcalError(
                f"no scheduler answers at {target} ({error}); check the address, and for TLS the "
                "certificates in distributed.comm.tls"
            ) from None
        if where.performance_report:
            where.performance_report.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_recorded(where.performance_report))
        yield client


@contextmanager
def _recorded(path: Path) -> Iterator[None]:
    """Only on success, since a lost scheduler has no record to give."""
    report = performance_report(str(path), stacklevel=0, mode="inline")
    report.__enter__()
    yield
    report.__exit__(None, None, None)
