"""`ccal eos`: names, prior draws and files into one set of equations of state."""

import os
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from glob import has_magic
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ccal.errors import CcalError, listing
from ccal.files.paths import is_url
from ccal.graph.tasks import Graph, batch_size, chunk_sizes, compute_each, in_batches
from ccal.kernels.curves import MASS_GRID, MASS_NODES, TWIN_TIDAL
from ccal.matter import lvc_set
from ccal.matter.coefficient_files import Coefficients
from ccal.matter.finding import Entry, find_entries
from ccal.matter.library import ALIASES, library_name, library_names
from ccal.matter.reading import read_entries
from ccal.matter.solved import (
    DRAWS_PER_STREAM,
    FAMILIES,
    Solved,
    draw_from_prior,
    solve_coefficients,
)
from ccal.variables import CURVES, events_named, fingerprint, labelled
from ccal.version import __version__

MAX_DRAWS = 10_000_000
FILES_PER_TASK, ROWS_PER_TASK = 500, 2000
Source = str | os.PathLike[str]


def load_eos(
    sources: Source | Sequence[Source], *, seed: int = 0, conditioned_on: Sequence[str] = ()
) -> xr.Dataset:
    """Solve or read a set of EoS, in the order given.

    A source is a name (`SLy`), `spectral:N`, `polytrope:N`, `lvc-gw170817`, or a file, folder,
    glob or archive. Prior draws are lazy. Any EoS that cannot be used is left out and listed,
    with its reason, in the attribute `rejected`. `conditioned_on` names events that already
    went into choosing the set, so that `run` refuses to count them again.
    """
    if seed < 0:
        raise CcalError("the seed must not be negative")
    given = [sources] if isinstance(sources, str | os.PathLike) else sources
    parts: list[dict[str, Any]] = []
    batches: list[Solved] = []
    for are_draws, run in groupby((os.fspath(source) for source in given), _is_draws):
        if are_draws:
            parts += [_prior_draws(source, seed) for source in run]
        else:
            solved = _solve([entry for source in run for entry in _entries(source)])
            parts += [_arrays(batch) for batch in solved if batch.names]
            batches += solved
    rejected = [reason for batch in batches for reason in batch.rejected]
    if not parts:
        raise CcalError(
            rejected[0] if len(rejected) == 1 else "\n  ".join(["no usable EoS", *rejected])
        )

    identities = [part.pop("identity") for part in parts]
    arrays = _joined(parts)
    if repeated := [name for name, count in Counter(arrays["eos"]).items() if count > 1]:
        raise CcalError(f"two EoS would share a name: {listing(repeated)}; rename or drop one")
    events = [conditioned_on] if isinstance(conditioned_on, str) else list(conditioned_on)
    if events:
        arrays["conditioned_on"] = [
            ",".join(sorted({own, *events} - {""})) for own in arrays["conditioned_on"]
        ]
    used = events_named(arrays["conditioned_on"])
    drawn = {}  # only then is the set a fair sample of a prior that ccal knows
    if len(given) == 1 and _is_draws(os.fspath(given[0])) and not used:
        drawn = {"drawn_from": arrays["family"][0], "drawn": len(arrays["eos"])}
    return labelled(
        "eos",
        {"mass": MASS_GRID} | arrays,
        seed=seed,
        conditioned_on=used,
        **drawn,
        rejected=rejected,
        notes=[note for batch in batches for note in batch.notes],
        fingerprint=fingerprint(identities, arrays["eos"], used),
    )


def _is_draws(source: str) -> bool:
    return source.partition(":")[0].lower() in FAMILIES and not Path(source).exists()


def _entries(source: str) -> list[Entry]:
    if source.lower() == lvc_set.NAME:
        return find_entries(lvc_set.fetch())
    if is_url(source) or has_magic(source) or Path(source).expanduser().exists():
        return find_entries(source)
    if name := library_name(source):
        return [Entry(source, name, None)]
    close = get_close_matches(source.upper(), [*ALIASES, *library_names()])
    hint = f"; did you mean {' or '.join(close)}?" if close else "; try SLy or spectral:5000"
    raise CcalError(f"{source}: neither a file nor the name of an EoS{hint}")


