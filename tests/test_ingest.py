"""Columns, frames and priors, and what `ingest` does to a store."""

import shutil

import astropy.cosmology
import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from astropy.cosmology import Planck15, Planck18

import ccal
from ccal.errors import CcalError
from ccal.kernels.tides import delta_coefficients
from ccal.models.cosmology import distance_at, redshift_at
from tests.conftest import FIXTURES, PRIORS, sample
from tests.references import lambda_tilde

M1, M2, L1, L2, Z = sample(count=300).values()
Q, TILDE, CHIRP = M2 / M1, lambda_tilde(M1, M2, L1, L2), (M1 * M2) ** 0.6 / (M1 + M2) ** 0.2
DELTA = np.sum(np.array(delta_coefficients(Q)) * [L1, L2], axis=0)
DISTANCE = Planck15.luminosity_distance(Z).value
TIDES, SOURCE = {"lambda_1": L1, "lambda_2": L2}, {"m1_source": M1, "m2_source": M2}
DETECTOR = {"m1": M1 * (1 + Z), "m2": M2 * (1 + Z)}
SWAP = np.arange(300) % 3 == 0


def mixed(first, second):
    return np.where(SWAP, second, first), np.where(SWAP, first, second)


@pytest.mark.parametrize(
    "columns",
    [
        DETECTOR | TIDES | {"distance": DISTANCE},
        DETECTOR | TIDES | {"DL [Gpc]": DISTANCE / 1000},
        DETECTOR | TIDES | {"z": Z, "distance": 2 * DISTANCE},
        DETECTOR | SOURCE | TIDES | {"distance": 2 * DISTANCE},
        {"Mass 1 (source)": M1, "SRC_MASS2": M2, "Λ1": L1, "Lambda2": L2},
        {"chirp_mass": CHIRP * (1 + Z), "mass_ratio": Q, "redshift": Z} | TIDES,
        {"mc_source": CHIRP, "eta": Q / (1 + Q) ** 2, "lambdat": TILDE, "dlambdat": DELTA},
        {"mc_source": CHIRP, "q": 1 / Q} | TIDES,
        {"mc_source": CHIRP, "q": 1 / Q, "lambda_1": L2, "lambda_2": L1},
        {"mc_source": CHIRP, "mtotal_source": M1 + M2, "lambda_tilde": TILDE, "lambda_2": L2},
        {"mtotal_source": M1 + M2, "q": Q} | TIDES,
        {"m2_source": M2, "q": Q} | TIDES,
        {"m1_source": M1, "mc_source": CHIRP} | TIDES,
        {"m2_source": M2, "mtotal_source": M1 + M2} | TIDES,
        dict(zip([*SOURCE, *TIDES], [*mixed(M1, M2), *mixed(L1, L2)], strict=True)),
        {"mc_source": CHIRP, "q": mixed(Q, 1 / Q)[0]}
        | dict(zip(TIDES, mixed(L1, L2), strict=True)),
        SOURCE | TIDES | {"lambda_tilde": TILDE.round(-1), "redshift": np.full(300, np.nan)},
    ],
)
def test_any_sufficient_columns_give_the_same_event(columns):
    event = ccal.ingest(columns, **PRIORS)
    found = [event[name] for name in ("mass_1_source", "mass_2_source", "lambda_tilde", *TIDES)]
    np.testing.assert_allclose(found, [M1, M2, TILDE, L1, L2], rtol=1e-7, atol=1e-6)


def test_delta_lambda_tilde_is_bilbys():
    conversion = pytest.importorskip("bilby.gw.conversion")
    np.testing.assert_allclose(
        DELTA, conversion.lambda_1_lambda_2_to_delta_lambda_tilde(L1, L2, M1, M2)
    )


def test_frames_cosmologies_and_host_redshifts():
    def first_mass(columns, **options):
        return ccal.ingest(columns | TIDES, **PRIORS, **options).mass_1_source

    np.testing.assert_allclose(first_mass({"m1": M1, "m2": M2}, frame="source"), M1)
    np.testing.assert_allclose(
        first_mass(DETECTOR, frame="detector", redshift=0.05), DETECTOR["m1"] / 1.05
    )
    located = DETECTOR | {"distance": Planck18.luminosity_distance(Z).value}
    np.testing.assert_allclose(first_mass(located, cosmology="planck18"), M1, rtol=1e-7)
    np.testing.assert_allclose(first_mass(located, redshift=0.05), DETECTOR["m1"] / 1.05)


def test_weights_and_round_off():
    weight = np.linspace(0, 1, 300)
    with np.errstate(divide="ignore"):
        logs = {"log_weight": np.log(weight) - 900}
    np.testing.assert_allclose(ccal.ingest(SOURCE | TIDES | logs, **PRIORS).weight, weight)
    rounded = SOURCE | {"lambda_1": np.append(-1e-9, L1[1:]), "lambda_2": L2, "weights": weight}
    event = ccal.ingest(rounded, **PRIORS)
    assert (event.sizes["sample"], event.lambda_1[0], event.weight[-1]) == (300, 0, 1)


