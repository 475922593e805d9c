"""Events whose likelihood has a closed form, for the benchmarks and the tests."""

from dataclasses import dataclass

import numpy as np

from ccal.kernels.tides import component_masses, delta_coefficients, tilde_coefficients
from ccal.kernels.types import Floats

LAMBDA_MAX, DELTA_LAMBDA_MAX, MIN_MASS_RATIO = 5000.0, 1000.0, 0.3
_DETECTOR_CHIRP_ERROR = 1e-5


@dataclass(frozen=True)
class ClosedFormEvent:
    """L = N(ln(1 + z)) N(q) S(Lambda-tilde), at an all but exact detector-frame chirp mass.

    S is a Gaussian that is stretched by `skew` on its high side, and whose centre moves by
    `slope` per unit of q. The PE's prior is flat in ln(1 + z) and in the detector-frame masses.
    """

    chirp_mass: float  # source frame, at `redshift`
    mass_ratio: float
    mass_ratio_error: float
    lambda_tilde: float
    lambda_tilde_error: float
    skew: float = 0.0
    slope: float = 0.0
    redshift: float = 0.05
    redshift_error: float = 0.005  # of ln(1 + z)

    def log_likelihood(self, redshift: Floats, q: Floats, tilde: Floats) -> Floats:
        stretch = np.log((1 + redshift) / (1 + self.redshift)) / self.redshift_error
        asymmetry = (q - self.mass_ratio) / self.mass_ratio_error
        tides = (tilde - self._tidal_centre(q)) / self.lambda_tilde_error
        if self.skew:
            tides = np.log(np.maximum(1 + self.skew * tides, 1e-9)) / self.skew
        return np.asarray(-(stretch**2 + asymmetry**2 + tides**2) / 2)

    def sample(
        self,
        count: int,
        rng: np.random.Generator,
        tidal_prior: str = "components",
        pe_mass_prior: str = "components",
    ) -> dict[str, Floats]:
        """Exact posterior samples, by rejection, as columns that `ccal.ingest` takes."""
        batches, found = [], 0
        while found < count:
            batches.append(self._accepted(8 * count, rng, tidal_prior, pe_mass_prior))
            found += batches[-1].shape[1]
        names = ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2", "redshift")
        return dict(zip(names, np.hstack(batches)[:, :count], strict=True))

    def _tidal_centre(self, q: Floats) -> Floats:
        return self.lambda_tilde + self.slope * (q - self.mass_ratio)

    def _accepted(
        self, count: int, rng: np.random.Generator, tidal_prior: str, pe_mass_prior: str
    ) -> Floats:
        normal = rng.standard_normal((4, count))
        stretch = (1 + self.redshift) * np.exp(self.redshift_error * normal[0])
        q = self.mass_ratio + self.mass_ratio_error * normal[1]
        tides = normal[2]
        if self.skew:
            tides = np.expm1(self.skew * (tides + self.skew)) / self.skew
        tilde = self._tidal_centre(q) + self.lambda_tilde_error * tides
        keep = (q > MIN_MASS_RATIO) & (q <= 1) & (tilde > 0) & (tilde < LAMBDA_MAX)
        stretch, q, tilde, jitter = stretch[keep], q[keep], tilde[keep], normal[3, keep]
        chirp = self.chirp_mass * (1 + self.redshift) * (1 + _DETECTOR_CHIRP_ERROR * jitter)
        mass_1, mass_2 = component_masses(chirp / stretch, q)

        # Choose a point on the line of constant Lambda-tilde, and weigh it by the line's length.
        (a, b), (c, d) = tilde_coefficients(q), delta_coefficients(q)
        along = rng.random(q.size)
        if tidal_prior == "tilde":
            delta = DELTA_LAMBDA_MAX * (2 * along - 1)
            lambda_1 = (d * tilde - b * delta) / (a * d - b * c)
            weight = np.ones(q.size)
        else:
            lambda_1 = along * tilde / a
            weight = tilde / (a * b)
        lambda_2 = (tilde - a * lambda_1) / b
        if tidal_prior == "components":
            weight *= np.maximum(lambda_1, lambda_2) < LAMBDA_MAX
        elif tidal_prior == "tilde-positive":
            weight *= abs(a * d - b * c) * (abs(c * lambda_1 + d * lambda_2) < DELTA_LAMBDA_MAX)
        if pe_mass_prior == "components":
            weight *= (1 + q) ** 0.4 / q**1.2
        accepted = rng.random(q.size) * weight.max(initial=0) < weight
        return np.array([mass_1, mass_2, lambda_1, lambda_2, stretch - 1])[:, accepted]
