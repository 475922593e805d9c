"""`ccal eos`: names, prior draws and files into one set of equations of state."""

import os
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from glob import has_magic
from itertools import groupby
from pathlib import Path
from typing import Any

import xarray as xr

from ccal import stores
from ccal.datasets.fingerprints import fingerprint
from ccal.datasets.identity import events_named
from ccal.datasets.labelling import labelled
from ccal.errors import CcalError, listing, notify
from ccal.files.paths import is_url
from ccal.files.places import Location
from ccal.graph.eos import drawn_part, joined_parts, solve_entries, solved_part
from ccal.kernels.curves import MASS_GRID
from ccal.models.eos import FAMILIES, Solved
from ccal.models.library import ALIASES, library_name, library_names
from ccal.readers.eos import lvc_set
from ccal.readers.eos.finding import Entry, find_entries
from ccal.steps.arguments import as_list, check_seed

MOST_IN_MEMORY = 100_000  # 0.3 GB

Source = str | os.PathLike[str]


def load_eos(
    sources: Source | Sequence[Source],
    *,
    seed: int = 0,
    conditioned_on: Sequence[str] = (),
    to: Location | None = None,
    overwrite: bool = False,
) -> xr.Dataset:
    """Solve or read a set of EoS, in the order given, in memory or into the store `to`.

    A source is a name (`SLy`), `spectral:N`, `polytrope:N`, `lvc-gw170817`, or a file, folder,
    glob or archive. Any EoS that cannot be used is left out and listed, with its reason, in the
    attribute `rejected`. `conditioned_on` names events that already went into choosing the set,
    so that `run` refuses to count them again. Over 100,000 prior draws stay lazy without `to`.
    """
    eos = lazy_eos(sources, seed, conditioned_on)
    if to is None:
        return eos.compute() if eos.sizes["eos"] <= MOST_IN_MEMORY else eos
    if not overwrite and stores.is_current(to, eos.attrs):
        held = stores.open_store(to)
        if held.indexes["eos"].equals(eos.indexes["eos"]):  # a slice keeps the set's attributes
            return held.assign_attrs(added=0)
    return stores.save(eos, to, overwrite=overwrite).assign_attrs(added=eos.sizes["eos"])


def lazy_eos(
    sources: Source | Sequence[Source], seed: int, conditioned_on: Sequence[str] = ()
) -> xr.Dataset:
    """Files are read at once, and prior draws are left for later."""
    check_seed(seed)
    given = as_list(sources)
    parts: list[dict[str, Any]] = []
    batches: list[Solved] = []
    for are_draws, run in groupby((os.fspath(source) for source in given), _is_draws):
        if are_draws:
            parts += [drawn_part(source, seed) for source in run]
        else:
            solved = solve_entries([entry for source in run for entry in _entries(source)])
            parts += [solved_part(batch) for batch in solved if batch.names]
            batches += solved
    rejected = [reason for batch in batches for reason in batch.rejected]
    if not parts:
        raise CcalError(
            rejected[0] if len(rejected) == 1 else "\n  ".join(["no usable EoS", *rejected])
        )

    notes = [note for batch in batches for note in batch.notes]
    for remark in (*(f"rejected {reason}" for reason in rejected), *notes):
        notify(remark)
    identities = [part.pop("identity") for part in parts]
    arrays = joined_parts(parts)
    if repeated := [name for name, count in Counter(arrays["eos"]).items() if count > 1]:
        raise CcalError(f"two EoS would share a name: {listing(repeated)}; rename or drop one")
    if events := as_list(conditioned_on):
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
        notes=notes,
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
