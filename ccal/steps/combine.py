"""`ccal combine`: many events and pulsars into one posterior on the EoS."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import xarray as xr

from ccal import stores
from ccal.datasets.fingerprints import fingerprint
from ccal.datasets.identity import refuse_conditioned, refuse_repeats
from ccal.datasets.labelling import labelled
from ccal.datasets.merging import aligned, facts_of
from ccal.datasets.statuses import is_measured, refuse_unmeasured
from ccal.errors import CcalError, about, listing
from ccal.files.paths import expand
from ccal.files.places import Location
from ccal.graph.joint import combined
from ccal.models.mass_priors import BUILT_IN, MassPrior
from ccal.models.pulsars import Star
from ccal.models.selection import Selection
from ccal.readers.pulsars import (
    pulsar_from_mass,
    pulsar_from_samples,
    read_mass_radius,
    without_repeated_masses,
)
from ccal.steps.arguments import as_list, check_seed
from ccal.steps.priors import MassPriors, mass_priors


def combine(
    results: xr.Dataset | Sequence[xr.Dataset],
    *,
    nicer: Any = (),
    pulsars: Sequence[Any] = (),
    only: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    mass_prior: MassPriors | None = None,
    renormalise: xr.DataArray | None = None,
    refine: bool = False,
    seed: int = 0,
    to: Location | None = None,
    overwrite: bool = False,
) -> xr.Dataset:
    """The posterior on the EoS from all the events together, under each mass prior.

    `nicer` is a file of mass-radius samples, a list of them, or a dict from names to tables.
    `pulsars` lists (mass, sigma) pairs. `only` and `exclude` are event names or patterns.
    `mass_prior` chooses among the results' priors. `renormalise` is the chance of detection, as
    `detection_probability` gives it. The evidence matrix stays lazy; all else is computed.
    With `to` it is written to that store, unless the store already holds it.
    """
    check_seed(seed)
    parts = aligned(as_list(results), _prior_names(mass_prior), as_list(only), as_list(exclude))
    stars, notes = without_repeated_masses(_stars(nicer, pulsars))
    _check_events(parts, stars, refine)
    if refine:
        _check_refinable(parts)
    selection = None if renormalise is None else _selection(parts, mass_prior, renormalise)
    settings = _settings(parts, stars, selection, refine, seed) | {"notes": notes}
    if to is None:
        return combined(parts, stars, selection, settings)
    with stores.writing(to) as scratch:
        if overwrite or not stores.is_current(to, labelled("joint", {}, **settings).attrs):
            stores.check_destination(to, "joint", overwrite)
            stores.create(combined(parts, stars, selection, settings), to, scratch)
    return stores.open_store(to)


def _prior_names(choice: MassPriors | None) -> list[str]:
    """A name needs no definition, unless the population is to be renormalised."""
    if choice is None or isinstance(choice, Mapping):
        return list(choice or ())
    return [
        one if isinstance(one, str) and not os.path.isfile(one) else mass_priors(one)[0].name
        for one in as_list(choice)
    ]


def _stars(nicer: Any, pulsars: Sequence[Any]) -> list[Star]:
    stars: list[Star] = []
    if isinstance(nicer, Mapping):
        for name, table in nicer.items():
            with about(name):
                stars.append(pulsar_from_samples(str(name), table))
    else:
        for given in as_list(nicer):
            stars += map(read_mass_radius, expand(os.fspath(given)))
    is_one = isinstance(pulsars, str) or (len(pulsars) == 2 and isinstance(pulsars[0], float | int))
    return [*stars, *map(pulsar_from_mass, [pulsars] if is_one else pulsars)]


def _check_events(parts: list[xr.Dataset], stars: list[Star], refine: bool) -> None:
    names, known_as, digests = (
        facts_of(parts, key).tolist() for key in ("event", "known_as", "event_fingerprint")
    )
    everyone = names + [star.name for star in stars], known_as + [""] * len(stars)
    refuse_repeats(*everyone, digests + [f"{s.messenger} {s.mass}" for s in stars])
    refuse_conditioned(*everyone, parts[0].attrs["conditioned_on"])
    for prior, status in zip(parts[0].mass_prior.values, facts_of(parts, "status"), strict=True):
        usable = is_measured(status) | (refine & (status == "no_eos_supports"))
        with about(f"under the mass prior {prior}"):
            refuse_unmeasured(names, status, usable)


def _selection(
    parts: list[xr.Dataset], given: MassPriors | None, detection: xr.DataArray
) -> Selection:
    if (has_black_hole := facts_of(parts, "black_hole")).any():
        names = listing(facts_of(parts, "event")[has_black_hole])
        raise CcalError(
            f"{names}: a black hole is not of the population to renormalise; --exclude it"
        )
    defined = {prior.name: prior for prior in mass_priors(given)} if given else {}
    priors: list[MassPrior] = []
    for name in parts[0].mass_prior.values:
        definition = parts[0].attrs["mass_priors"][name]
        prior = BUILT_IN.get(definition or name) or defined.get(name)
        if prior is None or prior.definition not in ("", definition):
            raise CcalError(
                f"renormalising needs the mass prior {name} itself; give its file with --mass-prior"
            )
        priors.append(prior)
    return Selection.of(priors, detection)


def _settings(
    parts: list[xr.Dataset], stars: list[Star], selection: Selection | None, refine: bool, seed: int
) -> dict[str, Any]:
    first = parts[0].attrs
    settings = {name: first[name] for name in ("eos_prior", "conditioned_on", "eos_fingerprint")}
    settings |= {
        "method": ", ".join(dict.fromkeys(part.attrs["method"] for part in parts)),
        "mass_priors": {name: first["mass_priors"][name] for name in parts[0].mass_prior.values},
        "renormalised": selection is not None,
        "refined": refine,
        "seed": seed,
    }
    inputs = [facts_of(parts, name) for name in ("event", "event_fingerprint")]
    inputs += [
        parts[0].eos.values,
        [(star.name, star.mass) for star in stars],
        *(selection or ()),
    ]
    return settings | {"fingerprint": fingerprint(settings, *inputs)}


def _check_refinable(parts: list[xr.Dataset]) -> None:
    first = parts[0]
    whole = first.attrs["eos_drawn_from"] and abs(float(first.eos_prior.sum()) - 1) < 1e-9
    if not (whole and first.attrs["eos_prior"] == "equal"):
        raise CcalError(
            "refining must know the prior that the set came from; run on `ccal eos spectral:N` or "
            "`polytrope:N` alone, with equal weights"
        )
    if any(part.attrs["method"] == "paper" for part in parts):
        raise CcalError("refining does not go with --method paper; run with the default method")
