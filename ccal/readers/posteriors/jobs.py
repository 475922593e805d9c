"""Turn what a user passes to `ingest` into a list of named posteriors, each with its settings."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ccal.errors import CcalError, listing
from ccal.files.paths import absolute, expand, file_name, shown, stem
from ccal.readers.posteriors.manifest import Listed, is_manifest, read_manifest
from ccal.readers.posteriors.reading import is_bilby_result
from ccal.readers.posteriors.settings import Settings

_BILBY_RESULT = re.compile(r"(.*)_result\.(?:json|hdf5|h5)(?:\.gz)?")
_BILBY_EXTRAS = (
    re.compile(r"(.*?)(?:_posterior)?_samples\.dat"),
    re.compile(r"[^_]+_(.*)_(?:[ap]sd|frequency_domain_data)\.dat"),
)


class Job(NamedTuple):
    name: str
    posterior: Any  # an absolute path, a URL or an object
    described: str
    settings: Settings

    @property
    def is_file(self) -> bool:
        return isinstance(self.posterior, str)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_table(value: Any) -> bool:
    """Whether this is a whole posterior in memory, rather than one column of it."""
    if isinstance(value, np.ndarray):
        return value.ndim == 2 or value.dtype.names is not None
    return is_bilby_result(value) or (hasattr(value, "keys") and getattr(value, "ndim", 2) == 2)


def _without_bilby_extras(files: list[str]) -> list[str]:
    """Beside a result, bilby leaves its data, its noise and other copies of its samples."""
    labels = {found[1] for file in files if (found := _BILBY_RESULT.fullmatch(file_name(file)))}
    return [
        file
        for file in files
        if not any(
            (found := extra.fullmatch(file_name(file))) and found[1] in labels
            for extra in _BILBY_EXTRAS
        )
    ]


def _jobs(posterior: Any, name: str | None, settings: Settings) -> list[Job]:
    if not _is_path(posterior):
        name = name or (posterior.label if is_bilby_result(posterior) else None) or "event"
        return [Job(name, posterior, name, settings)]
    return [
        Job(
            name or stem(found),
            absolute(found),
            shown(found),
            settings,
        )
        for found in _without_bilby_extras(expand(os.fspath(posterior)))
    ]


def plan_jobs(
    posteriors: Any,
    name: str | None,
    manifest: str | None,
    settings: Settings,
    entries: Sequence[Listed] = (),
) -> list[Job]:
    given: list[tuple[str | None, Any]]
    if isinstance(posteriors, Mapping) and all(
        _is_path(v) or _is_table(v) for v in posteriors.values()
    ):
        given = [(str(key), value) for key, value in posteriors.items()]
    elif _is_path(posteriors) or _is_table(posteriors) or not isinstance(posteriors, Iterable):
        given = [(name, posteriors)]
    else:
        given = [(name, posterior) for posterior in posteriors]

    jobs, manifests = [], [manifest] if manifest else []
    for own_name, posterior in given:
        if _is_path(posterior) and is_manifest(os.fspath(posterior)):
            manifests.append(os.fspath(posterior))
        else:
            jobs += _jobs(posterior, own_name, settings)
    listed = [
        job
        for entry in chain(entries, *map(read_manifest, manifests))
        for job in _jobs(entry.location, entry.name, settings.overridden_by(entry.settings))
    ]
    covered = {job.posterior for job in listed} | set(map(absolute, manifests))
    jobs = listed + [job for job in jobs if not job.is_file or job.posterior not in covered]

    unique = {
        (job.name, job.posterior if job.is_file else id(job.posterior), job.settings): job
        for job in jobs
    }
    counts = Counter(job.name for job in unique.values())
    if clashes := [job.described for job in unique.values() if counts[job.name] > 1]:
        raise CcalError(
            f"these would share an event name: {listing(clashes)}; rename them, or give each "
            "a name in a manifest (from Python, in a dict)"
        )
    if not unique:
        raise CcalError("no posteriors were given")
    return list(unique.values())
