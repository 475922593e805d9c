"""The Dask graph of an EoS set. Each part is a dict of arrays along `eos`."""

from operator import itemgetter
from typing import Any

import numpy as np

from ccal.datasets.fingerprints import fingerprint
from ccal.datasets.variables import CURVES
from ccal.errors import CcalError
from ccal.graph.tasks import Graph, batch_size, chunk_sizes, compute_each, in_batches
from ccal.kernels.curves import MASS_NODES, TWIN_TIDAL
from ccal.models.eos import (
    DRAWS_PER_STREAM,
    Coefficients,
    Solved,
    draw_from_prior,
    solve_coefficients,
)
from ccal.readers.eos.finding import Entry
from ccal.readers.eos.reading import read_entries
from ccal.version import __version__

MAX_DRAWS = 10_000_000
FILES_PER_TASK, ROWS_PER_TASK = 500, 2000


def solve_entries(entries: list[Entry]) -> list[Solved]:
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


def solved_part(batch: Solved) -> dict[str, Any]:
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


def drawn_part(source: str, seed: int) -> dict[str, Any]:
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


def joined_parts(parts: list[dict[str, Any]]) -> dict[str, Any]:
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
