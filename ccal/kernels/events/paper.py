"""The paper's evidence: a Gaussian KDE in (eta, Lambda-tilde), integrated along each EoS.

The KDE is scipy's, with Scott's rule and the full covariance. In the sheared coordinate
t = Lambda-tilde - slope * eta it factorises, so two matrix products tabulate it.
"""

from typing import NamedTuple

import numpy as np

from ccal.kernels.compile import inner, kernel
from ccal.kernels.curves import Curves, locate
from ccal.kernels.events.cells import Cells
from ccal.kernels.events.likelihood import NODES, Likelihood
from ccal.kernels.tides import chirp_mass, component_masses, mass_ratio_of, tilde_coefficients
from ccal.kernels.types import Floats

ETA_NODES = 200
STEPS_PER_BANDWIDTH = 5
MARGIN = 4  # bandwidths past the last sample; beyond, the logarithm continues as a parabola
MAX_COLUMNS = 2000


class PaperKde(NamedTuple):
    """coefficient . Lambda - offset gives the position along a row of the table."""

    log_table: Floats  # (eta node, t node), quadrature weights included
    mass: Floats  # (star, eta node)
    coefficient: Floats  # (star, eta node)
    offset: Floats  # per eta node
    bandwidths: tuple[float, float]  # in eta nodes and in t nodes
    t_step: float
    lone_sample: float


@kernel
def _bin_linearly(rows: Floats, columns: Floats, weight: Floats, width: int) -> Floats:
    binned = np.zeros((ETA_NODES, width))
    for i in range(weight.size):
        row, column = min(int(rows[i]), ETA_NODES - 2), int(columns[i])
        down, right = rows[i] - row, columns[i] - column
        binned[row, column] += weight[i] * (1 - down) * (1 - right)
        binned[row, column + 1] += weight[i] * (1 - down) * right
        binned[row + 1, column] += weight[i] * down * (1 - right)
        binned[row + 1, column + 1] += weight[i] * down * right
    return binned


def _smoothing_matrix(size: int, bandwidth: float) -> Floats:
    variance = max(bandwidth**2 - 1 / 6, 0.1)  # linear binning has added 1/6 already
    exponent = np.minimum(np.arange(1 - size, size) ** 2 / (2 * variance), 340)
    profile = np.exp(-exponent) / np.sqrt(2 * np.pi * variance)
    return np.ascontiguousarray(np.lib.stride_tricks.sliding_window_view(profile, size)[::-1])


def tabulate_kde(mass: Floats, tilde: Floats, weight: Floats, lone_sample: float) -> PaperKde:
    """`weight` sums to 1."""
    eta = mass[0] * mass[1] / (mass[0] + mass[1]) ** 2
    covariance = np.cov(eta, tilde, aweights=weight) * np.sum(weight**2) ** (1 / 3)
    slope = covariance[0, 1] / covariance[0, 0]
    t, t_bandwidth = tilde - slope * eta, np.sqrt(covariance[1, 1] - slope * covariance[0, 1])
    nodes, eta_step = np.linspace(eta.min(), eta.max(), ETA_NODES, retstep=True)
    start, span = t.min() - MARGIN * t_bandwidth, np.ptp(t) + 2 * MARGIN * t_bandwidth
    t_step = max(t_bandwidth / STEPS_PER_BANDWIDTH, span / MAX_COLUMNS)
    width = int(span / t_step) + 2
    bandwidths = float(np.sqrt(covariance[0, 0]) / eta_step), float(t_bandwidth / t_step)

    binned = _bin_linearly((eta - nodes[0]) / eta_step, (t - start) / t_step, weight, width)
    table = _smoothing_matrix(ETA_NODES, bandwidths[0]) @ binned
    table = table @ _smoothing_matrix(width, bandwidths[1]) / t_step
    table[[0, -1]] /= 2  # the trapezoid rule
    q = mass_ratio_of(nodes)
    return PaperKde(
        np.log(np.maximum(table, 1e-300)).astype(np.float32),
        np.array(component_masses(np.sum(weight * chirp_mass(*mass)), q)),
        np.array(tilde_coefficients(q)) / t_step,
        (start + slope * nodes) / t_step,
        bandwidths,
        float(t_step),
        lone_sample,
    )


