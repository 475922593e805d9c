"""A smooth one-dimensional density from binned counts, by penalised likelihood.

The counts are Poisson with mean `exposure * exp(f)`, and the penalty is the integral of the
squared third derivative of f (Silverman 1982). A Gaussian is therefore fitted without bias,
sparse tails are smoothed the most, and edges and priors enter exactly, through the exposure.
"""

import numpy as np

from ccal.kernels.compile import fast_inner
from ccal.kernels.types import Floats

BAND = 4  # a banded symmetric matrix M is held as band[i, d] = M[i, i - d]
STIFFEST, STIFFNESS_STEP, STIFFNESS_TRIES = 10.0, 4.0, 14  # for nodes in units of sigma
UNDERSMOOTHING = 16.0  # relax the best penalty, so that bias stays below noise when events add up
BIAS_SHARE = 0.5  # of the bias that the best penalty would leave


@fast_inner
def _third_differences(nodes: Floats) -> Floats:
    """Rows whose squared products with f sum to the integral of f'''^2."""
    rows = np.empty((nodes.size - 3, BAND))
    for row in range(nodes.size - 3):
        for i in range(BAND):
            value = 6 * np.sqrt((nodes[row + 3] - nodes[row]) / 3)
            for j in range(BAND):
                if j != i:
                    value /= nodes[row + i] - nodes[row + j]
            rows[row, i] = value
    return rows


@fast_inner
def _factorise(penalty: Floats, stiffness: float, mean: Floats, factor: Floats) -> None:
    """L D L' of diag(mean) + stiffness * penalty, with 1 / D in place of L's unit diagonal."""
    for i in range(mean.size):
        u3, u2, u1 = stiffness * penalty[i, 3], stiffness * penalty[i, 2], stiffness * penalty[i, 1]
        i1, i2, i3 = max(i - 1, 0), max(i - 2, 0), max(i - 3, 0)
        u2 -= u3 * factor[i2, 1]
        u1 -= u3 * factor[i1, 2] + u2 * factor[i1, 1]
        l1, l2, l3 = u1 * factor[i1, 0], u2 * factor[i2, 0], u3 * factor[i3, 0]
        diagonal = stiffness * penalty[i, 0]
        pivot = mean[i] + diagonal - u3 * l3 - u2 * l2 - u1 * l1
        factor[i, 0] = 1 / max(pivot, 1e-15 * diagonal)
        factor[i, 1], factor[i, 2], factor[i, 3] = l1, l2, l3


@fast_inner
def _solve(factor: Floats, vector: Floats) -> None:
    """Solve in place. `factor` ends with three rows of zeros."""
    x1 = x2 = x3 = 0.0
    for i in range(vector.size):
        x1, x2, x3 = vector[i] - factor[i, 3] * x3 - factor[i, 2] * x2 - factor[i, 1] * x1, x1, x2
        vector[i] = x1 * factor[i, 0]
    x1 = x2 = x3 = 0.0
    for i in range(vector.size - 1, -1, -1):
        known = factor[i + 3, 3] * x3 + factor[i + 2, 2] * x2
        x1, x2, x3 = vector[i] - known - factor[i + 1, 1] * x1, x1, x2
        vector[i] = x1


@fast_inner
def _objective(
    f: Floats, data: Floats, rows: Floats, stiffness: float, mean: Floats, gradient: Floats
) -> float:
    """The penalised log likelihood; fills in the expected counts and the gradient."""
    value = 0.0
    for i in range(f.size):
        mean[i] = data[1, i] * np.exp(f[i])
        gradient[i] = data[0, i] - mean[i]
        value += data[0, i] * f[i] - mean[i]
    for row in range(rows.shape[0]):
        third = 0.0
        for i in range(BAND):
            third += rows[row, i] * f[row + i]
        value -= stiffness * third * third / 2
        for i in range(BAND):
            gradient[row + i] -= stiffness * third * rows[row, i]
    return value


