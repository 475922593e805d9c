"""`ccal ingest`: posteriors into a ragged dataset of events."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ccal import stores
from ccal.errors import CcalError, about, listing
from ccal.files.paths import file_name
from ccal.files.places import Location, Place, is_vacant, place, write_whole
from ccal.graph.tasks import Graph, compute_each, in_batches
from ccal.posteriors.event import standardise
from ccal.posteriors.jobs import Job, plan_jobs
from ccal.posteriors.reading import read_file, read_object
from ccal.posteriors.settings import Settings
from ccal.variables import SAMPLE_VARIABLES, STARS, labelled, require

FILES_PER_TASK = 24


class _Batch(NamedTuple):
    facts: list[dict[str, Any]]
    problems: list[str]
    samples: np.ndarray | Place


def ingest(
    posteriors: Any = (),
    *,
    to: Location | None = None,
    tidal_prior: str | None = None,
    pe_mass_prior: str | None = None,
    frame: str | None = None,
    redshift: float | None = None,
    cosmology: str | None = None,
    lambda_1_max: float | None = None,
    lambda_2_max: float | None = None,
    delta_lambda_max: float | None = None,
    columns: Sequence[str] | None = None,
    label: str | None = None,
    name: str | None = None,
    manifest: Location | None = None,
    skip_bad: bool = False,
) -> xr.Dataset:
    """Read posteriors as a dataset of events, in memory or added to the store `to`.

    `posteriors` is a path (a file, folder, glob or URL), a table in memory or a bilby Result;
    or a list of those; or a dict from event names to those.
    The other arguments are the options of `ccal ingest`.
    If any posterior is bad, all the bad ones are listed in a `CcalError` and nothing is written;
    with `skip_bad` they are listed in the attribute `skipped` instead.
    """
    settings = Settings(
        tidal_prior,
        pe_mass_prior,
        frame,
        redshift,
        cosmology,
        lambda_1_max,
        lambda_2_max,
        delta_lambda_max,
        tuple(columns) if columns else None,
        label,
    ).checked()
    jobs = plan_jobs(posteriors, name, str(manifest) if manifest else None, settings)
    if to is None:
        batches, problems = read_jobs(jobs, {}, None, skip_bad)
        return events_dataset(batches, 0).assign_attrs(skipped=problems)
    with stores.writing(to) as scratch:
        held = None if is_vacant(place(to)) else stores.open_store(to, "events")
        known: dict[Any, str] = {} if held is None else held.fingerprint.to_series().to_dict()
        batches, problems = read_jobs(jobs, known, scratch, skip_bad)
        if held is None:
            stores.create(events_dataset(batches, 0), to, scratch)
        elif batches:
            stores.append(events_dataset(batches, held.sizes["sample"]), to)
    added = sum(len(batch.facts) for batch in batches)
    return stores.open_store(to).assign_attrs(skipped=problems, added=added)


def event_samples(events: xr.Dataset, name: str) -> xr.Dataset:
    """One event's samples and settings, out of the ragged dataset."""
    events = require(events, "events")
    if name not in events.indexes["event"]:
        raise CcalError(f"no event {name!r}; there are {listing(events.event.values)}")
    event = events.sel(event=name)
    start = int(event.sample_start)
    return event.isel(sample=slice(start, start + int(event.sample_count)))


def _read_batch(jobs: list[Job], known: dict[str, str], spill: Place | None) -> _Batch:
    """Runs on a worker. With `spill`, the samples go to that file and not back to the client."""
    facts, problems = [], []
    samples: list[np.ndarray] = [np.empty((len(SAMPLE_VARIABLES), 0))]
    for job in jobs:
        try:
            with about(job.described):
                raw = (read_file if job.is_file else read_object)(job.posterior, job.settings)
                source = file_name(job.posterior) if job.is_file else ""
                event = standardise(raw, job.settings, job.name, source)
                if known.get(job.name, event.facts["fingerprint"]) != event.facts["fingerprint"]:
                    raise CcalError(
                        f"the store already has an event {job.name} with other samples or "
                        "settings; give --name or use a new store"
                    )
        except CcalError as error:
            problems.append(str(error))
            continue
        if job.name not in known:
            facts.append(event.facts)
            samples.append(event.samples)
    if spill is None:
        return _Batch(facts, problems, np.hstack(samples))
    write_whole(spill, np.hstack(samples, dtype="<f8").tobytes())
    return _Batch(facts, problems, spill)


def read_jobs(
    jobs: list[Job], known: dict[str, str], scratch: Place | None, skip_bad: bool
) -> tuple[list[_Batch], list[str]]:
    work = [
        (
            batch,
            {job.name: known[job.name] for job in batch if job.name in known},
            None if scratch is None else scratch / f"{number}.bin",
        )
        for number, batch in enumerate(in_batches(jobs, FILES_PER_TASK))
    ]
    if all(job.is_file for job in jobs):
        batches = compute_each("read-posteriors", _read_batch, work)
    else:  # tables in memory stay out of the graph
        batches = [_read_batch(*arguments) for arguments in work]
    problems = [problem for batch in batches for problem in batch.problems]
    if problems and (not skip_bad or len(problems) == len(jobs)):
        if len(jobs) == 1:
            raise CcalError(problems[0])
        remedy = "" if len(problems) == len(jobs) else "; mend them or pass --skip-bad"
        heading = (
            f"{len(problems)} of {len(jobs)} posteriors are bad, so nothing was written{remedy}"
        )
        raise CcalError("\n  ".join([heading, *problems]))
    return [batch for batch in batches if batch.facts], problems


def _spilled_row(path: Place, row: int, count: int) -> np.ndarray:
    with path.open("rb") as file:
        file.seek(8 * count * row)
        return np.frombuffer(file.read(8 * count), "<f8")


def events_dataset(batches: list[_Batch], first_sample: int) -> xr.Dataset:
    facts = [event for batch in batches for event in batch.facts]
    arrays: dict[str, Any] = {name: [event[name] for event in facts] for name in facts[0]}
    ends = first_sample + np.cumsum(arrays["sample_count"])
    arrays |= {"sample_start": ends - arrays["sample_count"], "star": STARS}
    sizes = tuple(sum(event["sample_count"] for event in batch.facts) for batch in batches)
    graph = Graph()
    for row, name in enumerate(SAMPLE_VARIABLES):
        if not isinstance(batches[0].samples, np.ndarray):
            for number, batch in enumerate(batches):
                graph.add(
                    f"load-{name}", (number,), _spilled_row, batch.samples, row, sizes[number]
                )
            arrays[name] = graph.array(f"load-{name}", (sizes,), float)
        else:
            arrays[name] = np.concatenate([np.asarray(batch.samples)[row] for batch in batches])
    return labelled("events", arrays)
