"""A list of binaries in a network: their SNRs, their PE's files, and their store."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np
import xarray as xr

from ccal import stores
from ccal.datasets.fingerprints import fingerprint
from ccal.datasets.labelling import labelled
from ccal.datasets.variables import INJECTED
from ccal.errors import CcalError
from ccal.files.places import Location, Place, place, remove
from ccal.graph.ingest import events_dataset, read_jobs
from ccal.graph.schedulers import on_processes
from ccal.graph.tasks import compute_each, in_batches
from ccal.kernels.curves import MASS_GRID
from ccal.readers.posteriors.jobs import Job
from ccal.readers.posteriors.settings import Settings
from ccal.simulation.binaries import Binary, bounds_for
from ccal.simulation.detectors import Network
from ccal.simulation.network_file import load_network
from ccal.simulation.tasks import Estimation, estimate, network_snrs
from ccal.version import __version__

LOWEST_THRESHOLD = 8.0  # below it, no signal at all explains the data about as well
SNRS_PER_TASK = 1000
FEW_EVENTS = 3  # are sampled before other processes would have started
PLOTTED_FREQUENCIES = np.geomspace(3, 4096, 800)


def _noise_curves(network: Network) -> dict[str, Any]:
    power = np.array([detector.power(PLOTTED_FREQUENCIES) for detector in network.detectors])
    return {
        "frequency": PLOTTED_FREQUENCIES,
        "noise_curve": [detector.curve_name for detector in network.detectors],
        "noise_amplitude": np.sqrt(np.where(np.isfinite(power), power, np.nan)),
    }


def _snrs(network: Network, binaries: list[Binary]) -> np.ndarray:
    if len(binaries) <= SNRS_PER_TASK:  # sooner than a worker would have loaded the waveform
        return np.array(network_snrs(network, binaries))
    work = [(batch,) for batch in in_batches(binaries, SNRS_PER_TASK)]
    return np.concatenate(compute_each("find-snr", network_snrs, work, network))


class Simulation:
    """One list of binaries in one network. Making it finds their SNRs, and runs no PE."""

    def __init__(
        self,
        network: str | os.PathLike[str],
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
        self.snr = _snrs(self.network, self.binaries)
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


def estimate_all(plans: Sequence[tuple[Simulation, Place, int]]) -> None:
    """One Dask task for each detected binary that has no posterior yet."""
    pending = [
        (plan, i, path)
        for plan, folder, first in plans
        for i, path in plan.files(folder, first).items()
        if not path.exists()
    ]
    work = [(plan.binaries[i], plan.how, path) for plan, i, path in pending]
    networks = [plan.network for plan, _, _ in pending]
    are_slow = any(plan.how.sampler == "dynesty" for plan, _, _ in pending)
    is_worthwhile = len(work) > (1 if are_slow else FEW_EVENTS)
    with on_processes(is_worthwhile, [path for _, _, path in pending]):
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
        estimate_all(plans)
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