def test_a_bound_is_taken_from_samples_that_reach_it():
    lambdas = np.random.default_rng(0).uniform(0, [[800], [2000]], (2, 300))
    event = ccal.ingest(SOURCE | dict(zip(TIDES, lambdas, strict=True)), **PRIORS)
    np.testing.assert_allclose(
        [event.lambda_1_max[0], event.lambda_2_max[0]], [800, 2000], rtol=0.02
    )


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (SOURCE | TIDES, {"tidal_prior": None}, "components .*tilde .*tilde-positive"),
        (SOURCE | TIDES, {"tidal_prior": "flat"}, "must be one of"),
        (DETECTOR | TIDES, {}, "--frame source"),
        (DETECTOR | TIDES, {"frame": "detector"}, "give --redshift"),
        (SOURCE | TIDES, {"frame": "detector"}, "contradicts"),
        (SOURCE | TIDES | {"z": Z}, {"redshift": 0.3}, "contradicts"),
        (DETECTOR | TIDES | {"distance": DISTANCE * 3e22}, {}, "in Mpc"),
        (DETECTOR | TIDES | {"distance": DISTANCE}, {"cosmology": "Hoyle"}, "unknown cosmology"),
        ({"m1_source": M1 * 2e30, "m2_source": M2 * 2e30} | TIDES, {}, "solar masses"),
        ({"mc_source": CHIRP} | TIDES, {}, "do not fix both masses"),
        (SOURCE | {"lambda_tilde": TILDE}, {}, "--lambda-1-max and --lambda-2-max"),
        (SOURCE | TIDES, {"lambda_1_max": 100}, "past --lambda-1-max"),
        (SOURCE | {"lambda_2": L2}, {}, "no lambda_1"),
        (SOURCE | {"lambda_1": 0 * L1, "lambda_2": 0 * L2}, {}, "two black holes"),
        (SOURCE | {"lambda_1": L1, "lambda_2": 0 * L2}, {}, "only the heavier"),
        (SOURCE | {"lambda_1": L1 - 100, "lambda_2": L2}, {}, "negative Lambda"),
        (SOURCE | {"lambda_1": np.append(L1[1:], np.nan), "lambda_2": L2}, {}, "sample 300"),
        (SOURCE | TIDES | {"lambda1": L2}, {}, "both mean lambda_1"),
        (SOURCE | TIDES | {"weight": -L1}, {}, "negative"),
        (SOURCE | TIDES | {"weight": L1[:9]}, {}, "9 values"),
    ],
)
def test_what_is_unknown_or_contradictory_is_refused(columns, options, message):
    with pytest.raises(ccal.CcalError, match=message):
        ccal.ingest(columns, **(PRIORS | options))


def test_objects_in_memory():
    frame = pd.DataFrame(SOURCE | TIDES)
    chains = xr.Dataset(
        {name: (("chain", "draw"), frame[name].values.reshape(3, 100)) for name in frame}
    )
    tables = {
        "frame": frame,
        "chains": chains,
        "records": frame.to_records(),
        "array": frame.values,
    }
    events = ccal.ingest(tables, columns=list(frame), **PRIORS)
    assert events.event.values.tolist() == list(tables)
    assert len(set(events.fingerprint.values)) == 1


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    for i in (1, 2, 10):
        pd.DataFrame(sample(count=50 * i, seed=i)).to_csv(
            tmp_path / "in" / f"m1.{i}.csv.gz", index=False
        )
    np.savez(tmp_path / "in" / "other.npz", metadata=np.array({}, object), **sample(count=70))
    (tmp_path / "in" / "README.md").write_text("Not a posterior")
    return tmp_path / "in"


def test_a_folder_keeps_every_sample_of_unequal_events(folder, tmp_path):
    ccal.ingest(folder, to=tmp_path / "events.zarr", **PRIORS)
    events = xr.open_zarr(tmp_path / "events.zarr")
    assert events.sample_count.to_series().to_dict() == {
        "m1.1": 50,
        "m1.2": 100,
        "m1.10": 500,
        "other": 70,
    }
    np.testing.assert_array_equal(
        ccal.event_samples(events, "m1.10").lambda_2, sample(count=500, seed=10)["lambda_2"]
    )


def test_adding_repeating_and_clashing(folder, tmp_path):
    store = tmp_path / "events.zarr"
    assert ccal.ingest(folder / "m1.1*", to=store, **PRIORS).attrs["added"] == 2
    assert ccal.ingest(folder, to=store, **PRIORS).attrs["added"] == 2
    before = {file: file.stat().st_mtime_ns for file in store.rglob("*")}
    assert ccal.ingest(folder, to=store, **PRIORS).attrs["added"] == 0
    with pytest.raises(ccal.CcalError, match="already has an event other"):
        ccal.ingest({"new": sample(), "other": sample()}, to=store, **PRIORS)
    assert before == {file: file.stat().st_mtime_ns for file in store.rglob("*")}
    whole = ccal.ingest([folder / "m1.1*", folder], **PRIORS)
    xr.testing.assert_equal(ccal.open_store(store).compute(), whole)