def _solve(entries: list[Entry]) -> list[Solved]:
    work = [(batch,) for batch in in_batches(entries, FILES_PER_TASK)]
    solved = []
    for found in (
        found for batch in compute_each("read-eos", read_entries, work) for found in batch
    ):
        solved += [found] if isinstance(found, Solved) else _solve_rows(*found)
    return solved


def _solve_rows(name: str, source: Coefficients) -> list[Solved]:
    count = len(source.values)
    names, size = [f"{name}-{row}" for row in range(count)], batch_size(count, ROWS_PER_TASK)
    chunks = [slice(start, start + size) for start in range(0, count, size)]
    work = [(source._replace(values=source.values[chunk]), names[chunk]) for chunk in chunks]
    return compute_each("solve-stars", solve_coefficients, work)


def _arrays(batch: Solved) -> dict[str, Any]:
    arrays = {
        "eos": batch.names,
        "family": batch.family,
        "conditioned_on": batch.conditioned_on,
        "minimum_mass": batch.limits[0],
        "maximum_mass": batch.limits[1],
    }
    curves = CURVES if np.isfinite(batch.gridded[TWIN_TIDAL]).any() else CURVES[:2]
    arrays |= {name: batch.gridded[row] for row, name in enumerate(curves)}
    if np.isfinite(batch.coefficients).any():
        arrays["coefficients"] = batch.coefficients
    return arrays | {"identity": fingerprint(batch.limits, batch.gridded[: len(curves), :, ::8])}


def _row(part: int, row: int, drawn: tuple[Any, ...]) -> Any:
    return drawn[part][row].copy()


def _prior_draws(source: str, seed: int) -> dict[str, Any]:
    family, _, number = source.lower().partition(":")
    if not (number.isdecimal() and len(number) < 20 and 0 < int(number) <= MAX_DRAWS):
        raise CcalError(
            f"{family}:N needs a whole number N from 1 to {MAX_DRAWS:,}, not {number!r}"
        )
    count, graph = int(number), Graph()
    sizes = chunk_sizes(count, DRAWS_PER_STREAM)
    curves = CURVES[:2] if family == "spectral" else CURVES
    limits = ("minimum_mass", "maximum_mass")
    for stream, size in enumerate(sizes):
        drawn = graph.add(
            "draw-and-solve-eos", (stream,), draw_from_prior, family, seed, stream, size
        )
        graph.add("take-coefficients", (stream, 0), itemgetter(0), drawn)
        for row, name in enumerate(curves):
            graph.add(f"take-{name}", (stream, 0), _row, 1, row, drawn)
        for row, name in enumerate(limits):
            graph.add(f"take-{name}", (stream,), _row, 2, row, drawn)
    return {
        "eos": [f"{family}-{i}" for i in range(count)],
        "family": [family] * count,
        "conditioned_on": [""] * count,
        "coefficients": graph.array("take-coefficients", (sizes, (4,)), float),
        **{
            name: graph.array(f"take-{name}", (sizes, (MASS_NODES,)), np.float32) for name in curves
        },
        **{name: graph.array(f"take-{name}", (sizes,), float) for name in limits},
        "identity": [family, seed, __version__],
    }


def _joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Concatenate along `eos`, with NaN where a part lacks a variable that another has."""
    joined: dict[str, Any] = {}
    for name, example in {name: array for part in parts for name, array in part.items()}.items():
        if isinstance(example, list):
            joined[name] = [item for part in parts for item in part[name]]
            continue
        joined[name] = np.concatenate(
            [
                part[name]
                if name in part
                else np.full_like(example, np.nan, shape=(len(part["eos"]), *example.shape[1:]))
                for part in parts
            ]
        )
    return joined
