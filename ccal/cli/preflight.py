"""Before using someone's cluster, check that it has this ccal and sees the same stores."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from ccal.cli.printing import say
from ccal.errors import CcalError, listing
from ccal.files.places import Place, place, remove, write_whole
from ccal.version import __version__

PATIENCE_SECONDS = 5


def _on_each_worker(client: Any, function: Any, *arguments: Any) -> dict[str, Any]:
    """A task comes first, so that a cluster which scales from nothing starts a worker."""
    if not client.nthreads():
        future = client.submit(function, *arguments, pure=False)
        try:
            future.exception(timeout=PATIENCE_SECONDS)
        except TimeoutError:
            say("Waiting for a worker to join.")
            future.exception()
    return dict(client.run(function, *arguments))


def _unseen(paths: list[str]) -> list[str]:
    def is_seen(path: str) -> bool:
        try:
            return place(path).exists()
        except Exception:  # no credentials, no route, or no library for the protocol
            return False

    return [path for path in paths if not is_seen(path)]


def check_cluster(client: Any, reads: Sequence[str], writes: str | None) -> None:
    def version() -> str:  # a closure travels whole, so it runs where ccal is absent
        try:
            return f"ccal {__import__('ccal').__version__}"
        except (ImportError, AttributeError):
            return "no ccal"

    versions = {"the scheduler": client.run_on_scheduler(version)}
    versions |= {
        f"the worker {name}": own for name, own in _on_each_worker(client, version).items()
    }
    if others := [
        f"{name} has {own}" for name, own in versions.items() if own != f"ccal {__version__}"
    ]:
        raise CcalError(
            f"this is ccal {__version__}, but {listing(others, 3)}; install the same everywhere"
        )

    wanted = {str(own): path for path in reads if (own := place(path)).exists()}
    probe: Place | None = None
    if writes:
        write_whole(probe := place(writes).with_name(f".ccal-{uuid4().hex}"), b"probe")
        wanted[str(probe)] = writes
    try:
        unseen = client.run(_unseen, list(wanted))
    finally:
        if probe is not None:
            remove(probe)
    for worker, paths in unseen.items():
        if paths:
            raise CcalError(
                f"the worker {worker} cannot see {wanted[paths[0]]}; use a shared file system "
                "or object storage, and give the workers its credentials"
            )
