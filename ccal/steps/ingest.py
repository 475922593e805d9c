"""`ccal ingest`: posteriors into a ragged dataset of events."""

from collections.abc import Sequence
from typing import Any

import xarray as xr

from ccal import stores
from ccal.datasets.labelling import require
from ccal.errors import CcalError, listing
from ccal.files.places import Location, is_vacant, place
from ccal.graph.ingest import events_dataset, read_jobs
from ccal.readers.posteriors.jobs import plan_jobs
from ccal.readers.posteriors.settings import Settings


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
