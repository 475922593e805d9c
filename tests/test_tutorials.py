"""Follow each tutorial as its reader would, and compare what it prints with the page.

Without the public data, stand-ins take its place and the output is not compared.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import bilby
import h5py
import numpy as np
import pandas as pd
import pytest

import ccal
from ccal.simulation.detectors import known_curve
from tests.conftest import PUBLIC_DATA, ROOT, sample

IS_REAL = PUBLIC_DATA.is_dir()
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]\d+)?")


def assert_shown(printed, shown, tolerance):
    """The page may stop early, with a line of dots."""
    printed, shown = (" ".join(text.split()) for text in (printed, shown))
    if shown.endswith("..."):
        shown = shown.removesuffix("...").strip()
        printed = " ".join(printed.split()[: len(shown.split())])
    assert NUMBER.sub("#", printed) == NUMBER.sub("#", shown)
    ours, theirs = ([*map(float, NUMBER.findall(text))] for text in (printed, shown))
    assert ours == pytest.approx(theirs, **tolerance)


def run_cell(source, names):
    """What a notebook would show: the value of the last line."""
    *body, last = ast.parse(source).body
    exec(compile(ast.Module(body, []), "cell", "exec"), names)
    if isinstance(last, ast.Expr):
        return repr(eval(ast.unparse(last), names))
    exec(ast.unparse(last), names)
    return ""


def follow(page, compare=IS_REAL, **tolerance):
    """Runs console and Python blocks, and writes each YAML block to the file that it names."""
    text, names, value = (ROOT / "docs" / "tutorials" / page).read_text(), {}, None
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if kind == "yaml":
            Path(block.split()[1]).write_text(block)
        elif kind == "python":
            value = run_cell(block, names)
        elif kind == "text" and compare:
            assert_shown(value, block, tolerance)
        for step in block.split("$ ")[1:] if kind == "console" else ():
            line, _, shown = step.partition("\n")
            printed = subprocess.check_output(
                line, shell=True, text=True, env=os.environ | {"PATH": path}
            )
            if shown and compare:
                assert_shown(printed, shown, tolerance)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


def test_ranking_tables():
    Path("tables").mkdir()
    second = sample(seed=1)
    if IS_REAL:
        posteriors, eos = PUBLIC_DATA / "posteriors", PUBLIC_DATA / "eos"
        shutil.copy(posteriors / "low_spin_PhenomPNRT_posterior_samples.dat.gz", "GW170817.dat.gz")
        file = np.load(posteriors / "gw190425_phenompnrt-ls_posterior.npz")
        second = {name: file[name] for name in second if name in file}
        shutil.copytree(eos / "compose_CMF", "tables/CMF", copy_function=shutil.copyfile)
        shutil.copy(eos / "dd2" / "DD2_25-Sept-2017.rns", "tables/DD2.rns")
        shutil.copy(eos / "nmma_chiralEFT_MTOV" / "4876.dat", "tables/chiral.dat")
    else:
        pd.DataFrame(sample()).to_csv("GW170817.dat.gz", sep=" ", index=False)
        stars = ccal.load_eos("MPA1").isel(eos=0)[["radius", "tidal_deformability"]]
        stars.to_dataframe().drop(columns="eos").dropna().to_csv("tables/mine.csv")
    with h5py.File("GW190425.h5", "w") as release:  # as PESummary lays it out
        for label in ("PhenomPNRT-LS", "PhenomPNRT-HS"):
            rows = np.rec.fromarrays(second.values(), names=list(second))
            release[f"{label}/posterior_samples"] = rows

    follow("rank-eos.md", abs=0.021)
    assert pd.read_csv("bayes.csv", index_col="eos").log_bayes_factor["SLy"] == 0
    assert Path("bayes.pdf").read_bytes().startswith(b"%PDF")


def test_comparing_mass_priors():
    Path("results").mkdir()
    for seed, name in enumerate(("O5_result.json", "ECC_result.hdf5")):
        if IS_REAL:
            shutil.copy(PUBLIC_DATA / "posteriors" / f"bilby_{name}", f"results/{name}")
        else:
            posterior, priors = pd.DataFrame(sample(seed=seed)), bilby.gw.prior.BNSPriorDict()
            result = bilby.result.Result(
                name.split("_")[0],
                "results",
                posterior=posterior,
                priors=priors,
                search_parameter_keys=[],
            )
            result.save_to_file(extension=name.split(".")[1])

    follow("mass-priors.md", abs=0.021, rel=0.003)
    assert ccal.summary(ccal.open_store("results.zarr")).shape[0] == 4
    assert Path("priors.pdf").read_bytes().startswith(b"%PDF")


def test_comparing_noise_curves():
    for name, curve in {"current": "A#", "proposed": "CE-20"}.items():
        np.savetxt(f"{name}.txt", np.transpose(known_curve(curve)))

    follow("noise-curves.md", compare=True, abs=0.6, rel=0.1)  # the sampler's noise
    widths = ccal.summary(ccal.open_store("comparison/study.zarr")).common_width_km
    assert widths.iloc[1] < 0.8 * widths.iloc[0]
    assert Path("comparison/figures/network-widths.pdf").exists()
