"""Evidence from single stars: a pulsar's mass, or samples of its mass and radius.

Each takes the mass prior as flat from 1 Msun to the EoS's maximum, without renormalising it.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import fft
from scipy.special import log_ndtr

from ccal.kernels.curves import MASS_GRID, MASS_STEP, Curves
from ccal.kernels.events.cells import distinct_square_weights
from ccal.kernels.events.edges import abrupt_ends
from ccal.kernels.types import Floats

BANDWIDTH = 0.9  # times Scott's
RADIUS_NODES = 400
TAIL_POWER = 5.0


class Star(Protocol):
    name: str
    messenger: str
    mass: tuple[float, float]  # the mean and sigma

    def terms(self, curves: Curves) -> Floats:
        """The evidence's terms, as shape (mass node, column)."""

    def evidence(self, curves: Curves) -> Floats:
        """ln Z and its error, as shape (2, eos)."""


def _held(curves: Curves, nodes: slice) -> Floats:
    """Each column's prior share, times the part of each node's interval that it supports."""
    mass = MASS_GRID[nodes, None]
    below = np.clip((curves.maximum_mass - mass) / MASS_STEP + 0.5, 0, 1)
    return np.asarray(curves.share * below * (mass >= curves.minimum_mass - MASS_STEP))


def _smoothed(values: Floats, kernel: Floats) -> Floats:
    """Convolve with a kernel that spans every lag. scipy.signal takes 0.6 s to import."""
    size, (rows, columns) = [fft.next_fast_len(n, True) for n in kernel.shape], values.shape
    wrapped = fft.irfft2(fft.rfft2(values, size) * fft.rfft2(kernel, size), size)
    return np.asarray(wrapped[rows - 1 : 2 * rows - 1, columns - 1 : 2 * columns - 1])


@dataclass
class Pulsar:
    name: str
    mass: tuple[float, float]
    messenger: str = "pulsar"

    def terms(self, curves: Curves) -> Floats:
        offset = (MASS_GRID[:, None] - self.mass[0]) / np.hypot(self.mass[1], MASS_STEP / 2)
        return np.asarray(np.exp(-(offset**2) / 2) * _held(curves, slice(None)))

    def evidence(self, curves: Curves) -> Floats:
        maximum = curves.maximum_mass[curves.first_column[:-1]].astype(float)
        return np.array([log_ndtr((maximum - self.mass[0]) / self.mass[1]), 0 * maximum])


class MassRadius:
    """The density of samples whose own prior was flat in mass and radius, within bounds.

    It is a KDE with its leading bias extrapolated away. Where samples stop at a bound of their
    prior, the KDE is divided by the part of its kernel inside, and stays level outside.
    """

    messenger = "nicer"

    def __init__(self, name: str, mass: Floats, radius: Floats, weight: Floats) -> None:
        self.name, weight = name, weight / weight.sum()
        pair = np.array([np.ones_like(mass), mass])
        self.effective_size = float(1 / distinct_square_weights(pair, radius.copy(), weight).sum())
        self._covariance = np.cov([mass, radius], aweights=weight)
        self._mean = np.array([mass @ weight, radius @ weight])
        self.mass = float(self._mean[0]), float(self._covariance[0, 0] ** 0.5)
        kernel = self._covariance * (BANDWIDTH * self.effective_size ** (-1 / 6)) ** 2
        self._width = float(np.sqrt(np.linalg.det(kernel) / kernel[0, 0]))  # in radius, given mass
        reach = 4 * np.sqrt(np.diag(kernel)) + MASS_STEP
        first, last = np.searchsorted(MASS_GRID, [mass.min() - reach[0], mass.max() + reach[0]])
        self._nodes = slice(first, last)
        self._radii = np.linspace(radius.min() - reach[1], radius.max() + reach[1], RADIUS_NODES)
        self._table = self._density(
            [MASS_GRID[self._nodes], self._radii], [mass, radius], weight, kernel
        )

    @staticmethod
    def _density(
        axes: list[Floats], samples: list[Floats], weight: Floats, kernel: Floats
    ) -> Floats:
        steps = [axis[1] - axis[0] for axis in axes]
        edges = [
            np.append(axis - step / 2, axis[-1] + step / 2)
            for axis, step in zip(axes, steps, strict=True)
        ]
        counts = np.histogram2d(samples[0], samples[1], edges, weights=weight)[0] / np.prod(steps)
        inside, nearest = [], []
        for axis, step, values in zip(axes, steps, samples, strict=True):
            low, high, _ = abrupt_ends(values)
            low, high = np.nan_to_num(low, nan=-np.inf), np.nan_to_num(high, nan=np.inf)
            inside.append(np.clip(np.minimum(axis - low, high - axis) / step + 0.5, 0, 1))
            nearest.append(np.clip(np.arange(axis.size), *np.flatnonzero(inside[-1])[[0, -1]]))
        lags = [
            np.arange(1 - axis.size, axis.size) * step
            for axis, step in zip(axes, steps, strict=True)
        ]
        offsets = np.stack(np.meshgrid(*lags, indexing="ij"), axis=-1)
        squares = np.sum(offsets @ np.linalg.inv(kernel) * offsets, axis=-1)
        narrow, wide = (
            np.maximum(_smoothed(counts, shape), 0)
            / np.maximum(_smoothed(np.outer(*inside), shape), 1e-9)
            for shape in (np.exp(-squares / 2), np.exp(-squares / 4))
        )
        density = narrow * np.minimum(narrow / (wide + 1e-12), 2)
        return np.asarray(density[np.ix_(*nearest)])

    def terms(self, curves: Curves) -> Floats:
        terms = np.zeros(curves.radius[0].shape, np.float32)
        radius, held = curves.radius[0][self._nodes], _held(curves, self._nodes)
        for row, (own, table) in enumerate(zip(radius, self._table, strict=True)):
            terms[self._nodes.start + row] = np.interp(own, self._radii, table) * held[row]
        # Less than one sample's worth, falling as a power law, so that no EoS is vetoed outright.
        nodes, precision = slice(None, None, 5), np.linalg.inv(self._covariance)
        across, up = MASS_GRID[nodes, None] - self._mean[0], curves.radius[0][nodes] - self._mean[1]
        squares = precision[0, 0] * across**2 + up * (
            2 * precision[0, 1] * across + precision[1, 1] * up
        )
        peak = np.sqrt(np.linalg.det(precision)) / (2 * np.pi * self.effective_size)
        terms[nodes] += 5 * peak * (1 + squares / 20) ** -TAIL_POWER * _held(curves, nodes)
        return terms * np.float32(MASS_STEP)

    def evidence(self, curves: Curves) -> Floats:
        per_column = self.terms(curves).sum(axis=0, dtype=float)
        evidence = np.maximum(np.add.reduceat(per_column, curves.first_column[:-1]), 1e-300)
        # Samples within a kernel's width of the curve. Extrapolating adds 44% to the variance.
        near = evidence * self.effective_size * 2 * np.sqrt(np.pi) * self._width / 1.44
        return np.array([np.log(evidence), np.where(near > 1, near**-0.5, 1 - np.log(near))])
