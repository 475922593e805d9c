"""`ccal simulate`: binaries, detectors and parameter estimation, into a dataset of events."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import xarray as xr

from ccal import stores
from ccal.errors import CcalError, about, listing
from ccal.files.paths import shown
from ccal.files.places import Location, Place, place, remove
from ccal.graph.tasks import compute_each, in_batches
from ccal.kernels.curves import MASS_GRID
from ccal.posteriors.jobs import Job
from ccal.posteriors.settings import Settings
from ccal.simulation.binaries import Binary, bounds_for
from ccal.simulation.detection import MASSES, detection_chances
from ccal.simulation.detectors import Network
from ccal.simulation.injections import complete_injections, read_table
from ccal.simulation.network_file import load_network
from ccal.simulation.population import Stars, draw_population
from ccal.simulation.tasks import PAPER_DYNESTY, Estimation, estimate, network_snrs
from ccal.steps.eos import Source, load_eos
from ccal.steps.ingestion import events_dataset, read_jobs
from ccal.variables import INJECTED, fingerprint, labelled, require
from ccal.version import __version__

DEFAULT_COUNT, MAX_COUNT = 100, 1_000_000
LOWEST_THRESHOLD = 8.0  # below it, no signal at all explains the data about as well
SNRS_PER_TASK = 1000
PLOTTED_FREQUENCIES = np.geomspace(3, 4096, 800)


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
        _estimate_all([(plan, folder, 0)])
        return plan.dataset(folder, None, None)


def estimation(sampler: str, noise: str, seed: int, dynesty: Mapping[str, int]) -> Estimation:
    sampler, noise = sampler.lower(), noise.lower()
    if sampler not in ("fast", "dynesty") or noise not in ("zero", "gaussian") or seed < 0:
        raise CcalError(
            "the sampler must be fast or dynesty, the noise zero or gaussian, and the seed >= 0"
        )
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


def _noise_curves(network: Network) -> dict[str, Any]:
    power = np.array([detector.power(PLOTTED_FREQUENCIES) for detector in network.detectors])
    return {
        "frequency": PLOTTED_FREQUENCIES,
        "noise_curve": [detector.curve_name for detector in network.detectors],
        "noise_amplitude": np.sqrt(np.where(np.isfinite(power), power, np.nan)),
    }


class Simulation:
    """One list of binaries in one network. Making it finds their SNRs, and runs no PE."""

    def __init__(
        self,
        network: Source,
        columns: Mapping[str, Any],
        origin: Mapping[str, Any],
        how: Estimation,
        threshold: float,
    ) -> None:
        if not LOWEST_THRESHOLD <= threshold < np.inf:
            raise CcalError(f"the SNR threshold must be at least {LOWEST_THRESHOLD:g}")
        self.network, self.how = load_network(os.fspath(network)), how
        self.columns = {name: np.asarray(columns[name], float) for name in INJECTED}
        rows = np.array([columns[name] for name in Binary._fields]).T
        self.binaries = [Binary(*row) for row in rows.tolist()]
        self.names = [f"bns-{number:03d}" for number in range(len(rows))]
        work = [(batch,) for batch in in_batches(self.binaries, SNRS_PER_TASK)]
        self.snr = np.concatenate(compute_each("find-snr", network_snrs, work, self.network))
        self.detected = self.snr >= threshold
        if not self.detected.any():
            raise CcalError(
                f"{self.network.name} detects none of the {len(rows):,} binaries (the highest SNR "
                f"is {self.snr.max():.1f}); give more of them, or nearer ones"
            )
        self.failures: dict[int, str] = {}
        self._method = fingerprint(*self.network.definition(), how, __version__)
        band = self.network.minimum_frequency, self.network.maximum_frequency
        self.curves = _noise_curves(self.network)
        self.attributes = dict(origin) | how._asdict() | {"threshold": threshold}
        if (radius := self.attributes.pop("radius", None)) is not None:
            self.curves |= {"eos_mass": MASS_GRID, "injected_eos_radius": radius}
        self.attributes |= {"network": self.network.name, "frequency_band": band}
        self.attributes["simulation"] = fingerprint(self._method, self.attributes)

    def held_in(self, path: Location) -> int:
        """How many of these binaries a store holds, if it holds them first and no others."""
        if (held := stores.held_at(path, "events")) is None:
            return 0
        count = held.sizes.get("injection", 0)
        if held.attrs.get("simulation") != self.attributes["simulation"] or count > len(self.names):
            return 0
        stored = held[[f"injection_{name}" for name in INJECTED]].to_dataarray().values
        own = np.array([*self.columns.values()])[:, :count]
        return count if np.allclose(stored, own, 1e-6, 0, equal_nan=True) else 0

    def files(self, folder: Place, first: int) -> dict[int, Place]:
        """Where each detected binary's posterior goes. A name depends on all that made the file."""
        suffix = "json" if self.how.sampler == "dynesty" else "npz"
        digests = {
            int(i): fingerprint(self._method, self.binaries[i].digest)[:10]
            for i in first + np.flatnonzero(self.detected[first:])
        }
        return {i: folder / f"{self.names[i]}-{digest}.{suffix}" for i, digest in digests.items()}

    def dataset(self, folder: Place, held: xr.Dataset | None, scratch: Place | None) -> xr.Dataset:
        """The binaries after those `held`, and their posteriors, read as `ingest` reads any."""
        first = 0 if held is None else held.sizes["injection"]
        files = {i: path for i, path in self.files(folder, first).items() if i not in self.failures}
        status = ["detected" if seen else "undetected" for seen in self.detected]
        for i, problem in self.failures.items():
            status[i] = f"failed: {problem}"
        if not files and held is None:
            raise CcalError(f"no event's PE succeeded; the first {status[min(self.failures)]}")
        arrays = {"injection": self.names, "injection_snr": self.snr, "injection_status": status}
        arrays |= {f"injection_{name}": values for name, values in self.columns.items()}
        listed = labelled("events", arrays | self.curves, **self.attributes).isel(
            injection=slice(first, None)
        )
        if not files:
            return listed
        jobs = [
            Job(self.names[i], str(path), str(path), self._priors(i)) for i, path in files.items()
        ]
        batches, _ = read_jobs(jobs, {}, scratch, skip_bad=False)
        for i, facts in zip(files, (facts for b in batches for facts in b.facts), strict=True):
            facts |= {
                "snr": self.snr[i],
                "injected_mass": self.binaries[i][:2],
                "injected_lambda_tilde": self.binaries[i].lambda_tilde,
                "injected_radius": [self.columns[f"radius_{star}"][i] for star in (1, 2)],
                "known_as": "",
            }
        start = 0 if held is None else held.sizes["sample"]
        return listed.assign(events_dataset(batches, start))

    def _priors(self, index: int) -> Settings:
        reach = bounds_for(self.binaries[index]).delta_lambda_tilde[1]
        bounds = {"lambda_1_max": np.inf, "lambda_2_max": np.inf, "delta_lambda_max": reach}
        return Settings("tilde-positive", "components", **bounds)  # type: ignore[arg-type]


