"""Compiled kernels: made once, never stale, and not needed on disk."""

import shutil
import subprocess
import sys

import pytest

from tests.conftest import ROOT

ONE_KERNEL = """
import numpy as np
from ccal.kernels.curves import continue_ends as kernel
kernel(np.ones((1, 351), "f4"))
print(sum(kernel.stats.cache_hits.values()))
"""
A_RUN = """
import ccal, numba.core.event as event
from tests.conftest import PRIORS, sample
with event.install_recorder("numba:compile") as compiled:
    events = ccal.ingest(sample(), **PRIORS)
    ccal.load_eos("SLy")
    ccal.combine(ccal.run(events, ccal.load_eos("spectral:100"), mass_prior="uniform"))
print([one.data["dispatcher"].__name__ for _, one in compiled.buffer])
"""


@pytest.fixture
def install(tmp_path):
    """Runs a script on a fresh copy of the package."""
    shutil.copytree(ROOT / "ccal", tmp_path / "ccal", ignore=shutil.ignore_patterns("__pycache__"))

    def run(script, **environment):
        environment |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(ROOT)}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, "-B", "-c", script], check=True, **options)

    return run


def test_one_warm_up_covers_a_whole_run(install):
    done = install(A_RUN)
    assert (done.stdout, done.stderr.count("Compiling")) == ("[]\n", 1)
    assert install(ONE_KERNEL).stderr == ""


def test_a_change_to_any_kernel_empties_the_cache(install, tmp_path):
    def hits():
        return int(install(ONE_KERNEL, CCAL_WARMING_UP="1").stdout)

    assert [hits(), hits()] == [0, 1]
    with (tmp_path / "ccal/kernels/matter/structure.py").open("a") as file:
        file.write("# changed\n")
    assert hits() == 0


def test_kernels_work_where_no_folder_is_writable(install, tmp_path):
    """A file where each cache folder should be stops even root from writing there."""
    for blocked in ("ccal/kernels/__pycache__", "home"):
        (tmp_path / blocked).touch()
    done = install(ONE_KERNEL)
    assert (done.stdout, done.stderr) == ("0\n", "")
