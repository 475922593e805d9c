"""Files that the pipelines' own libraries wrote (see data/write_fixtures.py), and stored priors."""

import gzip
import io
import json
import pickle
import shutil

import h5py
import numpy as np
import pandas as pd
import pytest

import ccal
from tests.conftest import FIXTURES, sample

EXPECTED = ccal.ingest(FIXTURES / "samples.csv", tidal_prior="components")


def assert_same_samples(events):
    for name in ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2"):
        np.testing.assert_allclose(events[name], EXPECTED[name], rtol=1e-5)


@pytest.mark.parametrize(
    "file",
    [
        *(f"bilby{version}_result.{kind}" for version in (1, 2) for kind in ("json", "hdf5")),
        "pesummary.h5",
        "pesummary.json",
        "pycbc.hdf",
    ],
)
def test_samples_and_priors_are_read(file):
    events = ccal.ingest(FIXTURES / file, label="low")
    assert_same_samples(events)
    facts = [events[name].item() for name in ("tidal_prior", "pe_mass_prior", "lambda_2_max")]
    assert facts == ["components", "components", 3000]
    if file != "pycbc.hdf":
        np.testing.assert_allclose(events.injected_mass[0], np.array([1.5, 1.375]) / 1.04373, 1e-4)
        assert events.snr.item() == 20


def test_a_bilby_result_in_memory():
    result = pytest.importorskip("bilby").read_in_result(str(FIXTURES / "bilby2_result.json"))
    events = ccal.ingest(result)
    assert_same_samples(events)
    assert (events.event.item(), events.lambda_2_max.item(), events.snr.item()) == (
        "bilby2",
        3000,
        20,
    )


def pycbc_copy(tmp_path, column, config_suffix=""):
    """The PyCBC fixture with one more column, and more lines in its config."""
    path = shutil.copy(FIXTURES / "pycbc.hdf", tmp_path)
    config = "[prior-lambda1]\nname = uniform\nmin-lambda1 = 0\nmax-lambda1 = 5000\n"
    config += config.replace("lambda1", "lambda2") + config_suffix
    with h5py.File(path, "r+") as file:
        file[f"samples/{column}"] = np.full(30, 0.249)
        file["config_file/1"] = np.frombuffer(pickle.dumps(io.StringIO(config)), "S1")
    return path


def test_pycbc_priors_are_read_whatever_the_other_columns(tmp_path):
    assert ccal.ingest(pycbc_copy(tmp_path, "symmetric_mass_ratio")).lambda_2_max.item() == 5000


def test_a_common_eos_run_is_refused_even_with_derived_components(tmp_path):
    path = pycbc_copy(tmp_path, "lambdasym", "[prior-lambdasym]\nname = uniform\n")
    with pytest.raises(ccal.CcalError, match="common EoS"):
        ccal.ingest(path, tidal_prior="components")


def test_lalinference_hdf5():
    assert_same_samples(ccal.ingest(FIXTURES / "lalinference.hdf5", tidal_prior="components"))


def test_the_gwtc1_layout_needs_a_label(tmp_path):
    names = "m1_detector_frame_Msun m2_detector_frame_Msun lambda1 lambda2 luminosity_distance_Mpc"
    masses = [EXPECTED[f"mass_{star}_source"] * (1 + EXPECTED.redshift) for star in (1, 2)]
    distance = pd.read_csv(FIXTURES / "samples.csv").luminosity_distance
    table = np.rec.fromarrays(
        [*masses, EXPECTED.lambda_1, EXPECTED.lambda_2, distance], names=names.split()
    )
    with h5py.File(tmp_path / "event.hdf5", "w") as file:
        for kind in ("lowSpin_posterior", "lowSpin_prior", "highSpin_posterior"):
            file[f"IMRPhenomPv2NRT_{kind}"] = table if kind == "lowSpin_posterior" else table[::-1]
    with pytest.raises(
        ccal.CcalError, match=r"2 analyses; give --label, one of \S+highSpin_posterior, "
    ):
        ccal.ingest(tmp_path / "event.hdf5", tidal_prior="components")
    assert_same_samples(
        ccal.ingest(
            tmp_path / "event.hdf5", tidal_prior="components", label="IMRPhenomPv2NRT_lowSpin"
        )
    )


def test_rifts_extrinsic_samples(tmp_path):
    header = "m1 m2 a1x a1y a1z a2x a2y a2z mc eta indx  Npts ra dec tref phiorb incl psi "
    header += " dist p ps lnL mtotal q lambda1 lambda2"
    table = pd.DataFrame(0.0, range(30), header.split())
    samples = pd.read_csv(FIXTURES / "samples.csv")
    table[["mc", "q", "lambda1", "lambda2", "dist"]] = samples.values
    table["m1"], table["m2"] = (
        EXPECTED[f"mass_{star}_source"] * (1 + EXPECTED.redshift) for star in (1, 2)
    )
    table["mtotal"], table["eta"] = table.m1 + table.m2, table.q / (1 + table.q) ** 2
    np.savetxt(tmp_path / "extrinsic_posterior_samples.dat", table, header=header)
    assert_same_samples(ccal.ingest(tmp_path, tidal_prior="components"))


