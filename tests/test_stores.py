import json
import warnings

import numpy as np
import pytest
import xarray as xr

import ccal
from ccal import stores
from ccal.stores import saving
from tests.conftest import PRIORS, sample


def test_every_store_opens_with_plain_xarray(events, eos, tmp_path):
    for dataset in (events, eos, ccal.run(events, eos, draws=7)):
        path = tmp_path / dataset.attrs["ccal_kind"]
        ccal.save(dataset, path)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            opened = xr.open_zarr(path).compute()
        del opened.attrs["ccal_write"], opened.attrs["ccal_creation"]
        xr.testing.assert_identical(opened, dataset)
        assert all({"units", "long_name"} <= v.attrs.keys() for v in opened.variables.values())
        assert (opened.attrs["ccal_format"], opened.attrs["ccal_version"]) == (1, ccal.__version__)


def test_nothing_is_replaced_unasked(events, eos, tmp_path):
    ccal.save(eos, tmp_path / "eos")
    with pytest.raises(ccal.CcalError, match="--overwrite"):
        ccal.save(eos.isel(eos=[0]), tmp_path / "eos")
    for path in (tmp_path / "eos", tmp_path):
        with pytest.raises(ccal.CcalError, match="not a store of events"):
            ccal.save(events, path, overwrite=True)
    part = ccal.open_store(tmp_path / "eos").isel(eos=[5, 2])
    np.testing.assert_array_equal(
        ccal.save(part, tmp_path / "eos", overwrite=True).radius, eos.radius[[5, 2]]
    )


def test_a_failed_write_leaves_the_old_store(events, eos, tmp_path):
    old = ccal.save(ccal.run(events, eos), tmp_path / "results").compute()
    failing = ccal.run(events.chunk(), eos, mass_prior=lambda m1, m2: -m1)
    with pytest.raises(ccal.CcalError):
        ccal.save(failing, tmp_path / "results", overwrite=True)
    xr.testing.assert_identical(ccal.open_store(tmp_path / "results").compute(), old)
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["results"]


def test_an_interrupted_addition_is_invisible_and_can_be_repeated(tmp_path, monkeypatch):
    tables = {name: sample(count=100_000, seed=i) for i, name in enumerate("abc")}
    ccal.ingest({"a": tables["a"]}, to=tmp_path / "events", **PRIORS)
    with monkeypatch.context() as patch:
        patch.setattr(saving, "_commit", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            ccal.ingest({"lost": sample(count=200_000)}, to=tmp_path / "events", **PRIORS)
    assert dict(xr.open_zarr(tmp_path / "events").sizes) == {
        "event": 1,
        "sample": 100_000,
        "star": 2,
    }
    whole = ccal.ingest(tables, to=tmp_path / "events", **PRIORS)
    xr.testing.assert_equal(whole.compute(), ccal.ingest(tables, **PRIORS))


def test_a_second_writer_is_turned_away(events, tmp_path):
    with stores.writing(tmp_path / "events"), pytest.raises(ccal.CcalError, match="another ccal"):
        ccal.save(events, tmp_path / "events")


@pytest.mark.parametrize("damage", ["missing", "flipped", "truncated"])
def test_damage_is_an_error_that_names_the_store(events, eos, tmp_path, damage):
    ccal.save(eos, tmp_path / "mine")
    chunk = tmp_path / "mine" / "radius" / "c" / "0" / "0"
    content = chunk.read_bytes()
    chunk.unlink()
    if damage != "missing":
        chunk.write_bytes(
            content[:99] + bytes([content[99] ^ 1]) + content[100:]
            if damage == "flipped"
            else content[:99]
        )
    with pytest.raises(ccal.CcalError, match=r"mine: .*radius/c/0/0"):
        ccal.run(events, ccal.open_store(tmp_path / "mine")).compute()


def test_other_things_are_not_mistaken_for_stores(eos, tmp_path):
    ccal.save(eos, tmp_path / "newer")
    metadata = json.loads((tmp_path / "newer" / "zarr.json").read_text())
    metadata["attributes"]["ccal_format"] += 1
    (tmp_path / "newer" / "zarr.json").write_text(json.dumps(metadata))
    for name, message in (
        ("newer", "upgrade"),
        (".", "not a ccal store"),
        ("absent", "no such store"),
    ):
        with pytest.raises(ccal.CcalError, match=message):
            ccal.open_store(tmp_path / name)


def test_a_set_is_solved_once_in_memory_or_into_a_store(tmp_path):
    assert not ccal.load_eos("spectral:20").chunks
    assert ccal.load_eos("spectral:100001").chunks
    added = [ccal.load_eos("spectral:20", to=tmp_path / "eos").attrs["added"] for _ in range(2)]
    assert added == [20, 0]
    ccal.save(ccal.open_store(tmp_path / "eos").isel(eos=[0]), tmp_path / "slice")
    with pytest.raises(ccal.CcalError, match="other contents"):
        ccal.load_eos("spectral:20", to=tmp_path / "slice")


def test_a_dataset_never_reads_the_store_that_replaced_its_own(events, eos, tmp_path):
    first = ccal.run(events.isel(event=[0]), eos, to=tmp_path / "x.zarr")
    radius = first.radius.values
    ccal.run(events, eos, to=tmp_path / "x.zarr")  # only adds events
    np.testing.assert_array_equal(first.radius, radius)
    ccal.run(events, eos, mass_prior="uniform", to=tmp_path / "x.zarr", overwrite=True)
    with pytest.raises(ccal.CcalError, match="replaced or removed since it was opened"):
        first.radius.compute()
    with pytest.raises(ccal.CcalError, match=r"one of those in it: x\.zarr"):
        ccal.open_store(tmp_path)
