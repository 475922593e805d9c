"""The default method against quadrature. `pytest -s` prints the measured figures."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import ccal
from tests.closed_form import ClosedFormEvent
from tests.conftest import PRIORS, sample
from tests.references import Quadrature, curves_at, lambda_tilde, masses

CASES = {
    "skewed": ClosedFormEvent(1.186, 0.87, 0.1, 250, 180, 0.3, 300, 0.01, 0.002),
    "quiet": ClosedFormEvent(1.2, 0.85, 0.12, 300, 600, 0.2, 500, 0.07, 0.012),
    "at zero tides": ClosedFormEvent(1.6, 0.9, 0.12, 20, 300, 0.3, 0, 0.06, 0.012),
    "at equal mass": ClosedFormEvent(1.25, 1.0, 0.1, 400, 90, 0.1, 600, 0.05, 0.008),
    "loud": ClosedFormEvent(1.2, 0.9, 0.04, 500, 15, 0, 300, 0.05, 0.002),
    "correlated": ClosedFormEvent(1.3, 0.8, 0.05, 300, 8, 0, 800, 0.05, 0.001),
    "at the maximum mass": ClosedFormEvent(1.6, 0.75, 0.05, 70, 15, 0.1, 100, 0.05, 0.004),
    "distant": ClosedFormEvent(1.3, 0.8, 0.15, 200, 500, 0.2, 0, 0.5, 0.05),
    "distance-limited": ClosedFormEvent(1.2, 0.99, 0.03, 500, 5, 0, 0, 0.08, 0.01),
}
TIDAL_PRIORS = ["components", "tilde", "tilde-positive"]
MASS_PRIORS = ["pe", "uniform", "double-gaussian"]


@pytest.fixture(scope="module")
def exact(eos):
    grids = cache(lambda case: Quadrature(CASES[case], eos))
    return cache(lambda case, *priors: grids(case).solve(*priors))


def repeats(event, count, size=4000, **priors):
    priors = PRIORS | priors
    return ccal.ingest({f"{i}": sample(event, size, i, **priors) for i in range(count)}, **priors)


def probabilities(results):
    evidence = np.exp(results.log_evidence.astype(float))
    return (evidence / evidence.sum("eos")).values


@pytest.mark.parametrize("pe_mass_prior", ["components", "chirp-q"])
@pytest.mark.parametrize("tidal_prior", TIDAL_PRIORS)
def test_probabilities_and_quantiles_match_quadrature(eos, exact, tidal_prior, pe_mass_prior):
    errors = np.empty((len(CASES), len(MASS_PRIORS), 3))
    for i, (case, event) in enumerate(CASES.items()):
        events = repeats(event, 8, tidal_prior=tidal_prior, pe_mass_prior=pe_mass_prior)
        results = ccal.run(events, eos, mass_prior=MASS_PRIORS)
        assert (results.status == "ok").all()
        for j, prior in enumerate(MASS_PRIORS):
            probability, radius, mass = exact(case, prior, pe_mass_prior)
            errors[i, j] = (
                abs(probabilities(results)[j] - probability).sum(axis=1).mean() / 2,
                abs(results.radius.values[j] - radius).mean(),
                abs(results.mass.values[j] - mass).mean(),
            )
    print(
        tidal_prior,
        pe_mass_prior,
        "mean",
        errors.mean(axis=(0, 1)),
        "worst",
        errors.max(axis=(0, 1)),
    )
    assert np.all(errors.mean(axis=0) <= [0.025, 0.025, 0.003])  # under each mass prior
    assert np.all(errors <= [0.03, 0.06, 0.008])  # and no single case is far off


@pytest.mark.parametrize("case", ["skewed", "at zero tides", "correlated", "at the maximum mass"])
def test_bias_is_far_below_the_noise(eos, exact, case):
    results = ccal.run(repeats(CASES[case], 2, size=150_000), eos)
    probability, radius, _ = exact(case, "pe")
    assert abs(probabilities(results)[0].mean(axis=0) - probability).sum() / 2 < 0.008
    assert abs(results.radius.values[0].mean(axis=0) - radius).max() < 0.015


@pytest.mark.parametrize("case", CASES)
def test_errors_match_the_scatter(eos, exact, case):
    priors = ["pe", "double-gaussian"]
    results = ccal.evidence(repeats(CASES[case], 200), eos, mass_prior=priors)
    for prior in priors:
        probability = exact(case, prior)[0]
        likely = results.sel(mass_prior=prior).isel(eos=probability > 0.05 * probability.max())
        ratio = likely.log_evidence_error.mean("event") / likely.log_evidence.std("event", ddof=1)
        print(case, prior, float(ratio.min()), float(ratio.max()))
        assert 1 / 1.5 < ratio.min() <= ratio.max() < 1.5


def test_repeated_rows_count_once(eos):
    once = sample()
    thrice = {name: np.repeat(values, 3) for name, values in once.items()}
    results = ccal.run(ccal.ingest({"once": once, "thrice": thrice}, **PRIORS), eos).isel(
        mass_prior=0
    )
    np.testing.assert_allclose(results.effective_sample_size, 2000, rtol=1e-3)
    np.testing.assert_allclose(*results.log_evidence_error, rtol=0.02)
    np.testing.assert_allclose(*results.radius, atol=1e-3)


def test_intervals_cover_the_truth(eos):
    """Masses and EoS come from the priors of the analysis, and the data from the likelihood."""
    rng, count = np.random.default_rng(1), 1200
    q = rng.uniform(0.6, 1, count)
    stretch = 1.05 * np.exp(rng.uniform(-0.04, 0.04, count))
    true_mass = np.array(masses(1.27 / stretch, q))
    chosen = eos.isel(eos=rng.integers(eos.sizes["eos"], size=count))
    tides, true_radius = (
        np.array([np.diag(curves_at(chosen, name, m)) for m in true_mass])
        for name in ("tidal_deformability", "radius")
    )
    tilde, tables = lambda_tilde(*true_mass, *tides), {}
    for i in range(count):
        error, noise = rng.choice([25, 80, 250]), rng.standard_normal(3)
        seen = stretch[i] * np.exp(0.004 * noise[0])
        event = ClosedFormEvent(
            1.27 / seen,
            q[i] + 0.05 * noise[1],
            0.05,
            tilde[i] + error * noise[2],
            error,
            0,
            0,
            seen - 1,
            0.004,
        )
        tables[str(i)] = event.sample(1500, rng, "components", "chirp-q")
    radius = ccal.run(ccal.ingest(tables, tidal_prior="components"), eos).radius[0]
    low, high = radius.sel(quantile=[0.05, 0.95]).transpose("quantile", "star", "event").values
    covered = np.mean((low < true_radius) & (true_radius < high), axis=1)
    print("coverage", covered)
    np.testing.assert_allclose(covered, 0.9, atol=3 * np.sqrt(0.09 / count))


def test_an_eos_beyond_the_samples_is_unlikely_but_not_vetoed(eos):
    results = ccal.run(repeats(CASES["loud"], 1), eos).isel(mass_prior=0, event=0)
    far = results.isel(eos=(eos.radius.sel(mass=1.4) > 14).values)
    assert np.isfinite(far.log_evidence).all()
    assert far.log_evidence.max() < results.log_evidence.max() - 15
    assert far.log_evidence_error.min() > 3


def test_a_stray_sample_makes_no_spike(eos, exact):
    columns = sample(CASES["loud"], 4000)
    columns["lambda_1"][0] = columns["lambda_2"][0] = 1000
    results = ccal.run(ccal.ingest(columns, **PRIORS), eos)
    assert abs(probabilities(results) - exact("loud", "pe")[0]).sum() / 2 < 0.04


def test_a_posterior_cut_off_by_the_tidal_prior_is_level_up_to_the_cut(eos):
    event = replace(CASES["quiet"], redshift_error=0.001, mass_ratio_error=0.03)
    columns = sample(event, 30_000, tidal_prior="tilde")
    kept = lambda_tilde(*list(columns.values())[:4]) < 900
    events = ccal.ingest(
        {name: values[kept] for name, values in columns.items()}, tidal_prior="tilde"
    )
    inside = eos.isel(eos=(eos.tidal_deformability.sel(mass=1.38) < 780).values)
    found = probabilities(ccal.evidence(events, inside))[0, 0]
    probability = Quadrature(event, inside).solve()[0]
    assert abs(found - probability).sum() / 2 < 0.025
    np.testing.assert_allclose(found, probability, rtol=0.15)


def test_one_eos_cuts_masses_at_its_maximum(eos):
    event = CASES["at the maximum mass"]
    near = abs(eos.maximum_mass - 2.12) + abs(eos.tidal_deformability.sel(mass=1.6) - 230) / 500
    one = eos.isel(eos=[int(near.argmin("eos"))])
    results = ccal.run(repeats(event, 1, size=40_000), one, draws=20_000)
    _, radius, mass = Quadrature(event, one).solve()
    np.testing.assert_allclose(results.mass[0, 0], mass, atol=0.005)
    np.testing.assert_allclose(results.radius[0, 0], radius, atol=0.04)
    assert results.mass_samples.max() <= one.maximum_mass.item() + 1e-6
