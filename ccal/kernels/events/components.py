"""What an event says about Lambda1 and Lambda2 beyond Lambda-tilde.

The default method's table is the likelihood averaged over how the two stars share Lambda-tilde.
This is the factor that undoes the average. With d the excess of star 1's part over the generic
EoS's, it is p(d | masses, y) over its flat prior: the exponential of a polynomial in d, whose
first two coefficients vary smoothly with the masses and y, as a Gaussian likelihood's do.
"""

from typing import NamedTuple

import numpy as np

from ccal.kernels.curves import MASS_GRID, MASS_STEP, Curves
from ccal.kernels.events.cells import MEAN, Cells
from ccal.kernels.events.likelihood import Likelihood, generic_tilde
from ccal.kernels.events.tidal_priors import lambda_1_range
from ccal.kernels.tides import tilde_coefficients
from ccal.kernels.types import Floats

# Each term is a power of d times one of (1, y, m1, m2, y u, u^2), where u is m1 - m2.
POWERS = np.array([1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 4])
COVARIATES = np.array([0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 0, 0])
RIDGE = 1.0  # samples' worth of belief that a term is zero
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)
_SQUASHED = np.linspace(-0.9, 0.9, 61)  # the values of y at which the normalisation is tabulated


class Sharing(NamedTuple):
    """All are vectors, so that they pack end to end."""

    coefficients: Floats
    covariance: Floats
    centre: Floats  # of y, m1 and m2
    scale: Floats
    trend: Floats  # of d on the covariates; the polynomial is in the scaled residual
    residual: Floats  # its sigma, then the scaled range in which samples lie
    prior: Floats  # the kind of tidal prior, then its bounds


SIZES = (POWERS.size, POWERS.size**2, 3, 3, 6, 3, 4)


def _generic_share(mass: Floats) -> Floats:
    return np.asarray(
        1 - generic_tilde(mass[0], mass[1], True) / generic_tilde(mass[0], mass[1], False)
    )


def _range(prior: Floats, mass: Floats, y: Floats, per_tilde: Floats) -> Floats:
    """Where the PE's prior lets d lie."""
    q = mass[1] / mass[0]
    ends = np.broadcast_arrays(*lambda_1_range(int(prior[0]), prior[1:], q, y / per_tilde))
    return np.asarray(
        np.array(ends) * tilde_coefficients(q)[0] * per_tilde - _generic_share(mass) * y
    )


def _covariates(fit: Sharing, y: Floats, mass: Floats) -> Floats:
    y, first, second = (
        (raw - c) / s for raw, c, s in zip((y, *mass), fit.centre, fit.scale, strict=True)
    )
    apart = (first - second) / 2
    return np.array(np.broadcast_arrays(1.0, y, first, second, y * apart, apart**2))


def _scaled(fit: Sharing, d: Floats, covariates: Floats) -> Floats:
    return np.asarray((d - np.tensordot(fit.trend, covariates, 1)) / fit.residual[0])


def _polynomial(coefficients: Floats, covariates: Floats, x: Floats) -> Floats:
    first = np.tensordot(coefficients[:6], covariates, 1)
    second = np.tensordot(coefficients[6:10], covariates[:4], 1)
    return np.asarray(x * (first + x * (second + x * (coefficients[10] + x * coefficients[11]))))


def _nodes(fit: Sharing, ends: Floats) -> tuple[Floats, Floats]:
    """Quadrature nodes where the prior's scaled range meets the samples', and that width."""
    low, high = np.clip(ends, *fit.residual[1:])
    width = np.maximum(high - low, np.minimum(ends[1] - ends[0], 0.25).clip(1e-9))
    return (low + high) / 2 + np.multiply.outer(_NODES / 2, width), width


def _normalised(coefficients: Floats, covariates: Floats, nodes: Floats) -> tuple[Floats, Floats]:
    """ln of the mean of the exponential over the nodes, and each node's probability."""
    logs = _polynomial(coefficients, covariates, nodes)
    terms = (np.exp(logs - (top := logs.max(axis=0))).T * (_WEIGHTS / 2)).T
    return top + np.log(total := terms.sum(axis=0)), terms / total


def _moments(probability: Floats, nodes: Floats, highest: int) -> Floats:
    moments = [probability.sum(axis=0)]
    for _ in range(highest):
        probability = probability * nodes
        moments.append(probability.sum(axis=0))
    return np.array(moments)


def _maximised(
    x: Floats, covariates: Floats, nodes: Floats, weight: Floats
) -> tuple[Floats, Floats]:
    """Newton's method on the conditional likelihood, which is concave. Weights count samples."""
    factors, coefficients = covariates[COVARIATES], np.zeros(POWERS.size)
    observed = (x ** POWERS[:, None] * factors) @ weight
    best, step, covariance = -np.inf, np.zeros(POWERS.size), np.eye(POWERS.size)
    for _ in range(60):
        log_mean, probability = _normalised(trial := coefficients + step, covariates, nodes)
        if (score := trial @ observed - log_mean @ weight - RIDGE * trial @ trial / 2) < best:
            step /= 2
            continue
        coefficients, best, moments = trial, score, _moments(probability, nodes, 8)
        means = moments[POWERS] * factors
        curvature = np.einsum(
            "ijn,in,jn->ij", moments[POWERS[:, None] + POWERS], factors * weight, factors
        )
        covariance = np.linalg.inv(
            curvature - (means * weight) @ means.T + RIDGE * np.eye(step.size)
        )
        step = covariance @ (slope := observed - means @ weight - RIDGE * coefficients)
        if step @ slope < 1e-3:
            break
    return coefficients, covariance


