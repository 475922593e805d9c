"""Detectors, likelihoods and the fast sampler, against LAL, bilby and long dynesty runs."""

import json

import bilby
import lal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccal import CcalError
from ccal.kernels.tides import chirp_mass
from ccal.kernels.weights import effective_size
from ccal.models.cosmology import redshift_at
from ccal.simulation import fast
from ccal.simulation.annealing import Weighted, thinned
from ccal.simulation.bilby_model import as_sampled, observe
from ccal.simulation.binaries import bounds_for
from ccal.simulation.binning import checked_likelihood, full_likelihood
from ccal.simulation.detectors import known_network
from ccal.simulation.distances import distance_prior
from ccal.simulation.network_file import load_network
from ccal.simulation.overlaps import Overlaps
from ccal.simulation.signal import Antennas
from tests.conftest import FIXTURES
from tests.data.write_dynesty_references import COMPARED, LEVELS, reference_binary

bilby.core.utils.logger.setLevel("ERROR")
NETWORKS = {name: known_network(name) for name in ("O5", "A#", "ECC")}


def moved(distance, **changes):
    redshift = float(redshift_at(np.array([distance]), "Planck15")[0])
    binary = reference_binary("O5")
    return binary._replace(luminosity_distance=distance, redshift=redshift, **changes)


HEAVY = {"mass_1_source": 2.0, "mass_2_source": 1.8, "lambda_1": 15.0, "lambda_2": 50.0}
STIFF = {"mass_1_source": 1.9, "mass_2_source": 1.1, "lambda_1": 400.0, "lambda_2": 4000.0}
CASES = {
    "threshold": ("O5", moved(470.0, theta_jn=1.05, **HEAVY)),
    "early-taper": ("A#", moved(120.0, **STIFF)),
    "loud": ("ECC", moved(150.0)),
    "loudest": ("ECC", moved(37.0, theta_jn=0.05)),
}


def columns_of(samples):
    points = as_sampled(samples)
    columns = {name: np.array([point[name] for point in points]) for name in points[0]}
    return columns | {"chirp_mass_source": columns["chirp_mass"] / (1 + samples["redshift"])}


@given(st.floats(0, 6.28), st.floats(-1.57, 1.57), st.floats(0, 3.14), st.floats(1e6, 1.5e9))
def test_antenna_patterns_and_delays_are_lals(ra, dec, psi, time):
    for network in NETWORKS.values():
        antennas = Antennas(network, time)
        direction = antennas.direction(ra, dec)
        patterns = antennas.patterns(direction) * np.exp(-2j * psi)
        delays = antennas.delays(direction)
        for detector, pattern, delay in zip(network.detectors, patterns, delays, strict=True):
            known = lal.cached_detector_by_prefix[detector.name]
            sidereal = lal.GreenwichMeanSiderealTime(time)
            expected = lal.ComputeDetAMResponse(known.response, ra, dec, psi, sidereal)
            assert pattern == pytest.approx(complex(*expected), abs=1e-5)
            expected = lal.TimeDelayFromEarthCenter(known.location, ra, dec, time)
            assert delay == pytest.approx(expected, abs=1e-9)


def test_the_a_plus_curve_has_its_published_range():
    """A+ is designed to see 1.4 + 1.4 Msun to 330 Mpc on average, at an SNR of 8."""
    hanford = NETWORKS["O5"].detectors[0]
    masses = {"mass_1_source": 1.4, "mass_2_source": 1.4, "redshift": 0.0}
    overlaps = Overlaps(reference_binary("O5")._replace(**masses), NETWORKS["O5"])
    assert hanford.curve_name == "A+"
    assert np.sqrt(overlaps.power[0].sum()) / 8 / 2.264 == pytest.approx(330, rel=0.08)


def test_the_distance_prior_is_bilbys():
    distance, density = distance_prior((44.0, 475.0))
    prior = bilby.gw.prior.UniformSourceFrame(44, 475, "Planck15", "luminosity_distance")
    ratio = density[1:-1] / prior.prob(distance[1:-1])
    assert np.ptp(ratio) / ratio.mean() < 2e-3


@pytest.mark.parametrize("case", CASES)
def test_both_likelihoods_match_bilbys_full_one_across_the_posterior(case):
    network, binary = NETWORKS[CASES[case][0]], CASES[case][1]
    samples = fast.sample_posterior(binary, network, np.random.default_rng(0))
    assert effective_size(np.log(samples["weight"])) >= 2000
    assert np.unique(samples["luminosity_distance"]).size == samples["weight"].size

    # In 64 s of data, the band's edge is half a bin out, which the faintest samples can show.
    interferometers = observe(binary, network, duration=256 if case == "loudest" else 64)
    snr = np.linalg.norm([one.meta_data["optimal_SNR"] for one in interferometers])
    assert Overlaps(binary, network).snr == pytest.approx(snr, rel=1e-3)
    assert 10 < snr < 2200
    order = np.argsort(samples["log_likelihood"])
    chosen = order[np.geomspace(1, order.size, 15).astype(int) - 1]
    points = as_sampled({name: values[chosen] for name, values in samples.items()})
    full = full_likelihood(network, interferometers)
    expected = np.array([full.log_likelihood_ratio(point) for point in points])
    print(case, snr, worst := abs(samples["log_likelihood"][chosen] - expected + snr**2 / 2).max())
    assert worst < 0.05

    binned, _ = checked_likelihood(binary, network, interferometers)
    timed = [binned.timed(point) for point in points]
    ours = np.array([binned.log_likelihood_ratio(point) for point in timed])
    assert ours == pytest.approx(expected, abs=0.15)  # the faintest samples included
    bilbys = bilby.gw.likelihood.RelativeBinningGravitationalWaveTransient.log_likelihood_ratio
    assert ours == pytest.approx([bilbys(binned, point) for point in timed], abs=0.01, rel=1e-8)


