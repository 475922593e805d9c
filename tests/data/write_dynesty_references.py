"""Remake the dynesty posteriors that the fast sampler is tested against.

    python -m tests.data.write_dynesty_references O5 FOLDER
    python -m tests.data.write_dynesty_references ECC FOLDER

Each takes about an hour on a core, and resumes from FOLDER if interrupted. Every parameter is
free. To save time the priors leave out space where the posterior is empty, and the script checks
that no sample comes near those cuts.
"""

import json
import sys
from pathlib import Path

import numpy as np
from bilby.core.prior import Constraint, Cosine, PriorDict, Uniform
from bilby.core.utils import logger
from bilby.gw.prior import UniformInComponentsChirpMass

from ccal.kernels.tides import chirp_mass, delta_coefficients, tilde_coefficients
from ccal.models.cosmology import redshift_at
from ccal.simulation.bilby_model import observe, prior_dict, with_constrained
from ccal.simulation.binaries import Binary, bounds_for
from ccal.simulation.binning import checked_likelihood
from ccal.simulation.detectors import known_network
from ccal.simulation.fast import sample_posterior
from ccal.simulation.nested import run_dynesty
from ccal.simulation.signal import Antennas

DISTANCES = {"O5": 390.0, "ECC": 150.0}
SETTINGS = {"nlive": 800, "naccept": 20, "walks": 100, "maxmcmc": 5000}
SLAB_SIGMAS = 10
COMPARED = ("lambda_tilde", "mass_ratio", "chirp_mass_source", "luminosity_distance", "theta_jn")
LEVELS = np.linspace(0.005, 0.995, 100)


def reference_binary(network):
    distance = DISTANCES[network]
    redshift = float(redshift_at(np.array([distance]), "Planck15")[0])
    angles = (0.95, 0.4, 0.7, 0.9, 1.1)
    return Binary(1.48, 1.27, 222.0, 570.0, 0.02, -0.01, distance, redshift, *angles)


def quiet_priors(binary, priors):
    time = priors["K1_time"].rescale(0.5)
    window = binary.chirp_mass - 6e-4, binary.chirp_mass + 10e-4
    priors["chirp_mass"] = UniformInComponentsChirpMass(*window)
    priors["K1_time"] = Uniform(time - 0.025, time + 0.01)
    return priors


def _terms(q, a, tilde, delta):
    d = (1 - q) / (1 + q)
    e, b = d * d, a * a
    spins = [d * a, e * d * a, b, e * b, tilde * b, delta * b, delta * a, tilde * d * a]
    return np.array([np.ones_like(q), e, e * e, e**3, tilde, tilde * e, tilde * e * e, *spins])


