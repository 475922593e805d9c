"""The graph: laziness, chunks, draws and statuses."""

from dataclasses import replace

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from dask.utils import key_split
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import ccal
from ccal.kernels.tides import effective_tides
from tests.closed_form import ClosedFormEvent
from tests.conftest import PRIORS, TYPICAL, sample
from tests.references import LEVELS, curves_at


def refuse_to_compute(*arguments, **options):
    raise AssertionError("Dask computed early")


def test_lazy_on_stores_with_named_tasks(events, eos, tmp_path):
    stored = ccal.save(events, tmp_path / "events"), ccal.save(eos, tmp_path / "eos")
    options = {"mass_prior": ["pe", "uniform"], "eos_prior": "flat-radius", "draws": 10}
    with dask.config.set(scheduler=refuse_to_compute):
        results = ccal.run(*stored, **options)
    stages = {key_split(key) for key in results.__dask_graph__()}
    assert {"tabulate-likelihood", "evidence", "weigh-eos", "quantiles", "draw-stars"} <= stages
    xr.testing.assert_identical(results.compute(), ccal.run(events, eos, **options))


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("chunks", [{"event": 2, "eos": 77}, {"event": 5, "eos": 513}])
def test_chunks_change_no_bit(events, eos, chunks, method):
    options = {"mass_prior": ["pe", "double-gaussian"], "draws": 500, "seed": 3, "method": method}
    xr.testing.assert_identical(
        ccal.run(events, eos, chunks=chunks, **options), ccal.run(events, eos, **options)
    )


def test_an_event_does_not_depend_on_its_company(events, eos):
    whole = ccal.run(events, eos, mass_prior=["uniform", "pe"], draws=100)
    part = ccal.run(events.sel(event=["e3", "e1"]), eos, draws=100)
    xr.testing.assert_equal(part, whole.sel(event=["e3", "e1"], mass_prior=["pe"]))
    single = ccal.evidence(events.sel(event="e2"), eos.sel(eos="spectral-7"))
    assert single.log_evidence.item() == whole.log_evidence.sel(mass_prior="pe", event="e2")[7]


@pytest.mark.parametrize("method", ["default", "paper"])
def test_draws_follow_the_quantiles_and_the_evidence(events, eos, method):
    results = ccal.run(events.isel(event=[4]), eos, draws=400_000, method=method)
    results = results.isel(mass_prior=0, event=0)
    for name, tolerance in (("radius", 0.008), ("mass", 0.003)):
        drawn = np.quantile(results[f"{name}_samples"], LEVELS, axis=1).T
        np.testing.assert_allclose(drawn, results[name], atol=tolerance)
    evidence = np.exp(results.log_evidence.values.astype(float))
    expected, counts = (
        400_000 * evidence / evidence.sum(),
        np.bincount(results.eos_samples, minlength=600),
    )
    assert np.all(abs(counts - expected) < 5 * np.sqrt(expected + 1))
    assert results.effective_eos_count == pytest.approx(evidence.sum() ** 2 / np.sum(evidence**2))


def test_each_draw_lies_on_its_own_curve(events, eos):
    results = ccal.run(events, eos, draws=200).isel(mass_prior=0, event=1)
    chosen = eos.isel(eos=results.eos_samples.values)
    for mass, radius in zip(
        results.mass_samples.values, results.radius_samples.values, strict=True
    ):
        np.testing.assert_allclose(np.diag(curves_at(chosen, "radius", mass)), radius, atol=1e-4)
    assert (results.mass_samples.sel(star=1) >= results.mass_samples.sel(star=2)).all()
    other = ccal.run(events, eos, draws=200, seed=1).isel(mass_prior=0, event=1)
    assert (other.eos_samples != results.eos_samples).mean() > 0.9


@pytest.mark.parametrize("method", ["default", "paper"])
def test_unsupported_events_get_a_status_and_the_rest_go_on(eos, method):
    tables = {
        "too heavy": sample(replace(TYPICAL, chirp_mass=3.6)),
        "too fluffy": sample(replace(TYPICAL, lambda_tilde=4000, lambda_tilde_error=20)),
        "too light": sample(replace(TYPICAL, chirp_mass=0.7, lambda_tilde=3000)),
        "thin": sample(count=40),
        "fine": sample(),
    }
    events = ccal.ingest(tables, tidal_prior="tilde", pe_mass_prior="components")
    results = ccal.run(events, eos, mass_prior="uniform", method=method, draws=5).isel(mass_prior=0)
    expected = ["no_eos_supports", "no_eos_supports", "outside_mass_prior", "few_samples", "ok"]
    assert results.status.values.tolist() == expected
    assert results.radius[:3].isnull().all()
    assert results.radius_samples[:3].isnull().all()
    assert (results.eos_samples[:3] == -1).all()
    assert results.radius[3:].notnull().all()


