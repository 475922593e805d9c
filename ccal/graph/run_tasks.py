"""What each task of a run does, for one chunk of events and one chunk of EoS."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ccal.datasets.fingerprints import fingerprint
from ccal.datasets.variables import (
    FEW_EOS,
    FEW_SAMPLES,
    LARGE_SET,
    MAX_MEAN_ERROR,
    PERCENTILES,
    QUANTILES,
    TEXT,
)
from ccal.kernels.curves import Curves
from ccal.kernels.events.cells import MAX_CELLS
from ccal.kernels.events.draws import draw_stars
from ccal.kernels.events.posterior import (
    RADIUS_BINS,
    accumulate_posterior,
    mass_quantiles,
    radius_quantiles,
)
from ccal.kernels.types import Floats
from ccal.models.events import ModelBlock

MAX_PROBABILITY_WITHOUT_RADIUS = 1e-3


class EosFacts(NamedTuple):
    """One value for each EoS in the whole set."""

    minimum_mass: Floats
    maximum_mass: Floats
    prior: Floats
    has_radius: np.ndarray


class Weighing(NamedTuple):
    probability: Floats  # (mass prior, event, eos); all zero where there is no posterior
    effective_eos_count: Floats
    status: np.ndarray


class Draws(NamedTuple):
    eos: np.ndarray  # (mass prior, event, draw)
    mass: Floats  # (mass prior, event, star, draw)
    radius: Floats


def evidence(block: ModelBlock, curves: Curves) -> Floats:
    """ln Z and its error, as shape (2, mass prior, event, eos)."""
    shape = (2, *block.effective_sample_size.shape, curves.first_column.size - 1)
    result = np.full(shape, np.nan, np.float32)
    for (prior, event), model in block.models.items():
        result[:, prior, event] = model.evidence(curves)
    return result


def weigh_eos(block: ModelBlock, evidences: Sequence[Floats], facts: EosFacts) -> Weighing:
    log_evidence, error = np.concatenate(evidences, axis=-1)
    sizes = block.effective_sample_size
    status = np.where(sizes > 0, "too_few_samples", "outside_mass_prior").astype(TEXT)
    result = Weighing(np.zeros(log_evidence.shape), np.zeros(sizes.shape), status)
    for index, model in block.models.items():
        usable = model.held_by(facts.minimum_mass, facts.maximum_mass) & (facts.prior > 0)
        logs = np.where(usable, log_evidence[index], -np.inf).astype(float)
        status[index] = "no_eos_supports"
        if logs.max() == -np.inf:
            continue
        probability = np.exp(logs - logs.max()) * facts.prior
        probability /= probability.sum()
        if np.sum(probability * error[index]) > MAX_MEAN_ERROR:
            continue
        result.probability[index] = probability
        result.effective_eos_count[index] = 1 / np.sum(probability**2)
        if probability[~facts.has_radius].sum() > MAX_PROBABILITY_WITHOUT_RADIUS:
            status[index] = "eos_lacks_radius"
        elif sizes[index] < FEW_SAMPLES:
            status[index] = "few_samples"
        else:
            is_coarse = result.effective_eos_count[index] < FEW_EOS and logs.size >= LARGE_SET
            status[index] = "few_eos" if is_coarse else "ok"
    return result


def add_posterior(
    so_far: Floats | None, block: ModelBlock, weighing: Weighing, curves: Curves, first_eos: int
) -> Floats:
    """Add one chunk of EoS to the radius histograms and the cells' probabilities."""
    result = np.zeros((*block.effective_sample_size.shape, 2, RADIUS_BINS + 1 + MAX_CELLS))
    chunk = slice(first_eos, first_eos + curves.first_column.size - 1)
    for index, model in block.models.items():
        probability = weighing.probability[index][chunk]
        for stars in model.star_groups if probability.any() else ():
            terms = model.terms(stars, curves)
            accumulate_posterior(
                model.cells, stars, terms, curves, probability, model.smoothing, result[index]
            )
    return result if so_far is None else np.add(result, so_far, out=result)


def quantiles(block: ModelBlock, weighing: Weighing, posterior: Floats, facts: EosFacts) -> Floats:
    """Shape (mass | radius, mass prior, event, star, percentile)."""
    result = np.full((2, *posterior.shape[:3], PERCENTILES.size), np.nan)
    levels = PERCENTILES / 100
    for (prior, event), model in block.models.items():
        probability = weighing.probability[prior, event]
        for star in range(2 if probability.any() else 0):
            heavy = next(group[0] for group in model.star_groups if star <= group[1])
            own = posterior[prior, event, max(star, heavy)]  # a black hole shares its partner's
            result[0, prior, event, star] = mass_quantiles(
                model.cells, star, heavy, own, facts.maximum_mass, probability, levels
            )
            if star >= heavy and weighing.status[prior, event] != "eos_lacks_radius":
                result[1, prior, event, star] = radius_quantiles(own, levels)
    return result


def as_quantiles(both: Floats, row: int) -> Floats:
    places = np.searchsorted(PERCENTILES, np.rint(100 * QUANTILES))
    return np.asarray(both[row][..., places])


def as_percentiles(both: Floats, row: int) -> Floats:
    return np.asarray(both[row], np.float32)


class DrawRequest(NamedTuple):
    seed: int
    priors: tuple[str, ...]
    events: dict[int, str]  # names, by position in the block
    piece: int  # which stretch of the draws
    size: int


def add_draws(
    so_far: Draws | None,
    block: ModelBlock,
    weighing: Weighing,
    curves: Curves,
    first_eos: int,
    request: DrawRequest,
) -> Draws:
    """Fill in the draws that fall on one chunk of EoS.

    Random streams depend on the seed and on names alone, never on chunks or positions.
    """
    shape = (len(request.priors), len(request.events))
    eos = np.full((*shape, request.size), -1, np.int32)
    values = np.full((*shape, 2, 2, request.size), np.nan, np.float32)
    if so_far is not None:
        values[:, :, 0], values[:, :, 1] = so_far.mass, so_far.radius
    for prior, prior_name in enumerate(request.priors):
        for row, (event, name) in enumerate(request.events.items()):
            cumulative = np.cumsum(weighing.probability[prior, event])
            if cumulative[-1] == 0:
                continue
            model = block.models[prior, event]
            stream = int(fingerprint(prior_name, name, request.piece), 16)
            rng = np.random.default_rng([request.seed, stream])
            choice = rng.random(request.size) * cumulative[-1]
            eos[prior, row] = np.searchsorted(cumulative, choice, side="right")
            random = np.zeros((4, request.size))
            rng.random(out=random[:2])
            if model.smoothing:
                rng.standard_normal(out=random[2:])
            terms = model.terms(model.stars, curves)
            chosen, out = eos[prior, row] - first_eos, values[prior, row]
            draw_stars(
                model.cells, model.stars, terms, curves, chosen, random, model.smoothing, out
            )
    values[:, :, 1][values[:, :, 1] <= 0] = np.nan  # an EoS without radii
    return Draws(eos, values[:, :, 0], values[:, :, 1])
