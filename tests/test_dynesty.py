"""Small but real analyses with bilby and dynesty."""

import bilby
import numpy as np
import pytest
import xarray as xr
from bilby.core.prior import DeltaFunction, Uniform

import ccal
from ccal.simulation.checkpoints import ResumableDynesty
from ccal.simulation.detectors import known_network
from ccal.simulation.fast import sample_posterior
from ccal.simulation.nested import run_dynesty
from tests.conftest import command
from tests.test_signals import columns_of, moved

BINARY, NETWORK = moved(150.0), known_network("O5")


def with_known_angles(priors):
    for name in ("ra", "dec", "psi", "theta_jn"):
        priors[name] = DeltaFunction(getattr(BINARY, name))
    time = priors["K1_time"].rescale(0.5)
    priors["K1_time"] = Uniform(time - 0.008, time + 0.003)
    priors["chirp_mass"] = Uniform(BINARY.chirp_mass - 2e-4, BINARY.chirp_mass + 4e-4)
    return priors


def analyse(path, **settings):
    seed = np.random.SeedSequence(0)
    run_dynesty(BINARY, NETWORK, seed, path, settings, narrowed=with_known_angles)
    return bilby.read_in_result(str(path))


def test_a_small_analysis_finds_the_posterior(tmp_path):
    result = analyse(tmp_path / "event.json", nlive=80, naccept=4, walks=20, maxmcmc=60)
    event = ccal.ingest(tmp_path / "event.json").isel(event=0)
    assert (event.tidal_prior, event.pe_mass_prior) == ("tilde-positive", "components")
    assert event.injected_mass.values == pytest.approx(BINARY[:2])
    assert result.meta_data["binning_error"] < 0.05
    assert result.posterior.log_likelihood.max() == pytest.approx(event.snr**2 / 2 - 6, abs=2.5)
    expected = columns_of(sample_posterior(BINARY, NETWORK, np.random.default_rng(0)))
    for name in ("lambda_tilde", "chirp_mass"):
        offset = result.posterior[name].median() - np.median(expected[name])
        assert abs(offset) < 0.7 * expected[name].std()
    assert [path.name for path in tmp_path.iterdir()] == ["event.json"]


def test_a_resumed_analysis_equals_an_uninterrupted_one(tmp_path, monkeypatch):
    settings = {"nlive": 30, "naccept": 2, "walks": 5, "maxmcmc": 8, "dlogz": 5}
    settings |= {"check_point_delta_t": 0, "n_check_point": 600}
    whole = analyse(tmp_path / "whole.json", **settings)
    write, iterations = ResumableDynesty.write_current_state, []

    def write_then_stop(sampler):
        write(sampler)
        iterations.append(sampler.sampler.it)
        if len(iterations) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(ResumableDynesty, "write_current_state", write_then_stop)
    with pytest.raises(KeyboardInterrupt):
        analyse(tmp_path / "parts.json", **settings)
    assert [path.name for path in sorted(tmp_path.glob("parts*"))] == ["parts.checkpoint.npz"]
    resumed = analyse(tmp_path / "parts.json", **settings)
    assert iterations == sorted(iterations)
    assert resumed.log_evidence == whole.log_evidence
    assert resumed.posterior.lambda_tilde.equals(whole.posterior.lambda_tilde)


def test_the_command_leaves_bilby_results_and_a_store(tmp_path):
    options = ("--sampler", "dynesty", "--noise", "gaussian", "--nlive", 40, "--naccept", 2)
    chosen = ("--network", "A#", "--eos", "SLy", "--events", 1, "--walks", 4, "--maxmcmc", 6)
    command("simulate", *options, *chosen, "--workers", 1, "--to", "sim.zarr", cwd=tmp_path)
    (file,) = (tmp_path / "sim-bilby").iterdir()
    result, events = bilby.read_in_result(str(file)), xr.open_zarr(tmp_path / "sim.zarr")
    assert result.sampler_kwargs["nlive"] == events.attrs["dynesty"]["nlive"] == 40
    assert events.lambda_tilde.values == pytest.approx(result.posterior.lambda_tilde)
    assert events.injected_mass[0, 0] == pytest.approx(result.injection_parameters["mass_1_source"])
    detector = result.meta_data["likelihood"]["interferometers"]["H1"]
    assert abs(detector["matched_filter_SNR"] - detector["optimal_SNR"]) > 0.01
