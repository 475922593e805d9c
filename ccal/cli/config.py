"""Cluster settings, from dask_config.yaml or --config."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ccal.errors import CcalError, about
from ccal.files.documents import parse_yaml
from ccal.files.paths import decode, read_bytes

LOOPBACK = "127.0.0.1"
DEFAULT_CONFIG = Path("dask_config.yaml")
_DEFAULTS = {
    "ccal.workers": None,
    "ccal.threads-per-worker": 1,
    "ccal.memory-limit": "auto",
    "ccal.events-per-wave": None,
    "ccal.dashboard-address": f"{LOOPBACK}:8787",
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
        tree = parse_yaml(decode(read_bytes(str(path))), typed=True) or {}
        settings = _DEFAULTS | dict(_flattened(tree))
        for key in ("ccal.workers", "ccal.threads-per-worker", "ccal.events-per-wave"):
            if settings[key] != _DEFAULTS[key] and not (
                isinstance(n := settings[key], int) and n > 0
            ):
                raise CcalError(f"{key} must be a positive whole number")
    return settings