def test_short_data_give_the_likelihood_of_the_whole_signal():
    """From 10 Hz the signal lasts a quarter of an hour, and bilby is given 64 s."""
    network, binary = NETWORKS["A#"], moved(150.0)
    samples = fast.sample_posterior(binary, network, np.random.default_rng(0), 100)
    interferometers = observe(binary, network, duration=1024)
    full = full_likelihood(network, interferometers)
    expected = [full.log_likelihood(point) for point in as_sampled(samples)[:3]]
    assert samples["log_likelihood"][:3] == pytest.approx(expected, abs=0.02)


def test_gaussian_noise_has_unit_variance():
    network, binary = NETWORKS["O5"], moved(400.0)
    clean, noisy = observe(binary, network), observe(binary, network, np.random.default_rng(0))
    for without, one in zip(clean, noisy, strict=True):
        noise = one.whitened_frequency_domain_strain - without.whitened_frequency_domain_strain
        assert np.std(noise[one.frequency_mask][10:].real) == pytest.approx(1, rel=0.01)


def ks_distances(name, seed):
    reference = json.loads((FIXTURES / f"dynesty_{name}.json").read_text())
    rng = np.random.default_rng(seed)
    samples = fast.sample_posterior(reference_binary(name), NETWORKS[name], rng)
    columns, weight = columns_of(samples), samples["weight"] / samples["weight"].sum()
    return {
        key: abs((columns[key] < np.array(reference[key])[:, None]) @ weight - LEVELS).max()
        for key in COMPARED
    }


@pytest.mark.parametrize("name", ["O5", "ECC"])
def test_the_fast_sampler_agrees_with_dynesty(name):
    assert max(ks_distances(name, 0).values()) <= 0.06


def test_one_detector_gives_the_distance_that_brute_force_does(tmp_path):
    """It measures only distance over antenna response, so any sky and orientation will do."""
    (tmp_path / "one.yaml").write_text("detectors: {site: Hanford, curve: CE-40}")
    network, binary = load_network(str(tmp_path / "one.yaml")), moved(200.0)
    rng = np.random.default_rng(0)
    samples, truth = fast.sample_posterior(binary, network, rng), Overlaps(binary, network)
    zenith, tilt = rng.uniform(-1, 1, (2, 400_000))
    azimuth, psi = rng.uniform(0, 2 * np.pi, (2, zenith.size))
    even, odd = (1 + zenith**2) / 2 * np.cos(2 * azimuth), zenith * np.sin(2 * azimuth)
    plus, cross = even * np.cos(psi) - odd * np.sin(psi), even * np.sin(psi) + odd * np.cos(psi)
    distance = np.hypot(plus * (1 + tilt**2) / 2, cross * tilt) / abs(truth.factors[0])
    prior = bilby.gw.prior.UniformSourceFrame(44, 475, "Planck15", "luminosity_distance")
    levels, options = [0.05, 0.25, 0.5, 0.75, 0.95], {"method": "inverted_cdf"}
    expected = np.quantile(distance, levels, weights=prior.prob(distance) * distance, **options)
    below = samples["luminosity_distance"] < expected[:, None]
    assert np.average(below, 1, samples["weight"]) == pytest.approx(levels, abs=0.035)


def test_a_shortfall_is_an_error(monkeypatch):
    monkeypatch.setattr(fast, "MOST_ROUNDS", 1)
    with pytest.raises(CcalError, match=r"reached \d+ of 2000 effective samples"):
        fast.sample_posterior(CASES["threshold"][1], NETWORKS["O5"], np.random.default_rng(0))


def test_bounds_are_the_papers_unless_they_exclude_the_truth():
    usual = bounds_for(moved(100.0))
    assert usual[1:] == ((0.125, 1), (0.5, 5), (-0.1, 0.1), (0, 5000), (-1000, 1000), (44, 475))
    assert np.mean(usual.chirp_mass) == pytest.approx(chirp_mass(1.48, 1.27) * 1.0222, rel=1e-3)
    wide = bounds_for(moved(1000.0, chi_2=-0.15))
    assert (wide.luminosity_distance, wide.chi) == ((44, 2000), (-0.3, 0.3))


@given(st.integers(0, 1000), st.floats(0.1, 3))
def test_thinning_keeps_the_total_weight_and_repeats_nothing(seed, spread):
    rng = np.random.default_rng(seed)
    log_weight, index = rng.normal(0, spread, 5000), np.arange(5000)
    kept = thinned(Weighted(index[None], log_weight, log_weight, index), 500, rng)
    assert np.unique(kept.values).size == kept.values.size == pytest.approx(500, abs=5)
    assert np.exp(kept.log_weight).sum() == pytest.approx(np.exp(log_weight).sum(), rel=0.01)
