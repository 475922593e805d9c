"""From checked results and pulsars to every variable of a joint posterior."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.base import compute, persist
from dask.delayed import delayed

from ccal.datasets.labelling import labelled
from ccal.datasets.merging import facts_of
from ccal.datasets.variables import (
    CURVES,
    EOS_IN_RESULTS,
    FEW_EOS,
    JOINT,
    QUANTILES,
    SATURATION,
    STARS,
)
from ccal.errors import CcalError
from ccal.graph import joint_sums, joint_tasks
from ccal.graph.tasks import compute_each
from ccal.kernels.curves import MASS_GRID, Curves, lay_out_curves
from ccal.kernels.weights import thin
from ccal.models import refinement
from ccal.models.eos import FAMILIES, pressures, solve_viable
from ccal.models.pulsars import Star
from ccal.models.selection import Selection, log_flat_range

DENSITIES = SATURATION * np.arange(5, 81) / 10
EOS_PER_TASK, EOS_FOR_STARS, EOS_FOR_BANDS = 4096, 3000, 50_000
HELD_BYTES = 2**29
_SET = ("eos", "eos_prior", "minimum_mass", "maximum_mass", "eos_family", "eos_coefficients")


def combined(
    parts: list[xr.Dataset],
    stars: list[Star],
    selection: Selection | None,
    settings: dict[str, Any],
) -> xr.Dataset:
    parts, refine = _at_hand(parts), settings["refined"]
    seen = joint_tasks.Observations(_joined(parts, "event_model"), stars, selection)
    rng, first = np.random.default_rng(settings["seed"]), parts[0]
    eos = first[[name for name in (*_SET, *(f"eos_{c}" for c in CURVES)) if name in first]]
    if refine:
        eos, settings["solved"] = _refined(str(parts[0].attrs["eos_drawn_from"]), seen, rng)
        shape, curves = (eos.sizes["eos"], 2), laid_out(eos)
        both = joint_tasks.over_models(
            "evidence", joint_tasks.merger_evidences, seen.models, shape, curves
        )
        matrices = both[..., 0], both[..., 1]
    else:
        matrices = _joined(parts, "log_evidence"), _joined(parts, "log_evidence_error")
    arrays = _all_rows(eos, seen, *matrices) | _labels(parts, stars)
    radius, mergers = eos.eos_radius.sel(eos_mass=1.4).values, seen.models.shape[1]
    matrices = arrays["log_evidence"], arrays["log_evidence_error"]
    found = joint_sums.joint_posterior(*matrices, eos.eos_prior.values, radius, mergers)
    resolved = found.effective_eos_count >= FEW_EOS
    families = set(eos.eos_family.values.tolist())
    family = families.pop() if len(families) == 1 else "several"
    arrays |= found._asdict() | _bands(eos, found.eos_probability, resolved, rng)
    arrays |= _stars_and_matter(eos, family, seen, found.eos_probability, resolved, rng)
    arrays |= {
        name: eos[name].data for name in JOINT if name in eos.variables and name[:3] == "eos"
    }
    arrays |= {
        "eos_maximum_mass": eos.maximum_mass.data,
        "event_count": joint_sums.checkpoints(mergers),
        "status": np.where(resolved, "ok", "unresolved"),
    }
    if refine and (reached := found.effective_eos_count.min()) < refinement.TARGET:
        settings["notes"].append(
            f"refining stopped at {reached:.0f} of {refinement.TARGET} effective EoS"
        )
    return labelled("joint", arrays, **settings, family=family)


def _at_hand(parts: list[xr.Dataset]) -> list[xr.Dataset]:
    """Computed once, unless they are large, since several passes follow."""
    parts = [part.drop_dims(["draw", "percentile", "quantile"], errors="ignore") for part in parts]
    return list(persist(*parts)) if sum(part.nbytes for part in parts) < HELD_BYTES else parts


def _joined(parts: list[xr.Dataset], name: str) -> da.Array:
    return da.concatenate([part[name].chunk().data for part in parts], axis=1)  # type: ignore[no-any-return]


def _refined(
    family: str, seen: joint_tasks.Observations, rng: np.random.Generator
) -> tuple[xr.Dataset, int]:
    """A new set, weighted so that it stands for the family's prior, and how many were solved."""
    found = refinement.refine(family, partial(joint_tasks.weigh_points, family, seen), rng)
    work = [
        (family, points) for points in np.array_split(found.points, joint_tasks.BATCHES_PER_STAGE)
    ]
    _, coefficients, gridded, limits = zip(
        *compute_each("solve-stars", solve_viable, work), strict=True
    )
    curves, count = np.concatenate(gridded, axis=1), len(found.points)
    kept = CURVES if np.isfinite(curves[2:]).any() else CURVES[:2]
    arrays: dict[str, Any] = {EOS_IN_RESULTS[name]: curves[row] for row, name in enumerate(kept)}
    arrays |= dict(zip(("minimum_mass", "maximum_mass"), np.hstack(limits), strict=True))
    arrays |= {"eos": [f"refined-{i}" for i in range(count)], "eos_family": [family] * count}
    arrays |= {
        "eos_coefficients": np.vstack(coefficients),
        "eos_prior": found.prior,
        "eos_mass": MASS_GRID,
    }
    return labelled("results", arrays), found.solved


def laid_out(eos: xr.Dataset) -> Curves:
    eos = eos.compute()
    curves = [eos[f"eos_{name}"].values for name in CURVES if f"eos_{name}" in eos]
    return lay_out_curves(curves, eos.minimum_mass.values, eos.maximum_mass.values)