def test_every_bad_file_is_listed_and_nothing_is_written(folder, tmp_path):
    (folder / "empty.dat").touch()
    (folder / "cut.npz").write_bytes((folder / "other.npz").read_bytes()[:300])
    (folder / "cut_too.csv.gz").write_bytes((folder / "m1.10.csv.gz").read_bytes()[:300])
    with pytest.raises(
        ccal.CcalError, match=r"(?s)3 of 7.*cut\.npz: .*cut_too.*empty\.dat: .*empty"
    ):
        ccal.ingest(folder, to=tmp_path / "events.zarr", **PRIORS)
    assert not (tmp_path / "events.zarr").exists()
    events = ccal.ingest(folder, to=tmp_path / "events.zarr", skip_bad=True, **PRIORS)
    assert (events.sizes["event"], len(events.attrs["skipped"])) == (4, 3)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "list.csv",
            "My catalogue\r\nFile;Name;Tidal prior;Frame;Redshift;columns\r\n"
            "in/other.npz;007;tilde;;;\r\n"
            "\r\nbare.npy;;Components;detector;0,05;m1 m2 lambda1 lambda2\r\n",
        ),
        (
            "list.yaml",
            "- {file: in/other.npz, name: 007, tidal-prior: tilde}\n- file: bare.npy\n"
            "  frame: detector\n  redshift: 0.05\n  columns: [m1, m2, lambda1, lambda2]\n",
        ),
    ],
)
def test_a_manifest_gives_settings_per_file(folder, tmp_path, name, text):
    np.save(tmp_path / "bare.npy", np.column_stack([M1, M2, L1, L2]))
    (tmp_path / name).write_text(text)
    events = ccal.ingest(manifest=tmp_path / name, tidal_prior="components")
    assert events.tidal_prior.to_series().to_dict() == {"007": "tilde", "bare": "components"}
    np.testing.assert_allclose(ccal.event_samples(events, "bare").mass_1_source, M1 / 1.05)


def test_a_misspelt_manifest_key_is_named(tmp_path):
    (tmp_path / "list.yaml").write_text("a.dat: {tidle_prior: tilde}")
    with pytest.raises(ccal.CcalError, match=r"list\.yaml: entry 1: unknown setting tidle_prior"):
        ccal.ingest(tmp_path / "list.yaml")


@pytest.mark.parametrize("name", [*astropy.cosmology.available, "planck15lal", "70,0.3"])
def test_cosmologies_match_astropy(name):
    flat = {"planck15lal": (67.9, 0.3065), "70,0.3": (70, 0.3)}
    universes = astropy.cosmology
    model = universes.FlatLambdaCDM(*flat[name]) if name in flat else getattr(universes, name)
    redshift = np.geomspace(1e-4, 50, 40)
    distance = model.luminosity_distance(redshift).to_value("Mpc")
    np.testing.assert_allclose(redshift_at(distance, name), redshift, 1e-7)
    np.testing.assert_allclose(distance_at(redshift, name), distance, 1e-7)


def test_a_large_ingest_uses_processes_and_gives_the_same(tmp_path, monkeypatch):
    for seed in range(3):
        pd.DataFrame(sample(seed=seed)).to_csv(tmp_path / f"{seed}.csv")
    expected = ccal.ingest(tmp_path, **PRIORS)
    monkeypatch.setattr("ccal.graph.ingest.LARGE_BYTES", 0)
    monkeypatch.setattr("ccal.graph.ingest.standardise", None)  # only this process lacks it
    with dask.config.set(scheduler=None):
        xr.testing.assert_equal(ccal.ingest(tmp_path, to=tmp_path / "store", **PRIORS), expected)


def test_a_bilby_folder_gives_only_its_results(tmp_path):
    for name in ("bns_1_result.json", "bns_1_result.json.old"):
        shutil.copy(FIXTURES / "bilby2_result.json", tmp_path / name)
    extras = (
        "bns_1_samples",
        "bns_1_posterior_samples",
        "H1_bns_1_asd",
        "L1_bns_1_frequency_domain_data",
    )
    for name in extras:
        (tmp_path / f"{name}.dat").write_text("20 1e-23\n21 1e-23\n")
    assert ccal.ingest(tmp_path).event.values.tolist() == ["bns_1_result"]
    (tmp_path / "other_samples.dat").write_text("20 1e-23\n21 1e-23\n")
    with pytest.raises(CcalError, match="other_samples"):
        ccal.ingest(tmp_path)


def test_python_users_hear_of_skipped_files_and_of_copies(caplog):
    ccal.ingest({"a": sample(), "b": sample(), "c": sample(count=3)}, skip_bad=True, **PRIORS)
    assert [message[:44] for message in caplog.messages] == [
        "skipped c: it has 3 samples; a posterior nee",
        "the same samples as another event: b (as a);",
    ]
