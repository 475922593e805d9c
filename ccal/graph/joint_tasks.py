"""The tasks of a joint analysis that use the events' stored models."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed

from ccal.datasets.variables import QUANTILES
from ccal.kernels.curves import Curves, lay_out_curves
from ccal.kernels.events.cells import MAX_CELLS
from ccal.kernels.events.posterior import RADIUS_BINS, accumulate_posterior, radius_quantiles
from ccal.kernels.types import Floats
from ccal.models.eos import solve_viable
from ccal.models.packing import unpack
from ccal.models.pulsars import Star
from ccal.models.selection import Selection, log_flat_range

EVENTS_PER_TASK, BATCHES_PER_STAGE = 128, 4
_MODEL_CHUNKS = (-1, EVENTS_PER_TASK, -1)


class Observations(NamedTuple):
    models: da.Array  # packed, as (mass prior, merger, value)
    stars: Sequence[Star]
    selection: Selection | None


def merger_evidences(models: Floats, curves: Curves) -> Floats:
    """Shape (mass prior, merger, eos, ln Z | error)."""
    return np.array([[unpack(row).evidence(curves).T for row in prior] for prior in models])


def star_evidences(stars: Sequence[Star], curves: Curves) -> Floats:
    """Shape (star, eos, ln Z | error)."""
    rows = [star.evidence(curves).T for star in stars]
    return np.reshape(rows, (len(stars), curves.first_column.size - 1, 2)).astype(np.float32)


def over_models(
    name: str, function: Any, models: da.Array, shape: tuple[int, ...], *shared: Any
) -> da.Array:
    """Map a function of blocks of packed models, which gives `shape` for each model."""
    blocks = models.rechunk(_MODEL_CHUNKS)
    arguments = [delayed(value, traverse=False) for value in shared]
    parts = [
        da.from_delayed(
            delayed(function, name=name)(block, *arguments),
            (models.shape[0], size, *shape),
            np.float32,
        )
        for block, size in zip(blocks.to_delayed().ravel(), blocks.chunks[1], strict=True)
    ]
    return da.concatenate(parts, axis=1)  # type: ignore[no-any-return]


def _solve(family: str, points: Floats, stars: Sequence[Star]) -> tuple[Any, ...]:
    viable, _, gridded, limits = solve_viable(family, points)
    if not viable.size:
        return viable, None, limits[1], np.zeros(0)
    curves = lay_out_curves(gridded, *limits)
    return viable, curves, limits[1], star_evidences(stars, curves)[..., 0].sum(axis=0, dtype=float)


def _sum_evidences(models: Floats, solved: tuple[Any, ...]) -> Floats:
    if solved[1] is None:
        return np.zeros((len(models), 0))
    return np.asarray(merger_evidences(models, solved[1])[..., 0].sum(axis=1, dtype=float))


def _gathered(solved: tuple[Any, ...], sums: list[Floats]) -> tuple[Any, ...]:
    viable, _, maximum_mass, from_stars = solved
    return viable, maximum_mass, sum(sums) + from_stars


def weigh_points(family: str, seen: Observations, points: Floats) -> tuple[np.ndarray, Floats]:
    """Solve points of the unit cube. Returns the viable ones' indices and joint ln L."""
    blocks = seen.models.rechunk(_MODEL_CHUNKS).to_delayed().ravel()
    batches, stars = (
        np.array_split(np.arange(len(points)), BATCHES_PER_STAGE),
        delayed(seen.stars, traverse=False),
    )
    tasks = []
    for batch in batches:
        solved = delayed(_solve, name="solve-stars")(family, points[batch], stars)
        sums = [delayed(_sum_evidences, name="evidence")(block, solved) for block in blocks]
        tasks.append(delayed(_gathered, name="sum-evidences")(solved, sums))
    indices, maxima, logs = zip(*compute(*tasks), strict=True)
    log_likelihood, maximum_mass = np.hstack(logs), np.hstack(maxima)
    if seen.selection:
        log_likelihood -= seen.models.shape[1] * np.log(seen.selection.share(maximum_mass))
        log_likelihood -= len(seen.stars) * log_flat_range(maximum_mass)
    return np.hstack(
        [batch[own] for batch, own in zip(batches, indices, strict=True)]
    ), log_likelihood


def merger_radii(models: Floats, curves: Curves, probability: Floats) -> Floats:
    """Each star's radius quantiles, given EoS probabilities shaped (mass prior, eos)."""
    radii = np.full((*models.shape[:2], 2, QUANTILES.size), np.nan, np.float32)
    for prior, event in np.ndindex(models.shape[:2]):
        model, sums = unpack(models[prior, event]), np.zeros((2, RADIUS_BINS + 1 + MAX_CELLS))
        terms = model.terms(model.stars, curves)
        accumulate_posterior(model.cells, model.stars, terms, curves, probability[prior], 0.0, sums)
        for star in range(model.stars[0], 2):
            radii[prior, event, star] = radius_quantiles(sums[star], QUANTILES)
    return radii


def star_radii(star: Star, curves: Curves, probability: Floats) -> Floats:
    """The same for a pulsar, as shape (mass prior, quantile)."""
    terms, owner = (
        star.terms(curves),
        np.repeat(np.arange(probability.shape[1]), np.diff(curves.first_column)),
    )
    totals = np.bincount(owner, terms.sum(axis=0, dtype=float))
    kept = terms > 1e-4 * terms.max(axis=0)
    rows = []
    for own in probability:
        weight = (terms * (own / np.maximum(totals, 1e-300))[owner])[kept]
        counts, edges = np.histogram(curves.radius[0][kept], 2000, weights=weight)
        rows.append(np.interp(QUANTILES * counts.sum(), np.append(0, counts.cumsum()), edges))
    return np.array(rows)