def _estimate_all(plans: Sequence[tuple[Simulation, Place, int]]) -> None:
    """One Dask task for each detected binary that has no posterior yet."""
    pending = [
        (plan, i, path)
        for plan, folder, first in plans
        for i, path in plan.files(folder, first).items()
        if not path.exists()
    ]
    work = [(plan.binaries[i], plan.how, path) for plan, i, path in pending]
    networks = [plan.network for plan, _, _ in pending]
    problems = compute_each("sample-posterior", estimate, work, networks)
    for (plan, i, _), problem in zip(pending, problems, strict=True):
        if problem:
            plan.failures[i] = problem


def simulate_into(
    simulations: Sequence[tuple[Simulation, Location]], keep_in: Location | None, overwrite: bool
) -> list[xr.Dataset]:
    """Bring each store up to date, with all the PE in one graph."""
    with ExitStack() as stack:
        scratches = [stack.enter_context(stores.writing(to)) for _, to in simulations]
        plans = []
        for plan, to in simulations:
            if not (first := plan.held_in(to)):
                stores.check_destination(to, "events", overwrite)
            root = place(to)
            name = f"{root.stem}-bilby" if plan.how.sampler == "dynesty" else f".{root.name}.resume"
            plans.append((plan, place(keep_in or root.with_name(name)), first))
        _estimate_all(plans)
        for (plan, folder, first), (_, to), scratch in zip(
            plans, simulations, scratches, strict=True
        ):
            if not first:
                stores.create(plan.dataset(folder, None, scratch), to, scratch)
            elif first < len(plan.names):
                added = plan.dataset(folder, held := stores.open_store(to), scratch)
                if clash := set(plan.names[first:]) & set(held.event.values):
                    raise CcalError(f"{to} already has an event {clash.pop()}; use another store")
                stores.append(added, to)
            if not keep_in and plan.how.sampler == "fast":
                remove(folder)
    return [
        stores.open_store(to).assign_attrs(added=len(plan.names) - first)
        for (plan, _, first), (_, to) in zip(plans, simulations, strict=True)
    ]


def detection_probability(
    network: Source, *, threshold: float = 10.0, max_distance: float = 475.0
) -> xr.DataArray:
    """The chance of detection against the source-frame masses, for `combine(renormalise=...)`.

    Sources are uniform in the source frame out to `max_distance`, in Mpc.
    """
    if not (0 < threshold < np.inf and 1 <= max_distance <= 50_000):
        raise CcalError("the threshold must be positive, and the distance from 1 to 50,000 Mpc")
    chances = detection_chances(load_network(os.fspath(network)), threshold, max_distance)
    return xr.DataArray(chances, {"mass_1": MASSES, "mass_2": MASSES}, name="detection_probability")
