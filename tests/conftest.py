import os
import subprocess
import sys
from pathlib import Path

import dask
import numpy as np
import pytest
from hypothesis import settings

import ccal
from ccal.simulation import tasks
from tests.closed_form import ClosedFormEvent

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "data"
PUBLIC_DATA = ROOT.parent / "shared" / "data"
PRIORS = {"tidal_prior": "components", "pe_mass_prior": "components"}
TYPICAL = ClosedFormEvent(1.2, 0.9, 0.07, 400, 90, 0.1, 300)

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
dask.config.set(scheduler="synchronous")


def sample(event=TYPICAL, count=2000, seed=0, **priors):
    return event.sample(count, np.random.default_rng(seed), **priors)


def command(*arguments, cwd, status=0, **environment):
    """Run ccal as a user would, and check its exit status."""
    done = subprocess.run(
        [sys.executable, "-m", "ccal", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


@pytest.fixture(scope="session")
def shared():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data in ../shared/data is absent")
    return PUBLIC_DATA


@pytest.fixture(scope="session")
def eos():
    return ccal.load_eos("spectral:600").compute()


@pytest.fixture(scope="session")
def lvc_set(shared):
    return ccal.load_eos(shared / "eos" / "Parametrized-EoS_maxmass_EoS_samples.txt")


@pytest.fixture(scope="session")
def events():
    return ccal.ingest({f"e{i}": sample(count=900 + 131 * i, seed=i) for i in range(5)}, **PRIORS)


@pytest.fixture
def sampled(monkeypatch):
    """Makes the sampler quicker, and lists the binaries that it is called on."""
    calls, real = [], tasks.sample_posterior

    def counting(binary, network, rng):
        calls.append(binary)
        return real(binary, network, rng, 100)

    monkeypatch.setattr(tasks, "sample_posterior", counting)
    return calls
