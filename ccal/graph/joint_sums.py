"""From a matrix of evidences to the joint posterior. The matrix may be far larger than memory."""

from itertools import pairwise
from typing import NamedTuple

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed

from ccal.datasets.variables import FEW_EOS, QUANTILES
from ccal.errors import CcalError
from ccal.kernels.types import Floats
from ccal.kernels.weights import effective_count, normalised

MOST_CHECKPOINTS = 40
NEGLIGIBLE = 1e-9  # of the probability
VETO = -1e7  # stands in for ln 0, so that it can be taken out of a sum again


def quantiles(values: Floats, weight: Floats) -> Floats:
    """Over the EoS that have a value; NaN if they are effectively too few."""
    kept = np.flatnonzero(np.isfinite(values) & (weight > NEGLIGIBLE * weight.max()))
    if effective_count(weight[kept]) < FEW_EOS:
        return np.full(QUANTILES.size, np.nan)
    kept = kept[np.argsort(values[kept])]
    below = np.cumsum(weight[kept]) - weight[kept] / 2
    return np.asarray(np.interp(QUANTILES * weight[kept].sum(), below, values[kept]))


def band(main: Floats, twin: Floats | None, weight: Floats) -> Floats:
    """Quantiles at each mass of curves shaped (eos, mass). Twin stars share their EoS's weight."""
    rows = []
    for node, values in enumerate(np.ascontiguousarray(main.T)):
        denser = np.full(0, np.nan) if twin is None else twin[:, node]
        if not (doubled := np.isfinite(denser)).any():
            rows.append(quantiles(values, weight))
        elif effective_count(weight * np.isfinite(values)) < FEW_EOS:
            rows.append(np.full(QUANTILES.size, np.nan))
        else:
            halved = weight / (1 + doubled)
            rows.append(quantiles(np.append(values, denser), np.append(halved, halved)))
    return np.array(rows)


class Posterior(NamedTuple):
    """Each array starts with the mass prior."""

    eos_probability: Floats
    eos_probability_error: Floats
    effective_eos_count: Floats
    radius_width: Floats
    pull: Floats
    mean_error: Floats


def checkpoints(events: int) -> np.ndarray:
    """The numbers of mergers at which the width is recorded."""
    return np.unique(np.append(0, np.geomspace(1, events, MOST_CHECKPOINTS).round())).astype(int)


def _left_out(rows: Floats, log_weight: Floats, radius: Floats) -> Floats:
    """The mean and sigma of the radius without each row, and the effective number of EoS."""
    weight = normalised(np.where(np.isfinite(radius), log_weight[:, None] - rows, -np.inf))
    radius = np.nan_to_num(radius)
    mean = weight @ radius
    sigma = np.sqrt(np.maximum(weight @ radius**2 - mean**2, 1e-12))
    return np.stack([mean, sigma, effective_count(weight)], axis=-1)


def joint_posterior(
    log_evidence: da.Array, error: da.Array, prior: Floats, radius: Floats, mergers: int
) -> Posterior:
    """The matrices are shaped (mass prior, row, eos), mergers first. `radius` is R(1.4)."""
    rows = da.maximum(log_evidence, VETO)
    ends = [*checkpoints(mergers), rows.shape[1]]
    pieces = [rows[:, a:b].sum(axis=1, dtype=float) for a, b in pairwise(ends)]
    *sums, others, variance = compute(*pieces, (error**2).sum(axis=1, dtype=float))
    with np.errstate(divide="ignore"):
        log_weights = np.cumsum([others + np.log(prior), *sums], axis=0)
    if not (log_weights[-1].max(axis=-1) > VETO / 2).all():
        raise CcalError(
            "no EoS in the set supports all of these together; use a larger or wider set"
        )
    probability = normalised(log_weights[-1])
    widths = [[np.ptp(quantiles(radius, own)) for own in normalised(step)] for step in log_weights]
    others = np.sum(probability**2 * variance, axis=-1, keepdims=True) - probability**2 * variance
    spread = probability * np.sqrt(variance * (1 - probability) ** 2 + np.maximum(others, 0))

    whole = rows.rechunk({0: -1, 1: max(2**21 // (rows.shape[0] * rows.shape[2]), 1), 2: -1})
    has_radius = np.isfinite(radius)
    radius = radius.astype(float) if has_radius.any() else np.zeros(radius.size)
    shared = (delayed(values) for values in (log_weights[-1], radius))
    without = whole.map_blocks(
        _left_out, *shared, chunks=(*whole.chunks[:2], 3), dtype=float, meta=np.empty((0, 0, 0))
    )
    weighted = error * da.from_array(probability[:, None], (-1, 1, error.chunks[2]))
    left_out, mean_error = compute(without, weighted.sum(axis=2))
    mean, sigma, count = np.moveaxis(left_out, -1, 0)
    everything = _left_out(np.zeros((1, 1, 1)), log_weights[-1], radius)
    resolved = (count >= FEW_EOS) & (everything[..., 2] >= FEW_EOS) & has_radius.any()
    pull = np.where(resolved, (everything[..., 0] - mean) / sigma, np.nan)
    return Posterior(
        probability, spread, effective_count(probability), np.transpose(widths), pull, mean_error
    )
