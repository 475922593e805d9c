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
from ccal.errors import CcalError, count_of, listing
from ccal.summaries import joint_events, likeliest
from ccal.tabulation import remarks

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


def ingest(paths: list[str], to: Path, where: Where, **options: Any) -> None:
    with _computing("Reading", where, cluster=False):
        events = ccal.ingest(paths, to=to, **options)
    for problem in events.attrs["skipped"]:
        say(f"skipped {problem}")
    added, total = events.attrs["added"], events.sizes["event"]
    say(f"{to} holds {count_of(total, 'event')}, {added:,} of them new.")
    if added:
        tables.print_table(events.isel(event=slice(total - added, None)), most=10)


def eos(sources: list[str], to: Path, where: Where, overwrite: bool, **options: Any) -> None:
    with _computing("Solving", where, cluster=False):
        dataset = ccal.load_eos(sources, **options)
        written = overwrite or not stores.is_current(to, dataset)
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
    if not overwrite and stores.is_current(to, results):
        say(f"{to} already holds these results.")
    else:
        stores.check_destination(to, "results", overwrite)
        is_large = results.log_evidence.size > LARGE_RUN_EVIDENCES and CPU_COUNT > FEW_CORES
        with _computing("Running", where, cluster=True, is_large=is_large):
            stores.save(results, to, overwrite=overwrite)
        size = f"{count_of(results.sizes['event'], 'event')} x {results.sizes['eos']:,} EoS"
        say(f"Wrote {to}: {size}.")
    tables.print_table(stores.open_store(to))


def simulate(to: Path, where: Where, **options: Any) -> None:
    # The samplers hold the GIL, so only processes run them side by side.
    is_large = options["sampler"] != "fast" or (options["events"] or np.inf) > FEW_BINARIES
    with _computing("Simulating", where, cluster=False, is_large=is_large):
        events = ccal.simulate(to=to, **options)
    _say_remarks(events)
    binaries = f"{events.sizes['injection']:,} binaries ({events.attrs['added']:,} new)"
    say(f"{to} holds {count_of(events.sizes['event'], 'event')} out of {binaries}.")
    tables.print_table(events, most=10)


def study(pipeline: str, to: Path, where: Where, **options: Any) -> None:
    with _computing("Running", where, cluster=True, is_large=True):
        results = ccal.study(pipeline, to, **options)
    runs = count_of(results.run_fingerprint.size, "run")
    say(f"{to} holds {runs} ({results.attrs['computed']} new), their figures and report.html.")
    tables.print_table(results)


def _say_remarks(dataset: xr.Dataset) -> None:
    for remark in remarks(dataset):
        say(remark)


def combine(
    paths: list[Path],
    to: Path,
    where: Where,
    overwrite: bool,
    detection: dict[str, Any],
    **options: Any,
) -> None:
    if detection and "network" not in detection:
        raise CcalError("--threshold and --max-distance go with --renormalise NETWORK")
    results = [stores.open_store(path, "results") for path in paths]
    stores.check_destination(to, "joint", overwrite=True)
    with _computing("Combining", where, cluster=False):
        chances = ccal.detection_probability(**detection) if detection else None
        joint = ccal.combine(results, renormalise=chances, **options)
        if overwrite or not stores.is_current(to, joint):
            stores.save(joint, to, overwrite=overwrite)
    _say_remarks(joint)
    say(f"{to} holds the joint posterior of {count_of(joint.sizes['event'], 'event')}.")
    tables.print_table(joint)


def summary(path: Path, csv: bool, bayes: bool, events: bool, mass_prior: str | None) -> None:
    dataset = stores.open_store(path)
    _say_remarks(dataset)
    if (mass_prior and not bayes) or (bayes and events):
        raise CcalError("--mass-prior goes with --bayes, and --events does not")
    if bayes:
        ranked = likeliest if dataset.attrs["ccal_kind"] == "joint" else ccal.bayes_factors
        (tables.print_csv if csv else tables.print_rows)(ranked(dataset, mass_prior))
    elif events:
        (tables.print_csv if csv else tables.print_rows)(joint_events(dataset))
    elif csv:
        tables.print_csv(ccal.summary(dataset))
    else:
        tables.print_table(dataset)


def report(path: Path, to: Path, **options: Any) -> None:
    ccal.report(stores.open_store(path), to, **options)
    say(f"Wrote {to}.")


def demo(folder: Path) -> None:
    events, eos, results = (folder / f"{kind}.zarr" for kind in ("events", "eos", "results"))
    say("Simulating twelve SLy binaries in ET and CE. The first run also compiles the kernels.")
    with _computing("Running", Where(), cluster=True, is_large=True):
        detected = ccal.simulate("ECC", "SLy", events=12, to=events)
        if not stores.is_current(eos, spectral := ccal.load_eos("spectral:2000")):
            stores.save(spectral, eos)
        lazy = ccal.run(detected, stores.open_store(eos), mass_prior=["double-gaussian", "uniform"])
        if not stores.is_current(results, lazy):
            stores.save(lazy, results)
    tables.print_table(stores.open_store(results).isel(mass_prior=[0]))
    report(results, folder / "report.html")