class SlabPriors(PriorDict):
    """A loud event's priors, in a slab of constant thickness around its thin curved ridge.

    The slab is a shear of flat priors, so the posterior inside it is unchanged.
    """

    def __init__(self, binary, network, priors):
        narrow = {
            "lambda_tilde": Uniform(150, 600),
            "delta_lambda_tilde": Uniform(-400, 400),
            "ra": Uniform(binary.ra - 0.02, binary.ra + 0.02),
            "dec": Cosine(binary.dec - 0.02, binary.dec + 0.02),
            "psi": Uniform(binary.psi - np.pi / 4, binary.psi + np.pi / 4, boundary="periodic"),
            "largest_spin": Constraint(0, priors["chi_1"].maximum),
        }
        super().__init__(dict(priors) | narrow, conversion_function=self._constrained)
        rough = sample_posterior(binary, network, np.random.default_rng(0))
        antennas = Antennas(network, binary.geocent_time)
        q, lambdas = rough["mass_2"] / rough["mass_1"], [rough["lambda_1"], rough["lambda_2"]]
        tides = [
            np.sum(np.multiply(f(q), lambdas), 0) for f in (tilde_coefficients, delta_coefficients)
        ]
        terms = _terms(q, (rough["chi_1"] - rough["chi_2"]) / 2, *tides)
        self._origin = np.array([0, binary.chirp_mass, binary.geocent_time])
        stiff = [
            (rough["chi_1"] + rough["chi_2"]) / 2,
            chirp_mass(rough["mass_1"], rough["mass_2"]),
            rough["geocent_time"]
            + antennas.delays(antennas.direction(rough["ra"], rough["dec"]))[3],
        ]
        stiff, scale = np.array(stiff).T - self._origin, np.linalg.norm(terms, axis=1)
        self._ridge = np.linalg.lstsq(terms.T / scale, stiff)[0] / scale[:, None]
        self._thickness = SLAB_SIGMAS * np.linalg.cholesky(
            np.cov((stiff - terms.T @ self._ridge).T)
        )

    def copy(self):
        return PriorDict(dict(self), conversion_function=self._constrained)

    @staticmethod
    def _constrained(sample):
        largest = np.maximum(abs(sample["chi_1"]), abs(sample["chi_2"]))
        return with_constrained(sample) | {"largest_spin": largest}

    def _middle(self, at, half_difference):
        tides = at["lambda_tilde"], at["delta_lambda_tilde"]
        return self._origin + _terms(at["mass_ratio"], half_difference, *tides).T @ self._ridge

    def rescale(self, keys, theta):
        unit, at = (
            dict(zip(keys, theta, strict=True)),
            dict(zip(keys, super().rescale(keys, theta), strict=True)),
        )
        depth = 2 * np.array([unit["chi_1"], unit["chirp_mass"], unit["H1_time"]]) - 1
        half = at["chi_2"]
        mean, at["chirp_mass"], at["H1_time"] = self._middle(at, half) + self._thickness @ depth
        at["chi_1"], at["chi_2"] = mean + half, mean - half
        return np.array([at[key] for key in keys])

    def depths(self, at):
        """From -1 to 1 across the slab."""
        stiff = np.array([(at["chi_1"] + at["chi_2"]) / 2, at["chirp_mass"], at["H1_time"]]).T
        offsets = stiff - self._middle(at, (at["chi_1"] - at["chi_2"]) / 2)
        return np.linalg.solve(self._thickness, offsets.T)


def margins(name, priors, posterior):
    """How near the samples come to each cut that was added, as a share of its half-width."""
    cut = ("chirp_mass", "K1_time") if name == "O5" else ("lambda_tilde", "ra", "dec")
    depths = [2 * priors[key].cdf(posterior[key]) - 1 for key in cut]
    depths += [] if name == "O5" else list(priors.depths(posterior))
    return 1 - np.quantile(np.abs(depths), 0.999, axis=1)


def main(name, folder):
    logger.setLevel("ERROR")
    binary, network, path = reference_binary(name), known_network(name), folder / f"{name}.json"
    kept = {}

    def narrowed(priors):
        own = quiet_priors(binary, priors) if name == "O5" else SlabPriors(binary, network, priors)
        return kept.setdefault("priors", own)

    if path.exists():
        priors = prior_dict(bounds_for(binary))
        priors.update(checked_likelihood(binary, network, observe(binary, network))[0].own_priors())
        narrowed(priors)
    else:
        settings = SETTINGS | {"print_progress": True, "print_method": "interval-60"}
        run_dynesty(binary, network, np.random.SeedSequence(1), path, settings, narrowed=narrowed)
    result = json.loads(path.read_text())
    posterior = {key: np.array(values) for key, values in result["posterior"]["content"].items()}
    print("Margins:", found := margins(name, kept["priors"], posterior))
    assert found.min() > 0.05
    record = {"settings": SETTINGS, "samples": posterior["ra"].size}
    record["likelihood_calls"] = result["num_likelihood_evaluations"]
    record |= {key: np.quantile(posterior[key], LEVELS).round(6).tolist() for key in COMPARED}
    Path(__file__).with_name(f"dynesty_{name}.json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