@inner
def _log_terms(kde: PaperKde, stars: tuple[int, int], curves: Curves) -> tuple[Floats, Floats]:
    """The log integrand and the table position, each as shape (eta node, column)."""
    columns, last = curves.share.size, kde.log_table.shape[1] - 1
    terms = np.empty((ETA_NODES, columns), np.float32)
    positions = np.empty((ETA_NODES, columns), np.float32)
    curvature = 0.5 / kde.bandwidths[1] ** 2
    for node in range(ETA_NODES):
        position, row, out = positions[node], kde.log_table[node], terms[node]
        position[:] = -kde.offset[node]
        for star in range(stars[0], stars[1] + 1):
            index, part = locate(kde.mass[star, node])
            below, above = curves.tidal[star][index], curves.tidal[star][index + 1]
            for k in range(columns):
                position[k] += kde.coefficient[star, node] * (
                    below[k] + part * (above[k] - below[k])
                )
        heavy, light = kde.mass[stars[0], node], kde.mass[stars[1], node]
        for k in range(columns):
            left = np.uint32(min(max(position[k], 0.0), last - 1.0))
            along = position[k] - left
            beyond = max(along * (along - 1), 0.0)
            value = row[left] + along * (row[left + 1] - row[left]) - curvature * beyond
            held = heavy <= curves.maximum_mass[k] and light >= curves.minimum_mass[k]
            out[k] = value if held else -np.inf
    return terms, positions


@kernel
def paper_evidence(kde: PaperKde, stars: tuple[int, int], curves: Curves) -> Floats:
    """ln Z and its Monte Carlo error for each EoS, as shape (2, eos)."""
    terms, positions = _log_terms(kde, stars, curves)
    columns = curves.share.size
    peak, total, drift = np.full(columns, -np.inf, np.float32), np.zeros(columns), np.zeros(columns)
    for node in range(ETA_NODES):
        for k in range(columns):
            peak[k] = max(peak[k], terms[node, k])
    for node in range(ETA_NODES):
        neighbour = node - 1 if node else 1
        for k in range(columns):
            if terms[node, k] > peak[k] - 16:
                term = np.exp(terms[node, k] - peak[k])
                total[k] += term
                drift[k] += term * abs(positions[node, k] - positions[neighbour, k])
    result = np.empty((2, curves.first_column.size - 1), np.float32)
    for eos in range(result.shape[1]):
        log_evidence, width = -np.inf, kde.bandwidths[1]
        for k in range(curves.first_column[eos], curves.first_column[eos + 1]):
            if total[k] > 0:
                log_evidence = np.logaddexp(
                    log_evidence, peak[k] + np.log(total[k] * curves.share[k])
                )
                width = np.hypot(kde.bandwidths[1], drift[k] / total[k] * kde.bandwidths[0])
        # Z is a one-dimensional KDE of the samples' distances from the curve, of this width.
        log_variance = np.log(kde.lone_sample / (2 * np.sqrt(np.pi) * width * kde.t_step))
        log_variance -= log_evidence
        if log_variance < 0:
            error = np.sqrt(max(np.exp(log_variance) - kde.lone_sample, 0.0))
        else:
            error = 1 + log_variance if log_evidence > -np.inf else 0.0
        result[0, eos], result[1, eos] = log_evidence, error
    return result


def unconditioned(cells: Cells, lone_sample: float) -> Likelihood:
    """A flat likelihood, because the paper maps the same masses through every EoS."""
    table = np.repeat(cells.total.astype(np.float32)[:, None], NODES, axis=1)
    zeros = np.zeros(NODES)
    return Likelihood(table, np.zeros((2, cells.total.size)), 0.0, zeros, zeros, 0.0, lone_sample)
