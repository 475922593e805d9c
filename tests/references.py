"""Slow, plain calculations that ccal is checked against. They share no code with it."""

import lal
import lalsimulation
import numpy as np
from scipy.integrate import solve_ivp
from scipy.stats import gaussian_kde, norm

LEVELS = [0.05, 0.16, 0.5, 0.84, 0.95]
MASS_PRIORS = {
    "uniform": lambda m1, m2: 1.0 * (m2 >= 1),
    "double-gaussian": lambda m1, m2: (
        (m2 >= 1)
        * np.prod(
            [0.643 * norm.pdf(m, 1.35, 0.08) + 0.357 * norm.pdf(m, 1.8, 0.3) for m in (m1, m2)], 0
        )
    ),
}


def lambda_tilde(m1, m2, lambda_1, lambda_2):
    return (
        16
        / 13
        * ((m1 + 12 * m2) * m1**4 * lambda_1 + (m2 + 12 * m1) * m2**4 * lambda_2)
        / (m1 + m2) ** 5
    )


def masses(chirp, q):
    total = chirp * (q / (1 + q) ** 2) ** -0.6
    return total / (1 + q), total * q / (1 + q)


def curves_at(eos, name, mass):
    """Shape (eos, mass), level past each curve's end."""
    grid = eos.mass.values
    return np.array([np.interp(mass, grid[row > 0], row[row > 0]) for row in eos[name].values])


def weighted_quantiles(values, weights):
    counts, edges = np.histogram(values, 4000, weights=weights)
    return np.interp(LEVELS, np.append(0, counts.cumsum()) / counts.sum(), edges)


class Quadrature:
    """The exact posterior of a ClosedFormEvent, on a grid in mass ratio and redshift."""

    def __init__(self, event, eos):
        low = max(0.3, event.mass_ratio - 5 * event.mass_ratio_error)
        high = min(1, event.mass_ratio + 5 * event.mass_ratio_error)
        grid = np.meshgrid(
            low + (high - low) * (np.arange(160) + 0.5) / 160, np.linspace(-4.5, 4.5, 45)
        )
        self.q, steps = (axis.ravel() for axis in grid)
        self.z = (1 + event.redshift) * np.exp(steps * event.redshift_error) - 1
        self.mass = masses(event.chirp_mass * (1 + event.redshift) / (1 + self.z), self.q)
        tides = [curves_at(eos, "tidal_deformability", m) for m in self.mass]
        self.radius = [curves_at(eos, "radius", m) for m in self.mass]
        held = self.mass[0] <= eos.maximum_mass.values[:, None]
        tilde = lambda_tilde(*self.mass, *tides)
        self.likelihood = held * np.exp(event.log_likelihood(self.z, self.q, tilde))

    def solve(self, mass_prior="pe", pe_mass_prior="components"):
        """EoS probabilities, and the quantiles of both radii and both masses."""
        if mass_prior == "pe":
            detector = self.mass[0] * (1 + self.z)
            prior = detector**2 if pe_mass_prior == "components" else 1.0
        else:  # d(m1, m2) / d(detector-frame chirp mass, q) is m1^2 over that constant mass
            prior = MASS_PRIORS.get(mass_prior, mass_prior)(*self.mass) * self.mass[0] ** 2
        joint = self.likelihood * prior
        radii = [weighted_quantiles(radius, joint) for radius in self.radius]
        mass = [weighted_quantiles(m, joint.sum(axis=0)) for m in self.mass]
        return joint.sum(axis=1) / joint.sum(), np.array(radii), np.array(mass)


