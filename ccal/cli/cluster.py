"""Start or join the Dask cluster that a command runs on."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask
import yaml
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.utils import format_dashboard_link

from ccal.errors import CcalError, about
from ccal.files.paths import decode, read_bytes

LOOPBACK = "127.0.0.1"
DEFAULT_CONFIG = Path("dask_config.yaml")
_DEFAULTS = {
    "ccal.workers": None,
    "ccal.threads-per-worker": 1,
    "ccal.memory-limit": "auto",
    "ccal.dashboard-address": f"{LOOPBACK}:8787",
}
_TUNING = {
    "distributed.worker.profile.interval": "100ms",  # the default, 10 ms, slows a run by 5%
    # Dask has workers return even small blocks of memory at once, which slows a run by 30%.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**26,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**24,
}
# Dask's other settings can name modules to import or scripts to run, and a file that merely
# lies in the working folder must not do that.
_SAFE = (
    "temporary-directory",
    "distributed.worker.memory.",
    "distributed.comm.timeouts.",
    "distributed.comm.tls.",
    "distributed.comm.require-encryption",
    "distributed.dashboard.link",
    "distributed.scheduler.allowed-failures",
    "distributed.scheduler.work-stealing",
    "distributed.scheduler.worker-saturation",
    "distributed.scheduler.worker-ttl",
)


def _flattened(tree: Any, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    if not isinstance(tree, dict) or depth > 5:
        key = prefix.removesuffix(".")
        if key not in _DEFAULTS and not key.startswith(_SAFE):
            raise CcalError(f"ccal does not take {key or 'a list or a bare value'}; remove it")
        yield key, tree
        return
    for name, branch in tree.items():
        yield from _flattened(branch, f"{prefix}{str(name).replace('_', '-')}.", depth + 1)


def read_config(path: Path | None) -> dict[str, Any]:
    """The defaults, overridden by the given file or by the working folder's."""
    if path is None and not DEFAULT_CONFIG.is_file():
        return dict(_DEFAULTS)
    with about(path := path or DEFAULT_CONFIG):
        try:
            tree = yaml.safe_load(decode(read_bytes(str(path)))) or {}
        except (yaml.YAMLError, RecursionError) as error:
            raise CcalError(f"not valid YAML ({error})") from None
        settings = _DEFAULTS | dict(_flattened(tree))
        for key in ("ccal.workers", "ccal.threads-per-worker"):
            if settings[key] != _DEFAULTS[key] and not (
                isinstance(n := settings[key], int) and n > 0
            ):
                raise CcalError(f"{key} must be a positive whole number")
    return settings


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
            return LocalCluster(**options)
        except (ValueError, RuntimeError, OSError) as error:
            raise CcalError(f"the cluster did not start ({error}); check its settings") from None


def dashboard_link(client: Client) -> str:
    """Dask's own link to a cluster of threads names the machine, where nothing listens."""
    if isinstance(client.cluster, LocalCluster) and client.cluster.scheduler:
        server = client.cluster.scheduler.http_server
        if server.address == LOOPBACK:
            return str(format_dashboard_link(LOOPBACK, server.port))
    return str(client.dashboard_link)


@contextmanager
def connect(
    scheduler: str | None, workers: int | None, config: Path | None, is_large: bool
) -> Iterator[Client]:
    if scheduler and workers:
        raise CcalError("--workers starts a local cluster, so it cannot go with --scheduler")
    settings = read_config(config)
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_TUNING | settings))
        target = scheduler or stack.enter_context(_local_cluster(settings, workers, is_large))
        try:
            client = stack.enter_context(Client(target, timeout="10s"))
        except (OSError, ValueError) as error:
            raise CcalError(f"no scheduler answers at {target} ({error})") from None
        yield client
