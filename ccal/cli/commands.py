"""What each command does around its public function: a cluster, a store and a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from dask.system import CPU_COUNT

import ccal
from ccal import stores
from ccal.cli import progress, tables
from ccal.cli.printing import say
from ccal.errors import CcalError, listing

# Past both of these, the GIL holds threads back by more than processes take to start.
LARGE_RUN_EVIDENCES, FEW_CORES = 10_000_000, 4
FEW_BINARIES = 8  # are simulated before worker processes would have started


class Where(NamedTuple):
    scheduler: str | None = None
    workers: int | None = None
    config: Path | None = None


@contextmanager
def _computing(
    label: str, where: Where, *, cluster: bool, is_large: bool = False
) -> Iterator[None]:
    if not (cluster or is_large or any(where)):
        with progress.on_threads(label):
            yield
        return
    from ccal.cli.cluster import connect, dashboard_link

    with connect(*where, is_large) as client:
        say(f"Dashboard: {dashboard_link(client)}")
        with progress.on_cluster(label, client):
            yield


def _is_current(path: Path, dataset: xr.Dataset) -> bool:
    """Whether the store already holds this very dataset."""
    try:
        held = stores.open_store(path).attrs
    except CcalError:
        return False
    return all(held.get(key) == dataset.attrs[key] for key in ("fingerprint", "ccal_version"))


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def ingest(paths: list[str], to: Path, where: Where, **options: Any) -> None:
    with _computing("Reading", where, cluster=False):
        events = ccal.ingest(paths, to=to, **options)
    for problem in events.attrs["skipped"]:
        say(f"skipped {problem}")
    added, total = events.attrs["added"], events.sizes["event"]
    say(f"{to} holds {_count(total, 'event')}, {added:,} of them new.")
    if added:
        tables.print_table(events.isel(event=slice(total - added, None)), most=10)


def eos(sources: list[str], to: Path, where: Where, overwrite: bool, **options: Any) -> None:
    with _computing("Solving", where, cluster=False):
        dataset = ccal.load_eos(sources, **options)
        written = overwrite or not _is_current(to, dataset)
        stored = stores.save(dataset, to, overwrite=overwrite) if written else stores.open_store(to)
    _say_remarks(stored)
    say(f"{to} {'now' if written else 'already'} holds these {stored.sizes['eos']:,} EoS.")
    tables.print_table(stored, most=10)


def run(
    events_path: Path,
    eos_path: Path,
    to: Path,
    where: Where,
    overwrite: bool,
    exclude: list[str],
    **options: Any,
) -> None:
    events = stores.open_store(events_path, "events")
    if unknown := set(exclude) - set(events.event.values):
        raise CcalError(f"{events_path} has no event {listing(sorted(unknown))} to exclude")
    results = ccal.run(
        events.drop_sel(event=exclude), stores.open_store(eos_path, "eos"), **options
    )
    if not overwrite and _is_current(to, results):
        say(f"{to} already holds these results.")
    else:
        stores.check_destination(to, "results", overwrite)
        is_large = results.log_evidence.size > LARGE_RUN_EVIDENCES and CPU_COUNT > FEW_CORES
        with _computing("Running", where, cluster=True, is_large=is_large):
            stores.save(results, to, overwrite=overwrite)
        say(
            f"Wrote {to}: {_count(results.sizes['event'], 'event')} x {results.sizes['eos']:,} EoS."
        )
    tables.print_table(stores.open_store(to))


def simulate(to: Path, where: Where, **options: Any) -> None:
    # The samplers hold the GIL, so only processes run them side by side.
    is_large = options["sampler"] != "fast" or (options["events"] or np.inf) > FEW_BINARIES
    with _computing("Simulating", where, cluster=False, is_large=is_large):
        events = ccal.simulate(to=to, **options)
    _say_remarks(events)
    binaries = f"{events.sizes['injection']:,} binaries ({events.attrs['added']:,} new)"
    say(f"{to} holds {_count(events.sizes['event'], 'event')} out of {binaries}.")
    tables.print_table(events, most=10)


def _say_remarks(dataset: xr.Dataset) -> None:
    for name, status in (
        dataset.injection_status.to_series().items() if "injection" in dataset else ()
    ):
        if status.startswith("failed"):
            say(f"{name} was detected but is left out, because its PE {status}")
    for reason in dataset.attrs.get("rejected", ()):
        say(f"rejected {reason}")
    for note in dataset.attrs.get("notes", ()):
        say(note)


def summary(path: Path, csv: bool) -> None:
    dataset = stores.open_store(path)
    _say_remarks(dataset)
    (tables.print_csv if csv else tables.print_table)(dataset)


def demo(folder: Path) -> None:
    from ccal.steps.demo import demo_events

    events_path, eos_path, results_path = [
        folder / f"{kind}.zarr" for kind in ("events", "eos", "results")
    ]
    say("Making six closed-form events from the SLy EoS. The first run also compiles the kernels.")
    events = demo_events()
    if not _is_current(events_path, events):
        stores.save(events, events_path)
    eos(["spectral:2000"], eos_path, Where(), False)
    run(
        events_path,
        eos_path,
        results_path,
        Where(),
        False,
        [],
        mass_prior=["pe", "double-gaussian"],
    )
    print("True radii (km):")
    for name, (first, second) in zip(
        events.event.values, events.injected_radius.values, strict=True
    ):
        print(f"{name:<10} R1 = {first:.2f}  R2 = {second:.2f}")