def direct_evidence(m1, m2, tilde, eos, weights=None):
    """The paper's Eq. 12, word for word: scipy's KDE at 200 nodes for each EoS."""
    eta = m1 * m2 / (m1 + m2) ** 2
    kde = gaussian_kde([eta, tilde], weights=weights)
    nodes = np.linspace(eta.min(), eta.max(), 200)
    root = np.sqrt(np.maximum(1 - 4 * nodes, 0))
    mass = masses(np.average(eta**0.6 * (m1 + m2), weights=weights), (1 - root) / (1 + root))
    curves = lambda_tilde(*mass, *(curves_at(eos, "tidal_deformability", m) for m in mass))
    held = mass[0] <= eos.maximum_mass.values[:, None]
    return np.array(
        [np.trapezoid(kde([nodes, c]) * h, nodes) for c, h in zip(curves, held, strict=True)]
    )


def direct_radii(mass, evidence, eos, total=2_300_000):
    """The paper's Eqs. 15-18 for one star: draws in proportion from each EoS's KDE of radii."""
    held = mass <= eos.maximum_mass.values[:, None]
    probability = evidence * (held.sum(axis=1) >= 2)
    counts = np.rint(total * probability / probability.sum()).astype(int)
    rows = zip(curves_at(eos, "radius", mass), held, counts, strict=True)
    draws = np.hstack([gaussian_kde(r[h]).resample(n, seed=n)[0] for r, h, n in rows if n])
    return np.quantile(draws[(draws >= 5) & (draws <= 25)], LEVELS)


def lal_stars(lal_eos, points=20):
    """Maximum mass, then masses from 1 Msun to 0.05 below it with their radii and Lambdas."""
    family = lalsimulation.CreateSimNeutronStarFamily(lal_eos, 1)
    maximum = lalsimulation.SimNeutronStarFamMaxMassPerBranch(family, 0) / lal.MSUN_SI
    mass = np.round(np.linspace(1, maximum - 0.055, points), 2)
    radius, love = (
        np.array([look_up(m * lal.MSUN_SI, family, 0) for m in mass])
        for look_up in (
            lalsimulation.SimNeutronStarFamRadiusOfMassPerBranch,
            lalsimulation.SimNeutronStarFamLoveNumberK2OfMassPerBranch,
        )
    )
    return maximum, mass, radius / 1000, 2 / 3 * love * (radius / mass / lal.MRSUN_SI) ** 5


def textbook_star(pressure, energy, central_energy):
    """Mass, radius and Lambda by adaptive steps, for matter that is a power law between rows."""
    log_p, log_e = np.log(pressure), np.log(energy)
    slopes = np.diff(log_e) / np.diff(log_p)

    def change(x, state):
        (r, m, y), p, e = state, np.exp(x), np.exp(np.interp(x, log_p, log_e))
        softness = slopes[np.searchsorted(log_p, x) - 1] * e / p
        metric = 1 / (1 - 2 * m / r)
        gravity = (m + 4 * np.pi * r**3 * p) * metric / r**2
        source = 4 * np.pi * metric * (5 * e + 9 * p + (e + p) * softness) - 6 * metric / r**2
        dy = (
            y * y
            + y * metric * (1 + 4 * np.pi * r * r * (p - e))
            + r * r * (source - 4 * gravity**2)
        )
        return -p / ((e + p) * gravity) * np.array([1, 4 * np.pi * r * r * e, -dy / r])

    r, e, p = 10.0, central_energy, np.exp(np.interp(np.log(central_energy), log_e, log_p))
    span = np.log([p - 2 * np.pi / 3 * (e + p) * (e + 3 * p) * r * r, 1e-26])
    start = [r, 4 / 3 * np.pi * r**3 * e, 2]
    radius, mass, y = solve_ivp(change, span, start, rtol=1e-8, atol=1e-12, max_step=0.03).y[:, -1]
    c = mass / radius
    top = (1 - 2 * c) ** 2 * (2 + 2 * c * (y - 1) - y)
    bottom = 2 * c * (6 - 3 * y + 3 * c * (5 * y - 8)) + 3 * top * np.log(1 - 2 * c)
    bottom += 4 * c**3 * (13 - 11 * y + c * (3 * y - 2) + 2 * c * c * (1 + y))
    return mass / lal.MRSUN_SI, radius / 1000, 16 / 15 * top / bottom
