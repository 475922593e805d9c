"""What a simulation's Dask tasks do: find SNRs, and run one event's PE into a file."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ccal.errors import CcalError
from ccal.files.places import Place, write_whole
from ccal.simulation.binaries import Binary
from ccal.simulation.detectors import Network
from ccal.simulation.fast import sample_posterior
from ccal.simulation.overlaps import Overlaps

PAPER_DYNESTY = {"nlive": 1024, "naccept": 60, "walks": 100, "maxmcmc": 5000}


class Estimation(NamedTuple):
    sampler: str
    noise: str
    seed: int
    dynesty: Mapping[str, int]


def network_snrs(network: Network, binaries: Sequence[Binary]) -> list[float]:
    return [Overlaps(binary, network).snr for binary in binaries]


def estimate(network: Network, binary: Binary, how: Estimation, path: Place) -> str | None:
    """Write the posterior whole or not at all, and return what went wrong, if anything."""
    if path.exists():  # a worker that was lost had finished it
        return None
    seed = np.random.SeedSequence([how.seed, int(binary.digest, 16)])
    try:
        if how.sampler == "dynesty":
            from ccal.simulation.nested import run_dynesty

            run_dynesty(binary, network, seed, path, how.dynesty, how.noise == "gaussian")
        else:
            samples = sample_posterior(binary, network, np.random.default_rng(seed))
            np.savez(buffer := io.BytesIO(), allow_pickle=False, **samples)
            write_whole(path, buffer.getvalue())
    except CcalError as error:
        return str(error)
    return None
