"""The Dask graph of an ingest: read files in batches, and lay their samples end to end."""

import os
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ccal.datasets.labelling import labelled
from ccal.datasets.variables import SAMPLE_VARIABLES, STARS
from ccal.errors import CcalError, about, listing, notify
from ccal.files.paths import file_name
from ccal.files.places import Place, write_whole
from ccal.graph.schedulers import on_processes
from ccal.graph.tasks import Graph, compute_each, in_batches
from ccal.readers.posteriors.event import standardise
from ccal.readers.posteriors.jobs import Job
from ccal.readers.posteriors.reading import read_file, read_object

FILES_PER_TASK = 24
LARGE_BYTES, BYTES_FOR_A_FILE = 2**30, 2**18  # any file costs as much as so many more bytes


class _Batch(NamedTuple):
    facts: list[dict[str, Any]]
    problems: list[str]
    samples: np.ndarray | Place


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


def _is_large(jobs: list[Job]) -> bool:
    """Parsing holds the GIL, so processes pay once they have a few seconds of work."""
    sizes = (os.path.getsize(job.posterior) for job in jobs if os.path.isfile(job.posterior))
    return len(jobs) > 1 and sum(size + BYTES_FOR_A_FILE for size in sizes) > LARGE_BYTES


def _point_out_copies(known: dict[str, str], added: list[dict[str, Any]]) -> None:
    owners = {digest: name for name, digest in known.items()}
    copies = [
        f"{facts['event']} (as {owner})"
        for facts in added
        if (owner := owners.setdefault(facts["fingerprint"], facts["event"])) != facts["event"]
    ]
    if copies:
        notify(f"the same samples as another event: {listing(copies, 4)}; --exclude the copies")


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
        with on_processes(_is_large(jobs), [] if scratch is None else [scratch]):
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
    for problem in problems:
        notify(f"skipped {problem}")
    _point_out_copies(known, [facts for batch in batches for facts in batch.facts])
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
