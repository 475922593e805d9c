"""What each command does around its public function: a cluster, a store and a table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import dask
import numpy as np
import xarray as xr

import ccal
from ccal import stores
from ccal.cli import progress, tables
from ccal.cli.printing import say
from ccal.cli.where import Where
from ccal.datasets.variables import SELECTION
from ccal.errors import CcalError, count_of, listing, printable
from ccal.files.paths import is_url
from ccal.tables.ranking import likeliest
from ccal.tables.summaries import joint_events
from ccal.tables.text import BAYES_KEY, remarks

# Past this, the GIL holds threads back by more than processes take to start.
LARGE_RUN_EVIDENCES = 20_000_000
FEW_BINARIES = 8  # are simulated before worker processes would have started


@contextmanager
def _computing(
    label: str,
    where: Where,
    writes: str | None,
    reads: Sequence[str] = (),
    *,
    cluster: bool = False,
    is_large: bool = False,
) -> Iterator[None]:
    """On a cluster if one is asked for or worth starting; otherwise on Dask's threads."""
    if not (where.scheduler or where.workers or where.cluster):
        where = where._replace(scheduler=dask.config.get("scheduler-address", None))
    if not (cluster or is_large or any(where)):
        with progress.on_threads(label):
            yield
        return
    from ccal.cli.cluster import connect
    from ccal.cli.dashboard import dashboard_link
    from ccal.cli.preflight import check_cluster

    with connect(where, is_large) as client:
        say(f"Dashboard: {dashboard_link(client)}")
        if where.scheduler or where.cluster:
            check_cluster(client, reads, writes)
        with progress.on_cluster(label, client):
            yield


def _say_remarks(dataset: xr.Dataset) -> None:
    for remark in remarks(dataset):
        say(remark)


def _without(dataset: xr.Dataset, events: list[str], path: str) -> xr.Dataset:
    if unknown := set(events) - set(dataset.indexes.get("event", ())):
        raise CcalError(f"{path} has no event {listing(sorted(unknown))} to exclude")
    return dataset.drop_sel(event=events) if events else dataset


def ingest(paths: list[str], to: str, where: Where, **options: Any) -> None:
    with _computing("Reading", where, to, [path for path in paths if not is_url(path)]):
        events = ccal.ingest(paths, to=to, **options)
    added, total = events.attrs["added"], events.sizes["event"]
    say(f"{to} holds {count_of(total, 'event')}, {added:,} of them new.")
    if added:
        tables.print_table(events.isel(event=slice(total - added, None)), most=10)


def eos(sources: list[str], to: str, where: Where, **options: Any) -> None:
    with _computing("Solving", where, to):
        stored = ccal.load_eos(sources, to=to, **options)
    holds = "now holds" if stored.attrs["added"] else "already holds"
    say(f"{to} {holds} these {stored.sizes['eos']:,} EoS.")
    tables.print_table(stored, most=30 if stored.sizes["eos"] <= 30 else 10)


def run(
    events_path: str,
    eos_path: str,
    to: str,
    where: Where,
    overwrite: bool,
    exclude: list[str],
    **options: Any,
) -> None:
    from ccal.steps.run import Run, RunIntoStore  # the other commands need not load these

    events = _without(stores.open_store(events_path, "events"), exclude, events_path)
    inputs = events, stores.open_store(eos_path, "eos")
    planned = RunIntoStore(Run(*inputs, **options), to, overwrite)
    count, eos_count = inputs[0].sizes["event"], inputs[1].sizes["eos"]
    if planned.held == count:
        say(f"{to} already holds these results.")
    else:
        is_large = (count - planned.held) * eos_count > LARGE_RUN_EVIDENCES
        reads = events_path, eos_path
        with _computing("Running", where, to, reads, cluster=True, is_large=is_large):
            computed = planned.write()
        say(f"Wrote {to}: {count_of(count, 'event')} ({computed:,} new) x {eos_count:,} EoS.")
    tables.print_table(stores.open_store(to))


