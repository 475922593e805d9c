"""Stellar structure, from a file of spectral coefficients to gridded curves, on one core."""

import tempfile
from pathlib import Path

import dask
import numpy as np

import ccal
from benchmarks.baselines import lal_seconds_per_eos
from benchmarks.clocks import best_time, report
from benchmarks.inputs import EOS_COUNT, eos_set


def main():
    dask.config.set(scheduler="synchronous")
    coefficients = eos_set().coefficients.values
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "spectral.txt")
        np.savetxt(file, coefficients, header="gamma0 gamma1 gamma2 gamma3")
        ours = best_time(lambda: ccal.load_eos(file)) / EOS_COUNT
    baseline = lal_seconds_per_eos()
    report("Stellar structure per EoS, against LALSimulation", ours, baseline, 200)


if __name__ == "__main__":
    main()
