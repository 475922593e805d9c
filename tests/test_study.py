"""`ccal study`: one object for many runs, and reruns that redo only what changed."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import ccal
from ccal import CcalError, plots
from ccal.files.documents import read_document
from ccal.readers.study_file import StudyFile
from ccal.steps import study as studies
from tests.conftest import ROOT, command, sample

SIMULATED = """\
name: small
eos: spectral:300
simulate: {networks: [O5, A#], eos: [SLy, DD2], events: 3}
mass_priors: [uniform, double-gaussian]
analyses:
  paper: {method: paper}
  flat: {eos_prior: flat-radius}
"""
LISTED = """\
name: mine
eos: [spectral:200, SLy]
posteriors:
  - {file: first.csv, tidal_prior: components}
  - {file: second.csv, name: other, tidal_prior: components}
"""


@pytest.fixture
def run_study(tmp_path):
    def run(text, **options):
        (tmp_path / "study.yaml").write_text(text)
        return ccal.study(tmp_path / "study.yaml", tmp_path / "out", **options)

    for seed, name in enumerate(("first", "second")):
        pd.DataFrame(sample(seed=seed)).to_csv(tmp_path / f"{name}.csv")
    return run


def test_a_simulated_study_and_its_reruns(run_study, tmp_path, sampled, monkeypatch):
    first, out = run_study(SIMULATED), tmp_path / "out"
    for number in range(1, 9):
        assert (out / "figures" / f"figure-{number}.pdf").read_bytes().startswith(b"%PDF")
    study = xr.open_zarr(out / "study.zarr").compute()
    assert study.radius.dims[:3] == ("analysis", "network", "injected_eos")
    assert ((study.status == "undetected") == (study.snr < 10)).all()
    assert study.snr.sel(network="O5").min() < 10

    events = ccal.open_store(out / "events" / "Asharp-DD2.zarr")
    options = {"mass_prior": ["uniform", "double-gaussian"], "eos_prior": "flat-radius"}
    alone = ccal.run(events, ccal.load_eos("spectral:300"), **options).compute()
    one = study.sel(analysis="flat", network="A#", injected_eos="DD2")
    for name in ("radius", "log_evidence", "injected_radius", "eos_prior"):
        np.testing.assert_array_equal(one.sel(event=alone.event)[name], alone[name])
    wide = study.assign(radius=study.radius * xr.DataArray([1, 5], dims="injected_eos"))
    widest = (
        (wide.radius.sel(quantile=0.95) - wide.radius.sel(quantile=0.05)).isel(analysis=0).max()
    )
    assert plots.study_panels(wide, plots.radius_widths, Figure()).axes[0].get_xlim()[1] >= widest
    pd.testing.assert_frame_equal(ccal.bayes_factors(one), ccal.bayes_factors(alone))
    with pytest.raises(CcalError, match="select one analysis and one network"):
        ccal.bayes_factors(study.sel(injected_eos="SLy"))
    low, median, high = alone.radius.sel(mass_prior="uniform").values[..., ::2].T
    row = ccal.summary(first).loc["flat", "A#", "DD2", "uniform"]
    assert row.bias_percent == pytest.approx(100 * np.mean(median / alone.injected_radius.T - 1))
    assert row.width_km == pytest.approx(np.mean(high - low))

    sampled.clear()
    written = (out / "report.html").stat().st_mtime_ns
    assert run_study(SIMULATED).attrs["computed"] == 0
    assert (out / "report.html").stat().st_mtime_ns == written
    monkeypatch.setattr(studies, "report", lambda *arguments, **options: None)
    grown = run_study(SIMULATED.replace("[O5, A#]", "[A#, O5]") + "  plain: {}\n")
    assert (grown.attrs["computed"], sampled) == (4, [])
    assert not (out / "report.html").exists()
    kept = grown.sel(analysis=study.analysis, network=study.network).compute()
    xr.testing.assert_equal(kept, study)


def test_a_study_of_files(run_study, tmp_path):
    study = run_study(LISTED)
    assert study.event.values.tolist() == ["first", "other"]
    assert ccal.summary(study).status.tolist() == ["ok", "ok"]
    assert run_study(LISTED).attrs["computed"] == 0
    assert run_study(LISTED, eos=["SLy", "DD2"]).eos.values.tolist() == ["SLy", "DD2"]
    with pytest.raises(CcalError, match="holds the study mine"):
        run_study(LISTED.replace("mine", "yours"))
    with pytest.raises(CcalError, match="not a study's folder"):
        ccal.study(tmp_path / "study.yaml", tmp_path, overwrite=True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("networks:", "network:", "simulate: unknown key network; did you mean networks"),
        ("events: 3", "events: many", "simulate: events: input should be a valid integer"),
        ("method: paper", "method: best", "analyses: paper: the method must be one of"),
        ("[SLy, DD2]", "[SLy, DD3]", "simulate: eos: DD3: neither a file nor"),
        ("[O5, A#]", "[O5, o5]", "simulate: O5, SLy comes twice"),
        ("name: small\n", "", "name: missing"),
        ("name: small\n", "name: a\nposteriors: a.dat\n", "exactly one of simulate and posteriors"),
        ("uniform,", "flat,", "the mass prior flat is neither"),
    ],
)
def test_errors_name_the_key_before_anything_is_sampled(run_study, sampled, old, new, message):
    with pytest.raises(CcalError, match=f"study.yaml: .*{message}"):
        run_study(SIMULATED.replace(old, new))
    assert sampled == []


def test_the_paper_pipeline_is_the_paper():
    plan = read_document(str(ROOT / "pipelines" / "paper.yaml"), StudyFile)
    assert (plan.simulate.networks, plan.simulate.events) == (["O5", "A#", "ECC"], 100)
    assert [one.method for one in plan.analyses.values()] == ["paper", "default", "default"]


def test_the_observed_pipeline(shared, tmp_path):
    pipeline = ROOT / "pipelines" / "observed.yaml"
    command("study", pipeline, "--data", shared / "posteriors", "--to", "out", cwd=tmp_path)
    study = xr.open_zarr(tmp_path / "out" / "study.zarr").squeeze()
    radius = study.radius.sel(analysis="default", mass_prior="pe", event="GW170817", star=1)
    assert radius.values[::2] == pytest.approx([10.51, 11.87, 13.31], abs=0.2)
