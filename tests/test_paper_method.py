import numpy as np
import pytest

import ccal
from tests.conftest import PRIORS, sample
from tests.references import MASS_PRIORS, direct_evidence, direct_radii
from tests.test_accuracy import CASES, repeats


@pytest.mark.parametrize("case", ["skewed", "at zero tides", "correlated", "at the maximum mass"])
def test_agrees_with_the_literal_recipe(eos, case):
    few = eos.isel(eos=slice(150))
    events = ccal.ingest(sample(CASES[case]), **PRIORS)
    m1, m2, tilde = (
        events[name].values for name in ("mass_1_source", "mass_2_source", "lambda_tilde")
    )
    results = ccal.run(events, few, method="paper").isel(mass_prior=0, event=0)
    literal = direct_evidence(m1, m2, tilde, few)
    likely = literal > 1e-3 * literal.max()
    np.testing.assert_allclose(
        np.exp(results.log_evidence[likely]), literal[likely], rtol=0.01, atol=1e-3 * literal.max()
    )
    tail = literal > 1e-60
    np.testing.assert_allclose(
        results.log_evidence[tail], np.log(literal[tail]), rtol=0.03, atol=0.05
    )
    radii = [direct_radii(mass, literal, few) for mass in (m1, m2)]
    np.testing.assert_allclose(results.radius, radii, atol=0.02)


def test_reweighting_weights_the_kde(eos):
    few, events = eos.isel(eos=slice(40)), ccal.ingest(sample(), **PRIORS)
    m1, m2, z = (events[name].values for name in ("mass_1_source", "mass_2_source", "redshift"))
    weights = MASS_PRIORS["double-gaussian"](m1, m2) / (1 + z) ** 2
    literal = direct_evidence(m1, m2, events.lambda_tilde.values, few, weights)
    found = ccal.evidence(events, few, mass_prior="double-gaussian", method="paper").log_evidence
    np.testing.assert_allclose(np.exp(found[0, 0]), literal, atol=0.005 * literal.max())


@pytest.mark.parametrize("case", ["skewed", "loud"])
def test_errors_match_the_scatter(eos, case):
    results = ccal.evidence(repeats(CASES[case], 100), eos, method="paper").isel(mass_prior=0)
    mean = results.log_evidence.mean("event")
    likely = results.isel(eos=(mean > mean.max() - 3).values)
    ratio = likely.log_evidence_error.mean("event") / likely.log_evidence.std("event", ddof=1)
    assert 1 / 1.5 < ratio.min() <= ratio.max() < 1.5
