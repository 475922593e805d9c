"""Prepare events for the kernels: one model for each event under each mass prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ccal.datasets.variables import TIDAL_BOUNDS
from ccal.errors import CcalError, about
from ccal.kernels.curves import Curves
from ccal.kernels.events.cells import HIGH, LOW, Cells, distinct_square_weights, group_into_cells
from ccal.kernels.events.components import Sharing, SharingFactor, fit_sharing
from ccal.kernels.events.evidence import cell_terms, default_evidence
from ccal.kernels.events.likelihood import Likelihood, tabulate_likelihood
from ccal.kernels.events.paper import PaperKde, paper_evidence, tabulate_kde, unconditioned
from ccal.kernels.events.tidal_priors import (
    FLAT_IN_COMPONENTS,
    FLAT_IN_LAMBDA_2,
    FLAT_IN_TILDE,
    POSITIVE_COMPONENTS,
)
from ccal.kernels.tides import effective_tides, tilde_coefficients
from ccal.kernels.types import Floats
from ccal.kernels.weights import chain_correlation
from ccal.models.mass_priors import MassPrior, prior_ratio
from ccal.models.prior_bounds import bounds_reached, check_support

EVENT_INPUTS = (
    "event",
    "sample_count",
    "tidal_prior",
    "pe_mass_prior",
    "black_hole",
    *TIDAL_BOUNDS,
)
MIN_EFFECTIVE_SAMPLES = 10
_TIDAL_PRIORS = {
    "tilde": FLAT_IN_TILDE,
    "components": FLAT_IN_COMPONENTS,
    "tilde-positive": POSITIVE_COMPONENTS,
}


@dataclass(frozen=True)
class Model:
    cells: Cells
    stars: tuple[int, int]  # indices of the heaviest and the lightest neutron star
    likelihood: Likelihood
    kde: PaperKde | None = None  # with the paper's method
    sharing: Sharing | None = None  # with the method `components`

    def terms(self, stars: tuple[int, int], curves: Curves) -> Floats:
        """The joint posterior of cells and columns, unnormalised."""
        terms = cell_terms(self.cells, stars, self.likelihood, curves)
        if self.sharing is not None:
            terms *= SharingFactor(self.sharing, self.cells, self.likelihood, curves).values
        return terms

    def evidence(self, curves: Curves) -> Floats:
        """ln Z and its error, as shape (2, eos)."""
        if self.kde is not None:
            return paper_evidence(self.kde, self.stars, curves)
        result = default_evidence(self.cells, self.stars, self.likelihood, curves)
        if self.sharing is not None:
            factor = SharingFactor(self.sharing, self.cells, self.likelihood, curves)
            before = (
                cell_terms(self.cells, self.stars, self.likelihood, curves).astype(float) + 1e-60
            )
            after = before * factor.values
            totals = after.sum(axis=0)
            sums = before.sum(axis=0), totals, totals * factor.variance(after / totals)
            old, new, variance = np.add.reduceat(sums, curves.first_column[:-1], axis=1)
            result[0] += np.log(new / old)
            result[1] = np.sqrt(result[1] ** 2 + variance / new)
        return result

    @property
    def smoothing(self) -> float:
        """Scott's factor for the paper's KDE of radii."""
        return 0.0 if self.kde is None else float(np.sum(self.cells.weight**2) ** 0.2)

    @property
    def star_groups(self) -> list[tuple[int, int]]:
        """The stars whose posteriors are found together. The paper takes each by itself."""
        heavy, light = self.stars
        return [self.stars] if self.kde is None else [(s, s) for s in range(heavy, light + 1)]

    def held_by(self, minimum_mass: Floats, maximum_mass: Floats) -> np.ndarray:
        """Which EoS can hold any of the event's masses: for the paper's KDE, at least two."""
        heavy, light = self.stars
        lightest = self.cells.extent[heavy, LOW].min()
        if self.kde is not None:
            lightest = max(lightest, np.partition(self.cells.mass[heavy], 1)[1])
        heaviest = self.cells.extent[light, HIGH].max()
        return (maximum_mass > np.float32(lightest)) & (minimum_mass < np.float32(heaviest))


@dataclass(frozen=True)
class ModelBlock:
    """A chunk of events. There is no model where too few samples are left to build one."""

    models: dict[tuple[int, int], Model]  # by (mass prior, event)
    effective_sample_size: Floats  # (mass prior, event)

    def __sizeof__(self) -> int:
        """For Dask, which moves and spills data by its size."""
        parts = [(*m.cells, *m.likelihood, *(m.kde or ())) for m in self.models.values()]
        return sum(getattr(array, "nbytes", 0) for part in parts for array in part)


def _model(
    event: Mapping[str, Any], mass: Floats, tidal: Floats, weight: Floats, method: str
) -> tuple[Model | None, float]:
    """`tidal` has a row of Lambda-tilde, and for the method `components` one of Lambda1."""
    if not (kept := weight > 1e-30 * weight.max()).all():
        mass, tidal, weight = mass.compress(kept, 1), tidal.compress(kept, 1), weight[kept]
    tilde = tidal[0]
    if weight.size == 0:
        return None, 0.0
    weight = weight / weight.sum()
    squares = distinct_square_weights(mass, tilde, weight)
    squares *= chain_correlation(tilde, weight, squares)
    effective = float(1 / squares.sum())
    if effective < MIN_EFFECTIVE_SAMPLES:
        return None, effective
    cells, black_hole = group_into_cells(mass, weight), bool(event["black_hole"])
    stars = (int(black_hole), 1)
    if method == "paper":
        if np.ptp(mass[1] / mass[0]) < 1e-9:
            raise CcalError("its mass ratio is fixed, so it has no KDE; use the default method")
        kde = tabulate_kde(mass, tilde, weight, 1 / effective)
        return Model(cells, stars, unconditioned(cells, 1 / effective), kde), effective
    kind = _TIDAL_PRIORS[event["tidal_prior"]]
    if black_hole and kind != FLAT_IN_TILDE:
        kind = FLAT_IN_LAMBDA_2 if kind == FLAT_IN_COMPONENTS else FLAT_IN_TILDE
    bounds = np.array([event[name] for name in TIDAL_BOUNDS], float)
    likelihood = tabulate_likelihood(cells, tilde, squares, kind, bounds, black_hole)
    if method != "components" or black_hole:
        return Model(cells, stars, likelihood), effective
    a, b = tilde_coefficients(q := mass[1] / mass[0])
    _, delta = effective_tides(q, tidal[1], (tilde - a * tidal[1]) / b)
    if not np.ptp(delta) > 1e-3 * np.ptp(tilde):
        raise CcalError(
            "its PE did not sample both Lambdas; use the default method, or --exclude it"
        )
    if kind == FLAT_IN_TILDE:  # samples from a wider prior are also from this one
        bounds[2] = abs(delta).max()
    sharing = fit_sharing(cells, likelihood, tilde, tidal[1], np.append(kind, bounds))
    return Model(cells, stars, likelihood, sharing=sharing), effective


def sample_inputs(method: str) -> tuple[str, ...]:
    always = ("mass_1_source", "mass_2_source", "redshift", "weight", "lambda_tilde")
    return (*always, "lambda_1") if method == "components" else always


def build_models(
    samples: Sequence[Floats], events: Mapping[str, Any], priors: Sequence[MassPrior], method: str
) -> ModelBlock:
    """`samples` holds `sample_inputs` for these events, end to end; `events` holds EVENT_INPUTS."""
    counts = events["sample_count"]
    block = ModelBlock({}, np.zeros((len(priors), counts.size)))
    reweighting = any(prior.density for prior in priors)
    for index, stop in enumerate(np.cumsum(counts)):
        event = {name: values[index] for name, values in events.items()}
        mass_1, mass_2, redshift, weight, *rows = (
            np.array(row[stop - counts[index] : stop], float) for row in samples
        )
        mass, tidal = np.array([mass_1, mass_2]), np.array(rows)
        pe_prior = event["pe_mass_prior"]
        with about(event["event"]):
            if not (np.isfinite(mass.sum() + tidal[0].sum() + weight.sum()) and mass_2.min() > 0):
                raise CcalError("its samples are not all finite and positive; ingest it again")
            bounds = list(bounds_reached(mass, redshift)) if reweighting else []
            for row, prior in enumerate(priors):
                reweighted = weight
                if prior.density:
                    reweighted = weight * prior_ratio(prior, pe_prior, mass, redshift)
                    check_support(prior, pe_prior, bounds, redshift, weight, reweighted.sum())
                model, effective = _model(event, mass, tidal, reweighted, method)
                block.effective_sample_size[row, index] = effective
                if model:
                    block.models[row, index] = model
    return block
