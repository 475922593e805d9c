"""Write one small made-up posterior with each pipeline's own library.

Run it in this folder, in an environment with bilby, pesummary, pycbc and lalsuite. Run it again
with bilby 1.x first on the path, and the argument `bilby`, for that version's files.
"""

import configparser
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import bilby
import h5py
import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
SAMPLES = pd.DataFrame(
    {
        "chirp_mass": rng.normal(1.25, 1e-4, 30),
        "mass_ratio": rng.uniform(0.75, 1, 30),
        "lambda_1": rng.uniform(0, 600, 30),
        "lambda_2": rng.uniform(0, 900, 30),
        "luminosity_distance": rng.normal(200, 20, 30),
    }
)
INJECTION = {"mass_1": 1.5, "mass_2": 1.375, "luminosity_distance": 200.0}


def write_bilby(label):
    priors = bilby.gw.prior.BNSPriorDict(aligned_spin=True)
    priors = bilby.gw.prior.BNSPriorDict({k: priors[k] for k in (*SAMPLES, "mass_1", "mass_2")})
    priors["lambda_2"] = bilby.core.prior.Uniform(0, 3000, "lambda_2")
    detectors = {"H1": {"optimal_SNR": 12.0}, "L1": {"optimal_SNR": 16.0}}
    result = bilby.result.Result(
        label=label,
        posterior=SAMPLES.copy(),
        priors=priors,
        search_parameter_keys=list(SAMPLES),
        injection_parameters=INJECTION,
        meta_data={"likelihood": {"interferometers": detectors}},
    )
    result.outdir = "."
    for options in ({"extension": "json"}, {"extension": "hdf5"}):
        result.save_to_file(overwrite=True, **options)


def write_pesummary(source):
    command = [str(Path(sys.executable).with_name("summarycombine")), "--gw", "--no_conversion"]
    command += ["--samples", source, source, "--labels", "low", "high", "--disable_prior_sampling"]
    for suffix, options in ((".h5", []), (".json", ["--save_to_json"])):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([*command, "--webdir", folder, *options], check=True)
            written = Path(folder, "samples", "posterior_samples" + suffix)
            if suffix == ".json":  # `history` and `version` describe the machine
                tree = json.loads(written.read_text()) | {"history": {}, "version": {}}
                Path("pesummary.json").write_text(json.dumps(tree))
                continue
            with h5py.File(written) as whole, h5py.File("pesummary.h5", "w") as kept:
                for label in ("low", "high"):
                    whole.copy(label, kept)


def write_pycbc():
    from pycbc.inference.io import PosteriorFile

    config = configparser.ConfigParser()
    config["prior-mchirp"] = {"name": "mchirp_from_uniform_mass1_mass2"}
    config["prior-q"] = {"name": "q_from_uniform_mass1_mass2", "min-q": "1", "max-q": "2"}
    for name, bound in (("lambda1", "5000"), ("lambda2", "3000")):
        config[f"prior-{name}"] = {"name": "uniform", f"min-{name}": "0", f"max-{name}": bound}
    names = ("mchirp", "q", "lambda1", "lambda2", "distance")
    columns = SAMPLES.assign(mass_ratio=1 / SAMPLES.mass_ratio).to_numpy().T
    with PosteriorFile("pycbc.hdf", "w") as file:
        file.write_samples(dict(zip(names, columns, strict=True)))
        file.write_config_file(config)


def write_lalinference():
    from astropy.table import Table
    from lalinference import LALINFERENCE_PARAM_LINEAR as LINEAR
    from lalinference.io import write_samples

    names = ("chirpmass", "q", "lambda1", "lambda2", "logdistance")
    columns = SAMPLES.assign(luminosity_distance=np.log(SAMPLES.luminosity_distance))
    table = Table(columns.to_numpy(), names=names)
    for column in table.columns.values():
        column.meta["vary"] = LINEAR
    Path("lalinference.hdf5").unlink(missing_ok=True)
    write_samples(
        table, "lalinference.hdf5", path="lalinference/lalinference_mcmc/posterior_samples"
    )


if __name__ == "__main__":
    write_bilby(f"bilby{bilby.__version__[0]}")
    if sys.argv[1:] != ["bilby"]:
        SAMPLES.to_csv("samples.csv", index=False)
        write_pesummary("bilby2_result.json")
        write_pycbc()
        write_lalinference()
    shutil.rmtree("__pycache__", ignore_errors=True)