def simulate(to: str, where: Where, **options: Any) -> None:
    # The samplers hold the GIL, so only processes run them side by side.
    is_large = options["sampler"] != "fast" or (options["events"] or np.inf) > FEW_BINARIES
    with _computing("Simulating", where, to, is_large=is_large):
        events = ccal.simulate(to=to, **options)
    _say_remarks(events)
    binaries = f"{events.sizes['injection']:,} binaries ({events.attrs['added']:,} new)"
    say(f"{to} holds {count_of(events.sizes['event'], 'event')} out of {binaries}.")
    tables.print_table(events, most=10)


def study(pipeline: str, to: str, where: Where, **options: Any) -> None:
    with _computing("Running", where, to, is_large=True):
        results = ccal.study(pipeline, to, **options)
    runs = count_of(results.run_fingerprint.size, "run")
    say(f"{to} holds {runs} ({results.attrs['computed']} new), their figures and report.html.")
    tables.print_table(results)


def _with_selection(given: dict[str, Any], results: list[xr.Dataset]) -> dict[str, Any]:
    """A simulation records how its events were selected. For any others, the user must say."""
    if "network" not in given:
        raise CcalError("--threshold and --max-distance go with --renormalise NETWORK")
    recorded = {name: {one.attrs.get(name) for one in results} for name in SELECTION}
    selection = {name: own.pop() for name, own in recorded.items() if len(own) == 1} | given
    if any(selection.get(name) is None for name in SELECTION):
        raise CcalError(
            "--renormalise needs to know how the events were selected; give --threshold SNR and "
            "--max-distance MPC, out to which they were sought"
        )
    return selection


def combine(
    paths: list[str],
    to: str,
    where: Where,
    overwrite: bool,
    detection: dict[str, Any],
    **options: Any,
) -> None:
    results = [stores.open_store(path, "results") for path in paths]
    detection = _with_selection(detection, results) if detection else {}
    with _computing("Combining", where, to, paths):
        chances = ccal.detection_probability(**detection) if detection else None
        joint = ccal.combine(results, renormalise=chances, to=to, overwrite=overwrite, **options)
    _say_remarks(joint)
    say(f"{to} holds the joint posterior of {count_of(joint.sizes['event'], 'event')}.")
    tables.print_table(joint)


@progress.locally()
def summary(
    path: str, csv: bool, bayes: bool, events: bool, exclude: list[str], **ranking: Any
) -> None:
    dataset = stores.open_store(path)
    _say_remarks(dataset)
    is_joint = dataset.attrs["ccal_kind"] == "joint"
    show = tables.print_csv if csv else tables.print_rows
    if (any(ranking.values()) and not bayes) or (bayes and events):
        raise CcalError("--mass-prior and --against go with --bayes, and --events does not")
    if is_joint and (exclude or ranking["against"]):
        raise CcalError("--exclude and --against are for results; give `ccal combine` --exclude")
    dataset = _without(dataset, exclude, path)
    if bayes and is_joint:
        show(likeliest(dataset, ranking["mass_prior"]))
    elif bayes:
        show(ccal.bayes_factors(dataset, **ranking))
        say(f"Mass prior: {ranking['mass_prior'] or dataset.mass_prior.values[0]}. {BAYES_KEY}")
    elif events:
        show(joint_events(dataset))
    elif csv:
        tables.print_csv(ccal.summary(dataset))
    else:
        tables.print_table(dataset)


def verify(path: str, where: Where) -> None:
    with _computing("Checking", where, None, [path]):
        chunks = ccal.verify(path)
    print(f"{printable(path)} is whole: {count_of(chunks, 'chunk')} match their checksums.")


@progress.locally()
def report(path: str, to: str, **options: Any) -> None:
    ccal.report(stores.open_store(path), to, **options)
    say(f"Wrote {to}.")


def demo(folder: str) -> None:
    say("Simulating twelve SLy binaries in ET and CE, and recovering their radii.")
    with _computing("Running", Where(), folder, is_large=True):
        results = ccal.demo(folder)
    tables.print_table(results.isel(mass_prior=[0]))
    say(f"Wrote {folder}/report.html.")
