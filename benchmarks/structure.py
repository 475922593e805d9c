"""Stellar structure, from a file of spectral coefficients to gridded curves, on one core."""

import tempfile
from pathlib import Path

import dask
import lalsimulation
import numpy as np

import ccal
from benchmarks.common import EOS_COUNT, best_time, eos_set, report


def lal_family(gamma):
    """The quicker of LALSimulation's two modes, without reading any curve from it."""
    eos = lalsimulation.SimNeutronStarEOS4ParameterSpectralDecomposition(*gamma)
    return lalsimulation.CreateSimNeutronStarFamily(eos, 1)


def main():
    dask.config.set(scheduler="synchronous")
    coefficients = eos_set().coefficients.values
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "spectral.txt")
        np.savetxt(file, coefficients, header="gamma0 gamma1 gamma2 gamma3")
        ours = best_time(lambda: ccal.load_eos(file)) / EOS_COUNT
    baseline = best_time(lambda: [lal_family(gamma) for gamma in coefficients[:40]], 1) / 40
    report("Stellar structure per EoS, against LALSimulation", ours, baseline, 200)


if __name__ == "__main__":
    main()
