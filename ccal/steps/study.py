"""`ccal study`: a YAML file's simulations or posteriors, analyses and figures, into one folder."""

import os
import re
from collections.abc import Sequence

import xarray as xr

from ccal import stores
from ccal.datasets.fingerprints import events_fingerprint
from ccal.errors import CcalError, about, listing
from ccal.files.documents import read_document
from ccal.files.paths import beside, expand, is_url, shown
from ccal.files.places import Location, Place, is_vacant, place, remove, write_whole
from ccal.graph.ingest import events_dataset, read_jobs
from ccal.readers.posteriors.jobs import plan_jobs
from ccal.readers.posteriors.manifest import listed_in
from ccal.readers.posteriors.settings import Settings
from ccal.readers.study_file import Simulate, StudyFile
from ccal.simulation.catalogue import Simulation, simulate_into
from ccal.steps.eos import Source, lazy_eos
from ccal.steps.report import report
from ccal.steps.run import check_settings
from ccal.steps.simulate import binaries, estimation, injected_stars
from ccal.steps.study_runs import StudyRuns

OBSERVED = ("observed", "unknown")  # the network and the injected EoS of real events


def study(
    pipeline: Source,
    to: Location,
    *,
    eos: Source | Sequence[Source] | None = None,
    data: Location | None = None,
    overwrite: bool = False,
) -> xr.Dataset:
    """Run a study into the folder `to`, redoing only what changed, and return its results.

    `eos` replaces the file's EoS set. `data` is the folder that its posteriors' paths start from.
    The attribute `computed` counts the runs that were not already there.
    """
    location, folder = os.fspath(pipeline), place(to)
    with about(shown(location)):
        plan = read_document(location, StudyFile)
        priors = [_located(location, name) for name in plan.mass_priors]
        analyses = {
            name: {"method": one.method, "eos_prior": _located(location, one.eos_prior)}
            for name, one in plan.analyses.items()
        }
    sources = eos or [_located(location, source) for source in plan.eos]
    with about("" if eos else f"{shown(location)}: eos (which --eos overrides)"):
        eos_set = lazy_eos(sources, plan.seed)
    for name, settings in analyses.items():  # before hours of simulation, not after
        with about(f"{shown(location)}: analyses: {name}"):
            check_settings(eos_set, priors, **settings)
    _claim(folder, plan.name, overwrite)
    with stores.writing(folder / "study.zarr") as scratch:
        if not stores.is_current(folder / "eos.zarr", eos_set.attrs):
            stores.save(eos_set, folder / "eos.zarr", overwrite=True)
        if plan.simulate:
            with about(f"{shown(location)}: simulate"):
                simulations = _simulations(plan.simulate, plan.seed, location, folder)
            made = simulate_into(list(simulations.values()), None, overwrite=True)
            events = dict(zip(simulations, made, strict=True))
        else:
            start = f"{data}/" if data else location
            with about(f"{shown(location)}: posteriors"):
                events = {OBSERVED: _observed(plan, start, folder / "events.zarr")}
        held = stores.held_at(folder / "study.zarr", "study")
        runs = StudyRuns(
            plan, events, stores.open_store(folder / "eos.zarr"), priors, analyses, held
        )
        if changed := not stores.is_current(folder / "study.zarr", runs.attributes):
            stores.check_destination(folder / "study.zarr", "study", overwrite=True)
            remove(folder / "report.html")  # so that none is ever out of date
            stores.create(runs.stacked(), folder / "study.zarr", scratch)
        results = stores.open_store(folder / "study.zarr")
        if changed or not ((folder / "report.html").exists() and (folder / "figures").exists()):
            for old in (folder / "figures").glob("*.p[dn][fg]"):
                if old.name.startswith(("figure-", "network-widths.")):
                    remove(old)
            report(results, folder / "report.html", figures=folder / "figures")
    return results.assign_attrs(computed=runs.new_count)


def _located(location: str, name: str) -> str:
    """A file beside the study's, if there is one; otherwise a built-in name."""
    try:
        found = expand(path := beside(location, name))
    except CcalError:
        return name
    return path if is_url(name) or place(found[0]).exists() else name


def _claim(folder: Place, name: str, overwrite: bool) -> None:
    """A study replaces its own stores as its file changes, and nobody else's."""
    marker = folder / ".ccal-study"
    owner = marker.read_text("utf-8") if marker.is_file() else None
    if owner is None and not is_vacant(folder):
        raise CcalError(f"{folder}: exists and is not a study's folder; choose another")
    if owner not in (None, name) and not overwrite:
        raise CcalError(f"{folder}: holds the study {owner}; choose another folder or --overwrite")
    write_whole(marker, name.encode())


def _simulations(
    given: Simulate, seed: int, location: str, folder: Place
) -> dict[tuple[str, str], tuple[Simulation, Place]]:
    how = estimation(given.sampler, given.noise, seed, given.dynesty)
    injections = given.injections and beside(location, given.injections)
    simulations: dict[tuple[str, str], tuple[Simulation, Place]] = {}
    for source in given.eos:
        with about("eos"):
            stars = injected_stars(_located(location, source))
        listed = binaries(stars, given.events, injections, given.frame, seed)
        for network in given.networks:
            simulation = Simulation(_located(location, network), *listed, how, given.threshold)
            key = simulation.network.name, stars.name
            name = re.sub(r"[^\w+-]", "_", "-".join(key).replace("#", "sharp"))
            path = folder / "events" / f"{name[:100]}.zarr"
            if str(path).lower() in (str(other).lower() for _, other in simulations.values()):
                raise CcalError(
                    f"{listing(key)} comes twice; give each network and EoS its own name"
                )
            simulations[key] = simulation, path
    return simulations


def _observed(plan: StudyFile, location: str, path: Place) -> xr.Dataset:
    jobs = plan_jobs([], None, None, Settings(), listed_in(plan.posteriors or [], location))
    with stores.writing(path) as scratch:
        events = events_dataset(read_jobs(jobs, {}, scratch, skip_bad=False)[0], 0)
        events.attrs["fingerprint"] = events_fingerprint(events)
        if not stores.is_current(path, events.attrs):
            stores.check_destination(path, "events", overwrite=True)
            stores.create(events, path, scratch)
    return stores.open_store(path)