@fast_inner
def _maximise(
    f: Floats, data: Floats, rows: Floats, penalty: Floats, stiffness: float, factor: Floats
) -> float:
    """Improve `f` in place by damped Newton steps; return the log marginal likelihood."""
    mean, gradient, step = np.empty(f.size), np.empty(f.size), np.empty(f.size)
    value = _objective(f, data, rows, stiffness, mean, gradient)
    for _ in range(60):
        _factorise(penalty, stiffness, mean, factor)
        gain = 0.0
        for i in range(f.size):
            step[i] = gradient[i]
        _solve(factor, step)
        for i in range(f.size):
            gain += step[i] * gradient[i] / 2
            f[i] += step[i]
        if gain < 0.02:
            value += gain
            break
        for _ in range(30):
            trial = _objective(f, data, rows, stiffness, mean, gradient)
            if trial >= value:
                break
            for i in range(f.size):
                step[i] /= 2
                f[i] -= step[i]
        value = trial
    volume = 1.0
    for i in range(f.size):
        volume *= factor[i, 0] * stiffness
        if not 1e-200 < volume < 1e200:
            value, volume = value + np.log(volume) / 2, 1.0
    return float(value + (np.log(volume) - 3 * np.log(stiffness)) / 2)


@fast_inner
def _variance(factor: Floats, mean: Floats, square_counts: Floats) -> Floats:
    """Variance of f: the sandwich estimate for noise, and the penalty's share for bias."""
    size = mean.size
    inverse = np.zeros((size + 3, size))
    for i in range(size - 1, -1, -1):
        l1, l2, l3 = factor[i + 1, 1], factor[i + 2, 2], factor[i + 3, 3]
        row, next_1, next_2, next_3 = inverse[i], inverse[i + 1], inverse[i + 2], inverse[i + 3]
        for j in range(size):
            row[j] = -(l1 * next_1[j] + l2 * next_2[j] + l3 * next_3[j])
        row[i] = factor[i, 0] - l1 * row[min(i + 1, size - 1)]
        row[i] -= l2 * row[min(i + 2, size - 1)] + l3 * row[min(i + 3, size - 1)]
        for j in range(i + 1, size):
            inverse[j, i] = row[j]
    variance, per_count = np.empty(size), 1 / mean.sum()
    for i in range(size):
        noise, expected = 0.0, 0.0
        for j in range(size):
            influence = (inverse[i, j] - per_count) ** 2  # the total count is fixed
            noise += influence * square_counts[j]
            expected += influence * mean[j]
        variance[i] = noise + BIAS_SHARE * max(inverse[i, i] - per_count - expected, 0.0)
    return variance


@fast_inner
def fit_log_density(nodes: Floats, data: Floats) -> tuple[Floats, Floats]:
    """Return f at the nodes and its variance, the penalty chosen by marginal likelihood.

    `data` has three rows: counts in effective samples, exposure, and summed squared weights.
    """
    rows = _third_differences(nodes)
    penalty = np.zeros((nodes.size, BAND))
    for row in range(rows.shape[0]):
        for i in range(BAND):
            for j in range(i + 1):
                penalty[row + i, i - j] += rows[row, i] * rows[row, j]
    factor = np.zeros((nodes.size + 3, BAND))
    f, total, width, reach = np.empty(nodes.size), 0.0, 0.0, 0.0
    for i in range(nodes.size):
        total += data[0, i]
        width += data[0, i] * nodes[i] ** 2
    for i in range(nodes.size):
        f[i] = -(nodes[i] ** 2) * total / (2 * max(width, 0.1 * total))
        reach += data[1, i] * np.exp(f[i])
    for i in range(nodes.size):
        f[i] += np.log(total / reach)

    stiffness = best_stiffness = STIFFEST
    best, best_f = -np.inf, f.copy()
    for _ in range(STIFFNESS_TRIES):
        score = _maximise(f, data, rows, penalty, stiffness, factor)
        if score > best:
            best, best_f, best_stiffness = score, f.copy(), stiffness
        elif score < best - 5:
            break
        stiffness /= STIFFNESS_STEP
    _maximise(best_f, data, rows, penalty, best_stiffness / UNDERSMOOTHING, factor)
    mean = np.empty(nodes.size)
    for i in range(nodes.size):
        mean[i] = data[1, i] * np.exp(best_f[i])
    return best_f, _variance(factor, mean, data[2])
