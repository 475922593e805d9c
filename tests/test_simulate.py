"""`ccal simulate` as users meet it: populations, their own files, and resuming."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.cosmology import Planck15
from bilby.gw import conversion
from scipy import integrate, stats

import ccal
from ccal import CcalError
from ccal.cli import commands
from ccal.simulation import tasks
from ccal.simulation.catalogue import Simulation
from ccal.simulation.detectors import known_curve, known_network
from ccal.simulation.network_file import load_network
from ccal.simulation.overlaps import Overlaps
from ccal.steps.simulate import binaries, estimation, injected_stars
from tests.conftest import ROOT, command
from tests.test_signals import moved

TABLE = (
    "mass_1_source,mass_2_source,luminosity_distance,theta_jn\n1.5,1.3,100,0.5\n1.4,1.35,200,1\n"
)


@pytest.fixture(scope="module")
def sly():
    return injected_stars("SLy")


def test_the_population_follows_its_definition(sly):
    drawn, _ = binaries(sly, 4000, None, None, 0)

    def mixture(mass):
        return 0.643 * stats.norm.cdf(mass, 1.35, 0.08) + 0.357 * stats.norm.cdf(mass, 1.8, 0.3)

    masses = np.append(drawn["mass_1_source"], drawn["mass_2_source"])
    redshift = np.linspace(0.00987, 0.09994, 500)
    rate = Planck15.differential_comoving_volume(redshift).value / (1 + redshift)
    volume = integrate.cumulative_trapezoid(rate, redshift, initial=0)
    uniform = [
        (mixture(masses) - mixture(1)) / (mixture(2.054) - mixture(1)),
        np.interp(drawn["redshift"], redshift, volume / volume[-1]),
        drawn["chi_1"] * 10 + 0.5,
        np.sin(drawn["dec"]) / 2 + 0.5,
        np.cos(drawn["theta_jn"]) / 2 + 0.5,
        drawn["ra"] / (2 * np.pi),
        drawn["psi"] / np.pi,
    ]
    assert min(stats.kstest(values, "uniform").pvalue for values in uniform) > 0.005
    assert (drawn["mass_1_source"] >= drawn["mass_2_source"]).all()
    typical = np.argmin(abs(drawn["mass_1_source"] - 1.4))
    assert drawn["lambda_1"][typical] == pytest.approx(314, rel=0.01)
    assert drawn["radius_1"][typical] == pytest.approx(11.78, abs=0.01)
    assert binaries(sly, 10, None, None, 0)[0]["psi"].tolist() == drawn["psi"][:10].tolist()
    assert binaries(sly, 10, None, None, 1)[0]["psi"].tolist() != drawn["psi"][:10].tolist()


@pytest.mark.parametrize(("network", "fraction"), [("O5", 0.7), ("A#", 0.9), ("ECC", 1.0)])
def test_detected_fractions_are_near_the_papers(sly, network, fraction):
    how = estimation("fast", "zero", 0, {})
    plan = Simulation(network, *binaries(sly, 1000, None, None, 0), how, 10)
    assert plan.detected.mean() == pytest.approx(fraction, abs=0.05)


def test_the_command_feeds_run_without_flags(tmp_path):
    simulate = ("simulate", "--network", "ecc", "--eos", "SLy", "--events", 2)
    assert "2 events out of 2 binaries (2 new)" in command(*simulate, cwd=tmp_path).stderr
    assert "(0 new)" in command(*simulate, cwd=tmp_path).stderr
    assert "--overwrite" in command(*simulate, "--seed", 1, cwd=tmp_path, status=1).stderr
    events = ccal.open_store(tmp_path / "stores" / "events.zarr")
    results = ccal.run(
        events, ccal.load_eos("spectral:600"), mass_prior=["pe", "uniform"]
    ).compute()
    assert (results.effective_sample_size.sel(mass_prior="pe") >= 2000).all()
    assert (results.status == "ok").all()
    selection = commands._with_selection({"network": "ECC"}, [results])
    assert selection == {"network": "ECC", "threshold": 10, "max_distance": 475}
    low, high = (results.radius.sel(quantile=level, drop=True) for level in (0.05, 0.95))
    assert ((low < results.injected_radius) & (results.injected_radius < high)).all()


def test_undetected_binaries_stay_in_the_store(tmp_path, sampled):
    ccal.simulate("O5", "SLy", events=3, to=tmp_path / "o5.zarr")
    events = xr.open_zarr(tmp_path / "o5.zarr").compute()
    assert events.injection_status.values.tolist() == ["undetected", "undetected", "detected"]
    assert (events.injection_snr[:2] < 10).all()
    truth = events.sel(injection=events.event)
    assert truth.injection_snr.values == truth.snr.values
    assert truth.injection_radius_2.values == truth.injected_radius.sel(star=2).values
    others = ccal.simulate("A#", "SLy", events=3, threshold=25)
    assert others.injection_mass_1_source.equals(events.injection_mass_1_source)


def test_an_interrupted_simulation_resumes_and_a_finished_one_grows(tmp_path, sampled, monkeypatch):
    whole = ccal.simulate("A#", "SLy", events=4, to=tmp_path / "whole.zarr").compute()
    counting, path = tasks.sample_posterior, tmp_path / "parts.zarr"
    sampled.clear()

    def interrupted(*arguments):
        if len(sampled) == 1:
            raise KeyboardInterrupt
        return counting(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "sample_posterior", interrupted)
        with pytest.raises(KeyboardInterrupt):
            ccal.simulate("A#", "SLy", events=3, to=path)
    assert not path.exists()
    ccal.simulate("A#", "SLy", events=3, to=path)
    xr.testing.assert_equal(ccal.simulate("A#", "SLy", events=4, to=path).compute(), whole)
    assert len(sampled) == len(set(sampled)) == whole.sizes["event"] > 2
    assert not list(tmp_path.glob(".*resume"))


def test_a_failed_event_is_reported_and_left_out(tmp_path, sampled, monkeypatch, capsys):
    counting = tasks.sample_posterior

    def failing(binary, *arguments):
        if binary.mass_1_source == 1.5:
            raise CcalError("it fell short")
        return counting(binary, *arguments)

    monkeypatch.setattr(tasks, "sample_posterior", failing)
    (tmp_path / "own.csv").write_text(TABLE)
    options = {"injections": tmp_path / "own.csv", "to": tmp_path / "own.zarr"}
    assert ccal.simulate("O5", "SLy", **options).event.values.tolist() == ["bns-001"]
    commands.summary(tmp_path / "own.zarr", False, False, False, [])
    assert "bns-000 was detected but is left out" in capsys.readouterr().err


def read(tmp_path, text, stars, frame=None, name="own.txt"):
    (tmp_path / name).write_bytes(text.encode())
    return binaries(stars, None, tmp_path / name, frame, 0)[0]


@pytest.mark.parametrize(
    "text",
    [
        "My binaries\r\n\r\nM1_Source;M2_Source;Distance [Mpc];Iota\r\n"
        "1,5;1,3;100;0,5\r\n\r\n1,4;1,35;200;1",
        "# id m2_src m1_src distance[Gpc] inclination[deg]\n"
        "0 1.3 1.5 .1 28.64789\n1 1.4 1.35 .2 57.29578",
        "name\tm1_source\tm2_source\tdl\ttheta_jn\n"
        "first\t1.5\t1.3\t100\t0.5\nnext\t1.4\t1.35\t200\t1",
    ],
)
def test_injections_read_alike_however_they_are_saved(tmp_path, sly, text):
    clean, found = read(tmp_path, TABLE, sly), read(tmp_path, text, sly)
    for name in ("mass_1_source", "lambda_2", "radius_1", "redshift", "theta_jn", "ra"):
        assert found[name] == pytest.approx(clean[name], rel=1e-6)


def test_injections_in_bilbys_terms(tmp_path):
    table = {"chirp_mass": [1.25], "mass_ratio": [0.8], "redshift": [0.05], "lambda_tilde": [400]}
    table |= {"delta_lambda_tilde": [50], "a_1": [0.04], "tilt_1": [np.pi], "chi_2": [0.01]}
    text = json.dumps({"injections": {"__dataframe__": True, "content": table}})
    found = read(tmp_path, text, None, "detector")
    masses = conversion.chirp_mass_and_mass_ratio_to_component_masses(1.25 / 1.05, 0.8)
    lambdas = conversion.lambda_tilde_delta_lambda_tilde_to_lambda_1_lambda_2(400, 50, *masses)
    distance = conversion.redshift_to_luminosity_distance(0.05)
    names = "mass_1_source mass_2_source lambda_1 lambda_2 chi_1 luminosity_distance"
    expected = [*masses, *lambdas, -0.04, distance]
    assert [found[name][0] for name in names.split()] == pytest.approx(expected, rel=1e-5)
    in_memory, origin = binaries(None, None, pd.DataFrame(table), "detector", 0)
    assert in_memory["lambda_1"] == found["lambda_1"]
    assert "ra, dec, theta_jn, psi came from" in origin["notes"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m1,m2,distance\n1.5,1.3,100", "no frame; give --frame"),
        ("m1_source,m2_source,incl\n1.5,1.3,1", r"does not know \(incl\)"),
        ("m1_source,m2_source,dec\n1.5,1.3,40", "binary 1 has dec = 40.*radians"),
        ("m1_source,m2_source\n1.5,1.3\n2.3,1.3", "binary 2 has a star outside"),
        ("m1_source,m2_source,lambda_1,lambda_2\n1.5,1.3,1,2", "--eos would replace"),
        ("m1_source,m2_source,a_1,tilt_1\n1.5,1.3,0.05,1", "precess"),
        ("m1_source,m2_source,z,distance\n1.5,1.3,0.1,100", "disagree"),
        ("m1_source,m2_source,ra\n1.5,1.3,nan", "binary 1 has no ra"),
        ("m1_source,distance\n1.5,100", "do not fix both masses"),
        ("1.5 1.3\n1.4 1.3", "need names"),
    ],
)
def test_bad_injections_name_the_file_and_the_cause(tmp_path, sly, text, message):
    with pytest.raises(CcalError, match=f"own.txt: .*{message}"):
        read(tmp_path, text, sly)


def test_a_network_from_files_equals_the_built_in_one(tmp_path):
    frequency, amplitude = known_curve("A#")
    table = pd.DataFrame({"Frequency (Hz)": frequency, "ASD": amplitude, "PSD": amplitude**2})
    table.iloc[::-1, :2].to_csv(tmp_path / "asd.csv", sep=";", index=False, lineterminator="\r\n")
    table.to_csv(tmp_path / "both.txt", sep=" ", index=False, header=False)
    (tmp_path / "mine.yaml").write_text(
        "Minimum-Frequency: 1e1\ndetectors:\n- {site: hanford, asd: asd.csv}\n"
        "- {site: Livingston, psd: both.txt, column: 3}\n"
        "- {curve: a#, place: {latitude: 19.613306, longitude: 77.030861, x_azimuth: 332.38435}}"
    )
    mine = load_network(str(tmp_path / "mine.yaml"))
    expected = Overlaps(moved(100.0), known_network("A#")).snrs
    assert mine.name == "mine"
    assert Overlaps(moved(100.0), mine).snrs == pytest.approx(expected, rel=1e-4)


def test_the_shipped_network_is_ecc_without_its_second_explorer():
    shipped = load_network(str(ROOT / "pipelines" / "network.yaml"))
    expected = Overlaps(moved(100.0), known_network("ECC")).snrs[:4]
    assert Overlaps(moved(100.0), shipped).snrs == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("detector: []", "unknown key detector; did you mean detectors"),
        ("name: x", "detectors: missing"),
        ("detectors: {site: Mars, curve: A+}", "item 1: site: use one of Hanford"),
        ("detectors: {site: Virgo}", "item 1: give exactly one of curve, asd, psd"),
        ("detectors: {site: Virgo, psd: curve.txt}", "curve.txt: .*`asd` if it holds amplitudes"),
        ("detectors: {site: Virgo, asd: absent.txt}", "absent.txt: no such file"),
        ("detectors: {site: Virgo, curve: V+}\nminimum_frequency: x", "minimum_frequency: input"),
        ("name: a\nname: b", "line 2 repeats the key name"),
        ("detectors: !!python/object/apply:os.getcwd []", "detectors: .*at least 1"),
        ("[" * 5000, "not valid YAML"),
    ],
)
def test_a_bad_network_names_the_key(tmp_path, text, message):
    (tmp_path / "curve.txt").write_text("10 1e-22\n100 1e-24\n2000 1e-23")
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(CcalError, match=f"mine.yaml: .*{message}"):
        load_network(str(tmp_path / "mine.yaml"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eos": None}, "give --eos"),
        ({"eos": "spectral:3"}, "give --member, to inject one of spectral-0"),
        ({"noise": "gaussian"}, "needs --sampler dynesty"),
        ({"threshold": 4}, "at least 8"),
        ({"threshold": 5000}, "detects none"),
        ({"events": 0}, "between 1 and"),
        ({"network": "O6"}, "neither a YAML file nor one of O5"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(CcalError, match=message):
        ccal.simulate(**{"network": "O5", "eos": "SLy"} | options)


def test_a_plain_script_simulates_on_several_processes(tmp_path):
    """With no client, and no guard around the script's body."""
    (tmp_path / "script.py").write_text(
        "import resource, ccal\n"
        "print(ccal.simulate('ECC', 'SLy', events=4).sizes['event'])\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime > 1)"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.split() == ["4", "True"]


def test_a_curve_given_as_a_network_shows_the_file_to_write(tmp_path):
    (tmp_path / "mine.txt").write_text("10 1e-23\n2000 1e-23\n")
    with pytest.raises(CcalError, match=r"site: Hanford, asd: mine\.txt"):
        ccal.simulate(tmp_path / "mine.txt", "SLy")
