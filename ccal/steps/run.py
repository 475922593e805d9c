"""`ccal run`: the evidence matrix and the radii, from events and an EoS set."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr

from ccal import stores
from ccal.datasets.fingerprints import events_fingerprint, fingerprint
from ccal.datasets.identity import events_named, refuse_conditioned
from ccal.datasets.labelling import labelled, require
from ccal.datasets.variables import EOS, EOS_IN_RESULTS, PERCENTILES, QUANTILES, SELECTION, STARS
from ccal.errors import CcalError, about, listing
from ccal.files.places import Location
from ccal.graph.run import AnalysisGraph, Plan, events_per_wave
from ccal.kernels.curves import MASS_GRID
from ccal.models.mass_priors import MassPrior, check_removable
from ccal.steps.arguments import check_seed
from ccal.steps.priors import FUNCTION, EosPrior, MassPriors, eos_probabilities, mass_priors
from ccal.version import __version__

METHODS = ("default", "paper", "components")
_CARRIED = (
    "event",
    "snr",
    "injected_mass",
    "injected_lambda_tilde",
    "injected_radius",
    "known_as",
    "black_hole",
    "injected_eos_radius",
)
MAX_DRAWS = 1_000_000_000


def run(
    events: xr.Dataset,
    eos: xr.Dataset,
    *,
    mass_prior: MassPriors = "pe",
    method: str = "default",
    eos_prior: EosPrior = "equal",
    draws: int = 0,
    seed: int = 0,
    chunks: Mapping[str, int] | None = None,
    to: Location | None = None,
    overwrite: bool = False,
) -> xr.Dataset:
    """Evidences, and the radius and mass posteriors, of each event under each mass prior.

    A mass prior is `pe`, `uniform`, `double-gaussian`, a bilby prior file, or a function of
    the source-frame arrays (m1, m2) that returns a density. Give one, a list, or a dict that
    names them. `eos_prior` is `equal`, `flat-radius`, a file of weights, or one weight per EoS.
    `chunks` sets how many of `event` and `eos` a task takes, and never changes the result.

    The result is lazy if either input is backed by Dask. With `to` it is written to that store
    instead, in waves that resume if interrupted, and only for events that the store lacks.
    """
    planned = Run(events, eos, mass_prior, method, eos_prior, draws, seed, chunks)
    if to is not None:
        RunIntoStore(planned, to, overwrite).write()
        return stores.open_store(to)
    results = planned.results()
    return results if _is_lazy(events, eos) else results.compute()


def evidence(
    events: xr.Dataset, eos: xr.Dataset, *, mass_prior: MassPriors = "pe", method: str = "default"
) -> xr.Dataset:
    """Only the evidence matrix of `run`, with its errors and the effective sample sizes."""
    results = Run(events, eos, mass_prior, method).results()
    matrix = results[["log_evidence", "log_evidence_error", "effective_sample_size"]]
    return matrix if _is_lazy(events, eos) else matrix.compute()


def _is_lazy(*datasets: xr.Dataset) -> bool:
    return any(variable.chunks for dataset in datasets for variable in dataset.variables.values())


def check_settings(
    eos: xr.Dataset, mass_prior: MassPriors, method: str, eos_prior: EosPrior
) -> tuple[tuple[MassPrior, ...], Any, str]:
    """All that needs no event: the mass priors, and the EoS prior with its description."""
    if method not in METHODS:
        raise CcalError(f"the method must be one of {listing(METHODS)}, not {method!r}")
    return mass_priors(mass_prior), *eos_probabilities(eos_prior, eos)


def _check_inputs(events: xr.Dataset, eos: xr.Dataset, plan: Plan) -> None:
    check_seed(plan.seed)
    if not 0 <= plan.draws <= MAX_DRAWS:
        raise CcalError(f"draws must lie between 0 and {MAX_DRAWS:,}")
    if plan.chunks.keys() - {"event", "eos"} or min(plan.chunks.values(), default=1) < 1:
        raise CcalError("chunks takes a positive size for `event`, `eos` or both")
    if not np.array_equal(eos.mass, MASS_GRID):
        raise CcalError("the EoS set was sliced along `mass`; select along `eos` only")
    names = events.event.values
    if any(prior.density for prior in plan.priors):
        for pe_prior in np.unique(events.pe_mass_prior.values):
            with about(listing(names[events.pe_mass_prior.values == pe_prior])):
                check_removable(pe_prior)
    refuse_conditioned(
        names.tolist(), events.known_as.values.tolist(), events_named(eos.conditioned_on.values)
    )


class Run:
    """Checked inputs and settings, from which any stretch of the events' results can be built."""

    def __init__(
        self,
        events: xr.Dataset,
        eos: xr.Dataset,
        mass_prior: MassPriors,
        method: str,
        eos_prior: EosPrior = "equal",
        draws: int = 0,
        seed: int = 0,
        chunks: Mapping[str, int] | None = None,
    ) -> None:
        self.events, self.eos = events, eos = require(events, "events"), require(eos, "eos")
        priors, self._probabilities, eos_prior_name = check_settings(
            eos, mass_prior, method, eos_prior
        )
        self.plan = Plan(priors, method, int(draws), int(seed), chunks or {})
        _check_inputs(events, eos, self.plan)
        is_whole_draw = eos.attrs.get("drawn") == eos.sizes["eos"]
        settings = {
            "method": method,
            "mass_priors": {prior.name: prior.definition for prior in priors},
            "eos_prior": eos_prior_name,
            "draws": self.plan.draws,
            "seed": self.plan.seed,
            "conditioned_on": events_named(eos.conditioned_on.values),
            "eos_drawn_from": eos.attrs["drawn_from"] if is_whole_draw else "",
            "eos_fingerprint": fingerprint(eos.attrs.get("fingerprint"), eos.eos.values),
        }
        settings["settings_fingerprint"] = fingerprint(settings, __version__)
        settings["events_fingerprint"] = events_fingerprint(events)
        settings |= {name: events.attrs[name] for name in SELECTION if name in events.attrs}
        self.attributes = labelled(
            "results", {}, **settings, fingerprint=fingerprint(settings)
        ).attrs

    def results(self, chosen: slice = slice(None)) -> xr.Dataset:
        events, eos, plan = self.events.isel(event=chosen), self.eos, self.plan
        arrays = (
            {"mass_prior": [prior.name for prior in plan.priors], "star": STARS}
            | {"quantile": QUANTILES, "percentile": PERCENTILES}
            | {name: events[name].data for name in _CARRIED if name in events.variables}
            | AnalysisGraph(events, eos, self._probabilities, plan).arrays
            | {"event_fingerprint": events.fingerprint.data, "eos_prior": self._probabilities}
            | {EOS_IN_RESULTS.get(n, n): eos[n].data for n in EOS if n in eos.variables}
        )
        return labelled("results", arrays, **self.attributes)