def test_a_black_hole_and_a_neutron_star_give_one_radius(eos):
    """With Lambda1 = 0 and a flat prior on Lambda2, the truth is a sum over prior samples."""
    rng = np.random.default_rng(0)
    m2, lambda_2 = rng.normal(1.4, 0.05, 1_000_000), rng.uniform(0, 3000, 1_000_000)
    kept = rng.random(m2.size) < np.exp(-0.5 * ((lambda_2 - 500) / 120) ** 2)
    columns = {
        "m1_source": 5 - 4 * (m2[kept] - 1.4),
        "m2_source": m2[kept],
        "lambda2": lambda_2[kept],
    }
    events = ccal.ingest(columns | {"lambda1": np.zeros(kept.sum())}, tidal_prior="components")
    results = ccal.run(events, eos, draws=50).isel(mass_prior=0, event=0)
    joint = np.exp(-0.5 * ((curves_at(eos, "tidal_deformability", m2[:4000]) - 500) / 120) ** 2)
    radii = curves_at(eos, "radius", m2[:4000]).ravel()
    truth = np.quantile(radii, LEVELS, weights=joint.ravel(), method="inverted_cdf")
    np.testing.assert_allclose(results.radius.sel(star=2), truth, atol=0.02)
    assert results.radius.sel(star=1).isnull().all()
    assert results.radius_samples.sel(star=1).isnull().all()
    assert results.mass.sel(star=1, quantile=0.5) == pytest.approx(5, abs=0.1)


@given(
    chirp=st.floats(0.9, 2.0),
    q=st.floats(0.55, 1),
    q_error=st.floats(1e-4, 0.2),
    tilde=st.floats(10, 2500),
    relative_error=st.floats(0.003, 3),
    skew=st.floats(0, 0.5),
    count=st.integers(20, 1500),
    prior=st.sampled_from(["components", "tilde", "tilde-positive"]),
    method=st.sampled_from(["default", "paper"]),
)
def test_any_event_gives_an_orderly_result(
    eos, chirp, q, q_error, tilde, relative_error, skew, count, prior, method
):
    event = ClosedFormEvent(chirp, q, q_error, tilde, tilde * relative_error, skew)
    events = ccal.ingest(sample(event, count, tidal_prior=prior), tidal_prior=prior)
    results = ccal.run(events, eos, method=method, draws=20).isel(mass_prior=0, event=0)
    assert not np.isnan(results.log_evidence).any()
    assert (results.log_evidence < 10).all()
    assert ((results.log_evidence_error >= 0) & (results.log_evidence_error < np.inf)).all()
    if results.status.item() != "no_eos_supports":
        assert (results.radius.diff("quantile") >= 0).all()
        assert ((results.radius_samples > 8) & (results.radius_samples < 17)).all()
        assert events.mass_1_source.min() <= results.mass[0, 0] <= events.mass_1_source.max()


def test_a_conditioned_set_refuses_its_own_event(events):
    conditioned = ccal.load_eos("SLy", conditioned_on=["e2"])
    with pytest.raises(ccal.CcalError, match=r"e2.*twice.*spectral:N"):
        ccal.run(events, conditioned)
    assert ccal.run(events.drop_sel(event="e2"), conditioned).sizes["event"] == 4


def test_gw170817_is_known_by_its_name_or_its_chirp_mass():
    def like(chirp, z):
        return sample(
            replace(TYPICAL, chirp_mass=chirp / (1 + z), redshift=z, redshift_error=0.001)
        )

    tables = {
        "a": like(1.1975, 0.01),
        "far": like(1.1975, 0.03),
        "b": like(1.21, 0.01),
        "my_gw170817": sample(),
    }
    assert ccal.ingest(tables, **PRIORS).known_as.values.tolist() == [
        "GW170817",
        "",
        "",
        "GW170817",
    ]


def test_wrong_inputs_are_named(events, eos):
    for arguments, options, message in [
        ((eos, events), {}, "expected events"),
        ((events, eos.isel(mass=slice(100))), {}, "sliced along `mass`"),
        ((events.isel(sample=slice(100)), eos), {}, "sliced along `sample`"),
        ((events, eos), {"method": "best"}, "default, paper"),
        ((events, eos), {"mass_prior": "flat"}, "neither a file nor"),
        ((events, eos), {"mass_prior": ["pe", "pe"]}, "different names"),
    ]:
        with pytest.raises(ccal.CcalError, match=message):
            ccal.run(*arguments, **options)


def test_a_large_set_that_is_too_coarse_says_so(eos):
    loud = ccal.ingest(sample(ClosedFormEvent(1.2, 0.9, 0.002, 400, 1, 0, 0, 0.05, 1e-4)), **PRIORS)
    results = ccal.run(loud, eos)
    assert (results.status.item(), results.effective_eos_count.item() < 10) == ("few_eos", True)
    best = results.log_evidence.argmax("eos").item()
    assert ccal.run(loud, eos.isel(eos=[best])).status.item() == "ok"


def test_an_unthinned_chain_counts_for_what_it_is_worth(eos):
    """Lambda-tilde follows an autoregression, whose correlation time is (1 + r) / (1 - r) = 19."""
    table = pd.DataFrame(sample(count=20_000))
    tilde, _ = effective_tides(
        table.mass_2_source / table.mass_1_source, table.lambda_1, table.lambda_2
    )
    ordered = table.iloc[np.argsort(tilde.values)]
    walk = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=len(table)))
    tables = {"fair": table, "sorted": ordered, "chain": ordered.iloc[walk.argsort().argsort()]}
    sizes = ccal.evidence(ccal.ingest(tables, **PRIORS), eos).effective_sample_size.values[0]
    assert sizes[:2] == pytest.approx(20_000)
    assert sizes[2] == pytest.approx(20_000 / 19, rel=0.4)
