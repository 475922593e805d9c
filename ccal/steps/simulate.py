"""`ccal simulate`: binaries, detectors and parameter estimation, into a dataset of events."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr

from ccal import stores
from ccal.datasets.labelling import require
from ccal.errors import CcalError, about, listing
from ccal.files.paths import shown
from ccal.files.places import Location, place
from ccal.kernels.curves import MASS_GRID
from ccal.readers.posteriors.settings import Settings
from ccal.simulation.binaries import PAPER_BOUNDS
from ccal.simulation.catalogue import Simulation, estimate_all, simulate_into
from ccal.simulation.detection import MASSES, detection_chances
from ccal.simulation.injections import complete_injections, read_table
from ccal.simulation.network_file import load_network
from ccal.simulation.population import Stars, draw_population
from ccal.simulation.tasks import PAPER_DYNESTY, Estimation
from ccal.steps.arguments import check_seed
from ccal.steps.eos import Source, load_eos

DEFAULT_COUNT, MAX_COUNT = 100, 1_000_000


def simulate(
    network: Source,
    eos: Source | xr.Dataset | None = None,
    *,
    events: int | None = None,
    injections: Source | Mapping[str, Any] | None = None,
    frame: str | None = None,
    member: str | None = None,
    threshold: float = 10.0,
    sampler: str = "fast",
    noise: str = "zero",
    dynesty: Mapping[str, int] | None = None,
    seed: int = 0,
    to: Location | None = None,
    posteriors: Location | None = None,
    overwrite: bool = False,
) -> xr.Dataset:
    """Posteriors of the binaries that a network detects, in memory or in the store `to`.

    `network` is `O5`, `A#`, `ECC` or a YAML file. The binaries are `events` draws from the paper's
    population, or the rows of `injections`. `dynesty` may set nlive, naccept, walks and maxmcmc.
    The other arguments are the options of `ccal simulate`. Every binary, detected or not, is
    listed along `injection`. With `to`, an interrupted call resumes where it stopped.
    """
    how = estimation(sampler, noise, seed, dynesty or {})
    stars = None if eos is None else injected_stars(eos, member)
    plan = Simulation(network, *binaries(stars, events, injections, frame, seed), how, threshold)
    if to is not None:
        return simulate_into([(plan, to)], posteriors, overwrite)[0]
    with ExitStack() as stack:
        folder = place(posteriors or stack.enter_context(TemporaryDirectory()))
        estimate_all([(plan, folder, 0)])
        return plan.dataset(folder, None, None)


def estimation(sampler: str, noise: str, seed: int, dynesty: Mapping[str, int]) -> Estimation:
    sampler, noise = sampler.lower(), noise.lower()
    check_seed(seed)
    if sampler not in ("fast", "dynesty") or noise not in ("zero", "gaussian"):
        raise CcalError("the sampler must be fast or dynesty, and the noise zero or gaussian")
    if sampler == "fast":
        if noise != "zero" or dynesty:
            raise CcalError(f"{listing(dynesty) or 'Gaussian noise'} needs --sampler dynesty")
        return Estimation(sampler, noise, seed, {})
    settings = PAPER_DYNESTY | dict(dynesty)
    if len(settings) > len(PAPER_DYNESTY) or min(settings.values()) < 1 or settings["nlive"] < 30:
        raise CcalError(
            f"dynesty takes a positive {listing(PAPER_DYNESTY)}, with nlive at least 30"
        )
    if not (find_spec("bilby") and find_spec("dynesty")):
        raise CcalError("--sampler dynesty needs more packages: pip install 'bilby' 'dynesty<3.2'")
    return Estimation(sampler, noise, seed, settings)


def injected_stars(eos: Source | xr.Dataset, member: str | None = None) -> Stars:
    if not isinstance(eos, xr.Dataset):
        held = stores.held_at(eos)
        with about("" if held is None else eos):
            eos = load_eos(eos) if held is None else require(held, "eos")
    eos = require(eos, "eos")
    if member not in eos.indexes["eos"] and (member is not None or eos.sizes["eos"] > 1):
        raise CcalError(f"give --member, to inject one of {listing(eos.eos.values)}")
    return Stars.of(eos.sel(eos=[member]) if member else eos)


def binaries(
    stars: Stars | None,
    count: int | None,
    injections: Source | Mapping[str, Any] | None,
    frame: str | None,
    seed: int,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Every binary's parameters, and facts that say where they came from."""
    if count is not None and not 0 < count <= MAX_COUNT:
        raise CcalError(f"--events must lie between 1 and {MAX_COUNT:,}")
    origin: dict[str, Any] = {"injected_eos": "", "notes": []}
    if stars:
        stable = (stars.lightest <= MASS_GRID) & (stars.heaviest >= MASS_GRID)
        origin |= {"injected_eos": stars.name, "radius": np.where(stable, stars.radius, np.nan)}
    if injections is None:
        if stars is None:
            raise CcalError("give --eos for the paper's population, or --injections for your own")
        origin["max_distance"] = PAPER_BOUNDS.luminosity_distance[1]
        return draw_population(count or DEFAULT_COUNT, seed, stars), origin
    frame = Settings(frame=frame).checked().frame
    is_file = isinstance(injections, str | os.PathLike)
    table: Any = injections
    with about(shown(os.fspath(table)) if is_file else "the injections"):
        table = read_table(os.fspath(table)) if is_file else table
        columns, drawn = complete_injections(table, stars, frame, seed)
        if not (count or 0) <= (held := columns["ra"].size) or (count or held) > MAX_COUNT:
            raise CcalError(
                f"it has {held:,} binaries; give --events from 1 to {min(held, MAX_COUNT):,}"
            )
    if drawn:
        origin["notes"] = [
            f"{listing(drawn)} came from the paper's population, for want of a column"
        ]
    return {name: values[:count] for name, values in columns.items()}, origin


def detection_probability(
    network: Source, *, threshold: float, max_distance: float
) -> xr.DataArray:
    """The chance of detection against the source-frame masses, for `combine(renormalise=...)`.

    Sources are uniform in the source frame out to `max_distance`, in Mpc, and are detected at a
    network SNR of `threshold`. Results of a simulated population have both as attributes.
    """
    if not (0 < threshold < np.inf and 1 <= max_distance <= 50_000):
        raise CcalError("the threshold must be positive, and the distance from 1 to 50,000 Mpc")
    chances = detection_chances(load_network(os.fspath(network)), threshold, max_distance)
    return xr.DataArray(chances, {"mass_1": MASSES, "mass_2": MASSES}, name="detection_probability")