class RunIntoStore:
    """A run and its store. `held` counts the first events, whose results the store already has."""

    def __init__(self, run: Run, to: Location, overwrite: bool) -> None:
        self._run, self._to, self._overwrite = run, to, overwrite
        if FUNCTION in self._run.attributes["mass_priors"].values():  # two cannot be compared
            self._run.attributes |= dict.fromkeys(
                ("fingerprint", "settings_fingerprint"), uuid4().hex
            )
        self.held = self._held()

    def _held(self) -> int:
        run = self._run
        if not self._overwrite and (stored := stores.held_at(self._to, "results")) is not None:
            first = run.events.isel(event=slice(stored.sizes["event"]))
            expected = {
                "settings_fingerprint": run.attributes["settings_fingerprint"],
                "events_fingerprint": events_fingerprint(first),
                "eos": run.eos.sizes["eos"],  # a slice of results keeps their attributes
                "mass_prior": len(run.plan.priors),
            }
            if all((stored.attrs | dict(stored.sizes)).get(k) == v for k, v in expected.items()):
                return stored.sizes["event"]
        stores.check_destination(self._to, "results", self._overwrite)
        return 0

    def write(self) -> int:
        """Returns how many events it computed."""
        run, total = self._run, self._run.events.sizes["event"]
        size = events_per_wave(run.events, run.eos.sizes["eos"], run.plan)

        def wave(start: int) -> xr.Dataset:
            return run.results(slice(start, (start // size + 1) * size))

        with stores.writing(self._to) as scratch:
            if (held := self._held()) == total:  # again, now that no other writer can change it
                return 0
            return stores.write_in_waves(self._to, scratch, wave, held, total, run.attributes)
