"""Bayes factors between EoS."""

import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ccal
from ccal import CcalError, plots
from ccal.kernels.tides import component_masses, effective_tides
from tests.closed_form import ClosedFormEvent
from tests.conftest import PRIORS, command, sample


@pytest.fixture(scope="module")
def results(events):
    named = ccal.load_eos(["APR4", "SLy", "MPA1", "MS1"])
    return ccal.run(events.isel(event=[0, 1]), named, mass_prior=["pe", "uniform"])


def test_factors_sum_the_events(results):
    table = ccal.bayes_factors(results.drop_sel(eos="MS1"), "uniform", against="APR4")
    own = results.sel(mass_prior="uniform", eos=table.index)
    logs = (own.log_evidence - own.log_evidence.sel(eos="APR4")).values.astype(float)
    total = logs.sum(axis=0)
    assert table.log_bayes_factor.values == pytest.approx(total, abs=1e-5)
    assert table["log_bayes_factor[e1]"].values == pytest.approx(logs[1], abs=1e-5)
    errors = own.log_evidence_error.sel(eos=["SLy", "APR4"])
    assert table.error["SLy"] == pytest.approx(np.linalg.norm(errors))
    assert table.probability.values == pytest.approx(np.exp(total) / np.exp(total).sum(), 1e-5)
    assert list(table.log_bayes_factor) == sorted(table.log_bayes_factor, reverse=True)


def test_an_eos_beyond_the_samples_gets_a_limit(results):
    table = ccal.bayes_factors(results)
    assert table.index[table.is_upper_limit].tolist() == ["MS1"]
    assert np.isnan(table.error["MS1"])
    with pytest.raises(CcalError, match="MS1 lies beyond"):
        ccal.bayes_factors(results, against="MS1")
    arrows = [
        line
        for line in plots.best_eos(results, Figure().subplots()).lines
        if line.get_marker() == r"$\leftarrow$"
    ]
    assert arrows[0].get_xdata().tolist() == [table.log_bayes_factor["MS1"]]


def test_limits_lie_above_the_truth(eos):
    """For a narrow mass ratio and chirp mass, ln Z is a parabola in the EoS's Lambda-tilde."""
    event = ClosedFormEvent(1.2, 0.9, 0.002, 400, 40, redshift_error=1e-4)
    masses = component_masses(1.2, 0.9)
    lambdas = [eos.tidal_deformability.interp(mass=mass).to_series() for mass in masses]
    truth = -(((effective_tides(0.9, *lambdas)[0] - 400) / 40) ** 2) / 2
    for seed in range(5):
        table = ccal.bayes_factors(ccal.run(ccal.ingest(sample(event, seed=seed), **PRIORS), eos))
        limits = table.log_bayes_factor[table.is_upper_limit]
        assert limits.size > 100
        assert np.mean(limits > truth[limits.index]) > 0.97


def test_no_event_is_dropped_unasked(eos, tmp_path):
    soft = sample(ClosedFormEvent(1.2, 0.9, 0.03, 10, 3))
    events = ccal.ingest({"usual": sample(), "soft": soft}, **PRIORS)
    results = ccal.run(events, ccal.load_eos(["SLy", "MPA1"]), to=tmp_path / "results")
    with pytest.raises(CcalError, match=r"soft cannot be combined.*no_eos_supports"):
        ccal.bayes_factors(results)
    options = ("--bayes", "--csv", "--exclude", "soft", "--against", "MPA1")
    printed = command("summary", "results", *options, cwd=tmp_path).stdout
    table = pd.read_csv(io.StringIO(printed), index_col="eos")
    expected = -results.log_evidence.sel(event="usual").diff("eos").values.item()
    assert table.log_bayes_factor["SLy"] == pytest.approx(expected, abs=1e-4)