@pytest.fixture
def with_priors(tmp_path):
    """Ingest a gzipped bilby result whose priors are the given text."""

    def ingest(priors, posterior=None, **options):
        tree = json.loads((FIXTURES / "bilby2_result.json").read_text())
        tree |= {"priors": priors, "log_evidence": float("nan"), "information_gain": -np.inf}
        if posterior:
            tree["posterior"]["content"] = {
                name: list(values) for name, values in posterior.items()
            }
        (tmp_path / "r.json.gz").write_bytes(gzip.compress(json.dumps(tree).encode()))
        return ccal.ingest(tmp_path / "r.json.gz", **options)

    return ingest


COMPONENTS = {"lambda_1": "Uniform(0, 5000)", "lambda_2": "Uniform(minimum=0, maximum=5000)"}
TILDE = {"lambda_tilde": "Uniform(0, 5000)", "delta_lambda_tilde": "Uniform(-1000, 1000)"}


@pytest.mark.parametrize(
    ("priors", "expected"),
    [
        ({"mass_1": "Uniform(1, 2)", "mass_2": "Uniform(1, 2)"}, "components"),
        ({"chirp_mass": "Uniform(1, 2)", "mass_ratio": "Uniform(0.5, 1)"}, "chirp-q"),
        ({"chirp_mass_source": "Uniform(1, 2)", "mass_ratio": "Uniform(0.5, 1)"}, "chirp-q-source"),
        ({}, "unknown"),
    ],
)
def test_stored_mass_priors(with_priors, priors, expected):
    assert with_priors(COMPONENTS | priors).pe_mass_prior.item() == expected


def test_an_odd_mass_prior_is_refused_by_name_when_reweighting(with_priors, eos):
    events = with_priors(COMPONENTS | {"mass_1": "Gaussian(1.4, 0.1)", "mass_2": "Uniform(1, 2)"})
    with pytest.raises(ccal.CcalError, match="Gaussian on mass_1"):
        ccal.run(events, eos, mass_prior="uniform")


@pytest.mark.parametrize("truth", ["tilde", "tilde-positive"])
def test_positivity_is_seen_even_where_no_constraint_is_stored(with_priors, truth):
    assert with_priors(TILDE, sample(tidal_prior=truth)).tidal_prior.item() == truth


@pytest.mark.parametrize(
    ("priors", "options", "message"),
    [
        (
            COMPONENTS | {"lambda_2": "LogUniform(1, 5000)"},
            {},
            r"LogUniform\(1, 5000\) on lambda_2",
        ),
        (COMPONENTS | {"lambda_1": "Uniform(100, 5000)"}, {}, r"Uniform\(100, 5000\) on lambda_1"),
        (TILDE | {"lambda_tilde": "os.system('x')"}, {}, "system on lambda_tilde"),
        ({"eos_spectral_gamma_0": "Uniform(0.2, 2)"}, {}, "common EoS"),
        (COMPONENTS, {"tidal_prior": "tilde"}, "--tidal-prior tilde contradicts the file"),
        (COMPONENTS, {"lambda_1_max": 3000}, "contradicts the file"),
    ],
)
def test_stored_priors_that_cannot_be_used(with_priors, priors, options, message):
    with pytest.raises(ccal.CcalError, match=message):
        with_priors(priors, **options)


def test_the_stored_cosmology_is_used(with_priors):
    distance = (
        "UniformSourceFrame(10, 500, cosmology='FlatLambdaCDM(H0=50.0 km / (Mpc s), Om0=0.3)')"
    )
    events = with_priors(COMPONENTS | {"luminosity_distance": distance})
    assert events.cosmology.item() == "50.0,0.3"
    np.testing.assert_allclose(events.redshift / EXPECTED.redshift, 50 / 67.74, rtol=0.015)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps({"posterior": 1}), "pickle"),
        ((FIXTURES / "bilby2_result.json").read_bytes()[:3000], "valid JSON"),
        ((FIXTURES / "bilby2_result.hdf5").read_bytes()[:3000], "whole HDF5"),
        (b'{"a":' * 100_000 + b"1" + b"}" * 100_000, "valid JSON"),
        (b'{"posterior": null}', "none of its columns"),
        (b'{"notes": [1]}', "no posterior samples"),
        ("m1 m2\n1 2".encode("utf-16"), "UTF-8"),
    ],
    ids=range(7),
)
def test_damaged_files(tmp_path, content, message):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(ccal.CcalError, match=f"bad: .*{message}"):
        ccal.ingest(tmp_path / "bad")