def _star_rows(stars: list[Star], minimum: Any, maximum: Any, *curves: Any) -> Any:
    arranged = lay_out_curves(curves, minimum, maximum)
    if (
        any(star.messenger == "nicer" for star in stars)
        and not arranged.radius[0].any(axis=0).all()
    ):
        raise CcalError(
            "NICER's samples need radii, which some EoS in the set lack; leave those out"
        )
    return joint_tasks.star_evidences(stars, arranged)


def _all_rows(
    eos: xr.Dataset, seen: joint_tasks.Observations, log_evidence: Any, error: Any
) -> dict[str, Any]:
    """The mergers' rows with the pulsars' below them, renormalised if that was asked for."""
    arrays, stars = {}, np.zeros((0, eos.sizes["eos"], 2), np.float32)
    if seen.stars:
        names = ["minimum_mass", "maximum_mass", *(f"eos_{c}" for c in CURVES if f"eos_{c}" in eos)]
        inputs = [eos[name].chunk(eos=EOS_PER_TASK).data.to_delayed().ravel() for name in names]
        shared = delayed(seen.stars, traverse=False)
        rows = [
            delayed(_star_rows, name="pulsar-evidence")(shared, *own)
            for own in zip(*inputs, strict=True)
        ]
        stars = np.concatenate(compute(*rows), axis=1)
    if seen.selection:
        arrays["selection"] = seen.selection.share(maximum_mass := eos.maximum_mass.values)
        log_evidence = log_evidence - np.log(arrays["selection"][:, None], dtype=np.float32)
        stars[..., 0] -= log_flat_range(maximum_mass)
    for i, (name, matrix) in enumerate(
        {"log_evidence": log_evidence, "log_evidence_error": error}.items()
    ):
        below = np.broadcast_to(stars[..., i], (matrix.shape[0], *stars.shape[:2]))
        chunks = (-1, -1, matrix.chunks[2])
        arrays[name] = (
            da.concatenate([matrix, da.from_array(below, chunks)], axis=1) if seen.stars else matrix
        )
    return arrays


def _labels(parts: list[xr.Dataset], stars: list[Star]) -> dict[str, Any]:
    names = facts_of(parts, "event").tolist()
    arrays = {
        "mass_prior": parts[0].mass_prior.values,
        "event": names + [star.name for star in stars],
        "messenger": ["gw"] * len(names) + [star.messenger for star in stars],
        "injected_radius": np.vstack(
            [facts_of(parts, "injected_radius"), np.full((len(stars), 2), np.nan)]
        ),
        "star": STARS,
        "quantile": QUANTILES,
        "mass": MASS_GRID,
    }
    truths = [part.injected_eos_radius.values for part in parts if "injected_eos_radius" in part]
    if len(truths) == len(parts) and all(
        np.array_equal(t, truths[0], equal_nan=True) for t in truths
    ):
        arrays["injected_eos_radius"] = truths[0]
    return arrays


def _representatives(
    eos: xr.Dataset, probability: Any, most: int, rng: np.random.Generator
) -> tuple[xr.Dataset, Any]:
    """At most about `most` EoS, in memory, with weights that stand for all the probability."""
    need = probability.max(axis=0)
    kept, boost = np.flatnonzero(need > joint_sums.NEGLIGIBLE), 1.0
    if kept.size > most:
        chosen, log_weight = thin(np.log(need[kept]), most, rng)
        kept, log_weight = kept[np.sort(chosen)], log_weight[chosen.argsort()]
        boost = np.exp(log_weight) / need[kept]
    weight = probability[:, kept] * boost
    return eos.isel(eos=kept).compute(), weight / weight.sum(axis=1, keepdims=True)


def _bands(
    eos: xr.Dataset, probability: Any, resolved: Any, rng: np.random.Generator
) -> dict[str, Any]:
    few, weights = _representatives(eos, probability, EOS_FOR_BANDS, rng)
    arrays = {}
    for name in CURVES[:2]:
        twin = few[f"eos_twin_{name}"].values if f"eos_twin_{name}" in few else None
        bands = [joint_sums.band(few[f"eos_{name}"].values, twin, weight) for weight in weights]
        arrays[name] = np.where(resolved[:, None, None], bands, np.nan)
    return arrays | {
        "maximum_mass": [joint_sums.quantiles(eos.maximum_mass.values, own) for own in probability],
        "supported": weights @ np.isfinite(few.eos_tidal_deformability.values),
    }


def _stars_and_matter(
    eos: xr.Dataset,
    family: str,
    seen: joint_tasks.Observations,
    probability: Any,
    resolved: Any,
    rng: np.random.Generator,
) -> dict[str, Any]:
    few, weights = _representatives(eos, probability, EOS_FOR_STARS, rng)
    curves, shape = laid_out(few), (2, QUANTILES.size)
    radii = np.full((len(weights), seen.models.shape[1] + len(seen.stars), *shape), np.nan)
    if resolved.any() and curves.radius[0].any(axis=0).all():
        mergers = joint_tasks.over_models(
            "joint-radii", joint_tasks.merger_radii, seen.models, shape, curves, weights
        )
        radii[:, : mergers.shape[1]] = mergers.compute()
        for row, star in enumerate(seen.stars, mergers.shape[1]):
            radii[:, row, 0] = joint_tasks.star_radii(star, curves, weights)
    radii[~resolved] = np.nan
    if family not in FAMILIES:
        return {"star_radius": radii}
    pressure = pressures(family, few.eos_coefficients.values, DENSITIES)
    return {
        "star_radius": radii,
        "density": DENSITIES,
        "pressure": [joint_sums.band(pressure, None, weight) for weight in weights],
        "coefficients": [
            joint_sums.band(eos.eos_coefficients.values, None, own) for own in probability
        ],
    }