def fit_sharing(
    cells: Cells, likelihood: Likelihood, tilde: Floats, lambda_1: Floats, prior: Floats
) -> Sharing:
    mass, weight = cells.mass, cells.weight
    middles = cells.extent[:, MEAN]
    unit = likelihood.coefficient[1] / tilde_coefficients(middles[1] / middles[0])[1]
    per_tilde = (unit * generic_tilde(middles[0], middles[1], False))[
        cells.of_sample
    ] / generic_tilde(mass[0], mass[1], False)
    y, part = tilde * per_tilde, tilde_coefficients(mass[1] / mass[0])[0] * lambda_1 * per_tilde
    d, raw = part - _generic_share(mass) * y, np.vstack([y, middles[:, cells.of_sample]])
    spread = np.sqrt(np.diag(np.cov(raw, aweights=weight))) + 1e-4
    blank = np.empty(0)
    fit = Sharing(blank, blank, raw @ weight, spread, blank, blank, prior)
    covariates = _covariates(fit, y, raw[1:])
    trend = np.linalg.lstsq((covariates * weight**0.5).T, d * weight**0.5, 1e-3)[0]
    residual = d - trend @ covariates
    x = residual / (sigma := np.sqrt(residual**2 @ weight) + 1e-9)
    fit = fit._replace(trend=trend, residual=np.array([sigma, x.min() - 0.3, x.max() + 0.3]))
    nodes, _ = _nodes(fit, _scaled(fit, _range(prior, mass, y, per_tilde), covariates))
    coefficients, covariance = _maximised(x, covariates, nodes, weight / likelihood.lone_sample)
    return fit._replace(coefficients=coefficients, covariance=covariance.ravel())


class SharingFactor:
    """The fit, evaluated for one chunk of EoS in each cell. Arrays are shaped (cell, column)."""

    def __init__(self, fit: Sharing, cells: Cells, likelihood: Likelihood, curves: Curves) -> None:
        self._fit, mass = fit, cells.extent[:, MEAN, :, None]
        node = np.clip((mass[..., 0] - MASS_GRID[0]) // MASS_STEP, 0, MASS_GRID.size - 2).astype(
            int
        )
        along = np.clip((mass - MASS_GRID[node, None]) / MASS_STEP, 0, 1)
        first, second = (
            likelihood.coefficient[star, :, None] * (tidal[at] * (1 - part) + tidal[at + 1] * part)
            for star, (tidal, at, part) in enumerate(zip(curves.tidal, node, along, strict=True))
        )
        per_tilde = likelihood.coefficient[1, :, None] / tilde_coefficients(mass[1] / mass[0])[1]

        def place(y: Floats) -> tuple[Floats, Floats]:
            covariates = _covariates(fit, y, mass)
            return covariates, _scaled(fit, _range(fit.prior, mass, y, per_tilde), covariates)

        y = likelihood.offset + _SQUASHED / (1 - abs(_SQUASHED)) + 0 * per_tilde
        covariates, ends = place(y)
        nodes, width = _nodes(fit, ends)
        table = _normalised(fit.coefficients, covariates, nodes)[0]
        table += np.log(width / np.maximum(ends[1] - ends[0], width))

        y = np.clip(first + second, y[0, 0], y[0, -1])
        self._covariates, self._ends = place(y)
        d = first - _generic_share(mass) * (first + second)
        x = np.clip(_scaled(fit, d, self._covariates), *self._ends)
        self._x = np.clip(x, *fit.residual[1:])
        squashed = (y - likelihood.offset) / (1 + abs(y - likelihood.offset))
        log_mean = [
            np.interp(own, _SQUASHED, row) for own, row in zip(squashed, table, strict=True)
        ]
        length = np.maximum(self._ends[1] - self._ends[0], 1e-9)
        logs = _polynomial(fit.coefficients, self._covariates, self._x) - log_mean
        # Past the samples the factor falls as a power law, so that no EoS is vetoed outright.
        self._tail = likelihood.lone_sample * length / (1 + (x / 4) ** 6)
        self.values = (
            np.exp(np.minimum(logs, np.log(1 + 10 * length))) * (x == self._x) + self._tail
        )

    def variance(self, shares: Floats) -> Floats:
        """Of the logarithm of each column's mean factor, given each cell's share of that mean."""
        covariates, ends = (
            np.sum(values * shares, axis=1) for values in (self._covariates, self._ends)
        )
        nodes, _ = _nodes(self._fit, ends)
        moments = _moments(_normalised(self._fit.coefficients, covariates, nodes)[1], nodes, 4)
        excess = np.cumprod([self._x] * 4, axis=0) - moments[1:, None]
        slope = np.einsum("pck,vck->pvk", excess * shares, self._covariates)[POWERS - 1, COVARIATES]
        fitted = np.sum(slope * (self._fit.covariance.reshape(POWERS.size, -1) @ slope), axis=0)
        return np.asarray(
            np.minimum(fitted, 9) + 4 * np.sum(shares * self._tail / self.values, axis=0)
        )
