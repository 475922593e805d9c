"""`ccal verify`: check every chunk of a store."""

import math
from typing import Any

import numpy as np
from dask.base import compute
from dask.delayed import delayed

from ccal.errors import CcalError, about, count_of, listing
from ccal.files.places import Location, Place, place
from ccal.stores.opening import chunk_problem, open_store, root_metadata

CHUNKS_PER_TASK = 200


def _problems(root: Place, name: str, grid: list[int], numbers: range) -> list[str]:
    found = []
    for number in numbers:
        key = "/".join([name, "c", *map(str, np.unravel_index(number, grid))])
        try:
            problem = chunk_problem((root / key).read_bytes())
        except FileNotFoundError:
            problem = chunk_problem(None)
        found += [f"{key} is {problem}"] if problem else []
    return found


def verify(path: Location) -> int:
    """Read every chunk against its checksum. Returns how many there are, or names the bad ones."""
    root, total, tasks = place(path), 0, list[Any]()
    with about(path):
        metadata = root_metadata(root)
        try:
            grids = {
                name: [
                    -(-n // k)
                    for n, k in zip(
                        one["shape"], one["chunk_grid"]["configuration"]["chunk_shape"], strict=True
                    )
                ]
                for name, one in metadata["consolidated_metadata"]["metadata"].items()
            }
        except (KeyError, TypeError, ValueError) as error:
            raise CcalError(f"its metadata are damaged ({error}); make the store again") from None
        for name, grid in grids.items():
            total += (count := math.prod(grid))
            for start in range(0, count, CHUNKS_PER_TASK):
                numbers = range(start, min(start + CHUNKS_PER_TASK, count))
                tasks.append(delayed(_problems, name="verify-chunks")(root, name, grid, numbers))
        if problems := [problem for found in compute(*tasks) for problem in found]:
            bad = count_of(len(problems), "bad chunk")
            raise CcalError(f"{bad} of {total:,}: {listing(problems)}; make the store again")
    open_store(path, metadata["attributes"]["ccal_kind"])
    return total
