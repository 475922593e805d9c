"""Reading files: a large bilby result, many posteriors, and many EoS tables."""

import tempfile
from pathlib import Path

import bilby
import dask
import numpy as np
import pandas as pd

import ccal
from benchmarks.clocks import best_time, report, timed_command
from benchmarks.inputs import eos_set, random_posteriors


def large_bilby_result(folder):
    """20,000 samples of 60 parameters, with the sampler's nested samples, as in a real run."""
    rng = np.random.default_rng(0)
    columns = random_posteriors(1, 20_000)["event-0"]
    columns |= {f"other_{i}": rng.random(20_000) for i in range(55)}
    nested = pd.DataFrame(rng.random((40_000, 17)), columns=[f"p{i}" for i in range(17)])
    return bilby.result.Result(
        label="large",
        outdir=str(folder),
        posterior=pd.DataFrame(columns),
        nested_samples=nested,
        samples=rng.random((20_000, 15)),
        priors=bilby.gw.prior.BNSPriorDict(),
        search_parameter_keys=["lambda_1", "lambda_2"],
    )


def bilby_files(folder):
    result = large_bilby_result(folder)
    for suffix, options in (("json", {}), ("json.gz", {"gzip": True}), ("hdf5", {})):
        result.save_to_file(extension=suffix.removesuffix(".gz"), **options)
        file = folder / f"large_result.{suffix}"
        with dask.config.set(scheduler="synchronous"):
            ours = best_time(lambda file=file: ccal.ingest(file))
        baseline = best_time(lambda file=file: bilby.read_in_result(str(file)), 2)
        report(
            f"bilby {suffix}, {file.stat().st_size / 1e6:.0f} MB, against read_in_result",
            ours,
            baseline,
            3,
        )


def many_posteriors(folder):
    table = pd.DataFrame(random_posteriors(1, 2000)["event-0"]).to_csv(sep=" ", index=False)
    for count in (1000, 10_000):
        files = folder / f"posteriors-{count}"
        files.mkdir()
        for i in range(count):
            (files / f"{i}.dat").write_text(table)
        options = "--tidal-prior", "components", "--to", folder / f"events-{count}"
        seconds, memory = timed_command("ingest", files, *options)
        print(
            f"ccal ingest, {count:,} text files of 2,000 samples: {seconds:.3g} s, {memory:.2f} GB"
        )


def many_tables(folder):
    """Tables like NMMA's: about 110 rows of R, M and Lambda to six digits."""
    eos, tables = eos_set(), folder / "tables"
    tables.mkdir()
    mass, radius, tidal = eos.mass.values, eos.radius.values, eos.tidal_deformability.values
    for i in range(5000):
        rows = np.column_stack([radius[i % len(radius)], mass, tidal[i % len(radius)]])
        rows = rows[np.isfinite(rows[:, 0])]
        np.savetxt(
            tables / f"{i + 1}.dat",
            rows[np.linspace(0, len(rows) - 1, 110).astype(int)],
            "%.6g",
            "\t",
        )
    baseline = best_time(lambda: [np.loadtxt(file) for file in tables.iterdir()])
    report(
        "5,000 EoS tables, against a loadtxt loop",
        best_time(lambda: ccal.load_eos(tables)),
        baseline,
        2,
    )


def main():
    bilby.core.utils.logger.setLevel("ERROR")
    for benchmark in (bilby_files, many_tables, many_posteriors):
        with tempfile.TemporaryDirectory() as folder:
            benchmark(Path(folder))


if __name__ == "__main__":
    main()
