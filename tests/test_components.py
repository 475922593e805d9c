"""`--method components` against quadrature of likelihoods that know both Lambdas."""

import numpy as np
import pytest

import ccal
from ccal import CcalError
from ccal.graph.joint import laid_out
from ccal.models.packing import unpack
from tests.conftest import PRIORS, sample
from tests.references import curves_at, masses, weighted_quantiles

CHIRP, CHIRP_ERROR, Q, Q_ERROR = 1.2, 0.003, 0.85, 0.03
# Of Lambda1 and Lambda2: means, sigmas and correlation; and the shift of Lambda1 per sigma of q.
CASES = {
    "separate": ((230, 620), (40, 70), 0.0, 0),
    "tilde-like": ((230, 620), (150, 280), -0.97, 0),
    "at-the-edge": ((60, 700), (120, 150), -0.6, 40),
}


def log_likelihood(case, q, first, second):
    means, sigmas, correlation, slope = CASES[case]
    x = (first - means[0] - slope * (q - Q) / Q_ERROR) / sigmas[0]
    y = (second - means[1]) / sigmas[1]
    return -(x * x - 2 * correlation * x * y + y * y) / (2 - 2 * correlation**2)


def posterior(case, seed, count=4000):
    means, sigmas, correlation, slope = CASES[case]
    chirp, q, x, y = np.random.default_rng(seed).standard_normal((4, 3 * count))
    first = means[0] + slope * q + sigmas[0] * x
    second = means[1] + sigmas[1] * (correlation * x + np.sqrt(1 - correlation**2) * y)
    kept = np.flatnonzero((first > 0) & (second > 0) & (Q + Q_ERROR * q < 1))[:count]
    columns = *masses(CHIRP + CHIRP_ERROR * chirp, Q + Q_ERROR * q), first, second
    names = ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2")
    return {name: values[kept] for name, values in zip(names, columns, strict=True)}


def quadrature(case, eos, branches=("tidal_deformability",) * 2):
    x, y = (
        axis.ravel() for axis in np.meshgrid(np.linspace(-4, 4, 17), np.linspace(-4.5, 4.5, 61))
    )
    mass = masses(CHIRP + CHIRP_ERROR * x, Q + Q_ERROR * y)
    tides = (curves_at(eos, name, m) for name, m in zip(branches, mass, strict=True))
    return np.exp(log_likelihood(case, Q + Q_ERROR * y, *tides) - (x * x + y * y) / 2), mass


def probabilities(results):
    weight = np.exp(results.log_evidence.values[0].astype(float))
    return weight / weight.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("case", CASES)
def test_probabilities_radii_and_errors_match_quadrature(eos, case):
    events = ccal.ingest({str(seed): posterior(case, seed) for seed in range(12)}, **PRIORS)
    results = ccal.run(events, eos, method="components", draws=4000)
    terms, mass = quadrature(case, eos)
    exact, found = terms.sum(axis=1) / terms.sum(), probabilities(results)
    print(case, variation := abs(found - exact).sum(axis=1).mean() / 2)
    assert variation < 0.02
    radius = weighted_quantiles(curves_at(eos, "radius", mass[0]), terms)
    assert abs(results.radius.values[0, :, 0] - radius).mean() < 0.02
    assert results.radius_samples[0, :, 0].median() == pytest.approx(radius[2], abs=0.02)
    probable = exact > 0.1 * exact.max()
    scatter = results.log_evidence.values[0][:, probable].std(axis=0, ddof=1).mean()
    print(ratio := results.log_evidence_error.values[0][:, probable].mean() / scatter)
    assert 0.8 < ratio < 2.6  # they are on the safe side


def test_twin_stars_are_told_apart_where_lambda_tilde_cannot(eos):
    """The heavier star is a compact twin, and a softer ordinary EoS has the same Lambda-tilde."""
    pair = eos.isel(eos=np.argsort(abs(eos.tidal_deformability.sel(mass=1.27).values - 700))[:2])
    pair = pair.copy(deep=True).assign(twin_radius=pair.radius * np.nan)
    pair["twin_tidal_deformability"] = pair.tidal_deformability * np.nan
    dense = pair.mass > 1.38
    pair.twin_radius[0] = pair.radius[0].where(dense) - 2
    pair.twin_tidal_deformability[0] = pair.tidal_deformability[0].where(dense) * 0.2
    pair.tidal_deformability[1] *= 0.68
    events = ccal.ingest({"twin": posterior("at-the-edge", 0)}, **PRIORS)
    both = ("twin_tidal_deformability", "tidal_deformability")
    ordinary = quadrature("at-the-edge", pair)[0].sum(axis=1)
    twin = quadrature("at-the-edge", pair.isel(eos=[0]), both)[0].sum()
    exact = np.log((twin + ordinary[0]) / 2 / ordinary[1])
    found = {
        method: -ccal.evidence(events, pair, method=method).log_evidence.diff("eos").item()
        for method in ("default", "components")
    }
    assert found["components"] == pytest.approx(exact, abs=0.12)
    assert abs(found["default"] - exact) > 0.5


@pytest.mark.parametrize("prior", ["components", "tilde", "tilde-positive"])
def test_it_adds_nothing_where_only_lambda_tilde_is_measured(eos, prior):
    events = ccal.ingest(sample(count=4000, tidal_prior=prior), tidal_prior=prior)
    default, both = (
        probabilities(ccal.run(events, eos, method=m)) for m in ("default", "components")
    )
    assert abs(default - both).sum() / 2 < 0.025


@pytest.mark.parametrize("method", ["default", "components"])
def test_a_stored_model_gives_the_stored_evidences(eos, method):
    results = ccal.run(ccal.ingest(posterior("at-the-edge", 0), **PRIORS), eos, method=method)
    again = unpack(results.event_model.values[0, 0]).evidence(laid_out(results))[0]
    stored = results.log_evidence.values[0, 0]
    probable = stored > stored.max() - 4
    assert again[probable] == pytest.approx(stored[probable], abs=0.03)


def test_an_event_without_both_lambdas_is_refused(eos):
    table = sample()
    table["lambda_tilde"] = (table.pop("lambda_1") + table.pop("lambda_2")) / 2
    with pytest.raises(CcalError, match="event: its PE did not sample both Lambdas"):
        ccal.run(ccal.ingest(table, tidal_prior="tilde"), eos, method="components")


def test_a_real_event_barely_changes(shared, eos):
    file = shared / "posteriors" / "low_spin_PhenomPNRT_posterior_samples.dat.gz"
    events = ccal.ingest(file, tidal_prior="components")
    default, both = (
        ccal.run(events, eos, method=m).radius.values for m in ("default", "components")
    )
    assert both == pytest.approx(default, abs=0.12)
