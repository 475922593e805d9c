"""Parameter estimation for one simulated event on one core, against bilby with dynesty."""

import json
import os
import tempfile
import time
from functools import partial
from pathlib import Path

import bilby
import numpy as np

from benchmarks.common import best_time, report, timed_command
from ccal.simulation.bilby_model import observe, prior_dict, true_parameters, waveform_generator
from ccal.simulation.binaries import bounds_for
from ccal.simulation.binning import EPSILONS, BinnedLikelihood
from ccal.simulation.detectors import known_network
from ccal.simulation.fast import sample_posterior
from ccal.simulation.tasks import PAPER_DYNESTY
from tests.conftest import FIXTURES
from tests.data.write_dynesty_references import reference_binary


def bilby_seconds_per_call(binary, network, folder):
    """From the first 20,000 calls of a plain bilby analysis at the paper's settings."""
    priors = bilby.gw.prior.BNSPriorDict(dict(prior_dict(bounds_for(binary))))
    priors["phase"] = bilby.core.prior.Uniform(0, 2 * np.pi, "phase")
    arrival = binary.geocent_time
    priors["geocent_time"] = bilby.core.prior.Uniform(arrival - 0.1, arrival + 0.1)
    interferometers = observe(binary, network)
    likelihood = bilby.gw.likelihood.RelativeBinningGravitationalWaveTransient(
        interferometers,
        waveform_generator(network, interferometers.duration, binned=True),
        fiducial_parameters=true_parameters(binary),
        priors=priors,
        phase_marginalization=True,
        epsilon=EPSILONS[0],
    )
    options = {"sample": "acceptance-walk", "maxcall": 20_000, "check_point": False}
    options |= {"print_progress": False, "save": False, "outdir": folder}
    result = bilby.run_sampler(likelihood, priors, **options, **PAPER_DYNESTY)
    point = true_parameters(binary)
    ours = BinnedLikelihood(binary, network, interferometers, EPSILONS[0])
    timed = ours.timed(point)
    own, plain = (
        best_time(lambda one=one: [one.log_likelihood_ratio(timed) for _ in range(300)])
        for one in (ours, _Uncached(likelihood))
    )
    report(f"{network.name}: a binned likelihood call, against bilby's", own / 300, plain / 300)
    return result.sampling_time / result.num_likelihood_evaluations


class _Uncached:
    """bilby keeps its last waveform, which a sampler never asks for twice."""

    def __init__(self, likelihood):
        self._likelihood, self._rng = likelihood, np.random.default_rng(0)

    def log_likelihood_ratio(self, point):
        return self._likelihood.log_likelihood_ratio(point | {"chi_1": self._rng.random() / 20})


def main():
    bilby.core.utils.logger.setLevel("ERROR")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("O5", "ECC"):
            binary, network = reference_binary(name), known_network(name)
            run = json.loads((FIXTURES / f"dynesty_{name}.json").read_text())
            # Calls grow in proportion to the live points and to the accepted steps of each walk.
            scale = np.prod(
                [PAPER_DYNESTY[key] / run["settings"][key] for key in ("nlive", "naccept")]
            )
            baseline = (
                run["likelihood_calls"] * scale * bilby_seconds_per_call(binary, network, folder)
            )
            sample = partial(sample_posterior, binary, network, np.random.default_rng(0))
            sample()
            start = time.perf_counter()
            for _ in range(5):
                sample()
            ours = (time.perf_counter() - start) / 5
            report(f"{name}: the fast sampler, against bilby with dynesty", ours, baseline, 4000)
        for count in (1, 10, 100):
            options = ("--eos", "SLy", "--events", count, "--to", Path(folder, f"{count}.zarr"))
            seconds, memory = timed_command("simulate", "--network", "ECC", *options)
            print(f"ccal simulate, {count} ECC events: {seconds:.1f} s, {memory:.2f} GB in all")
        os.environ["NUMBA_CACHE_DIR"] = str(Path(folder, "cache"))
        for name in ("compiling", "compiled"):
            print(
                f"ccal demo, {name}: {timed_command('demo', '--to', Path(folder, name))[0]:.0f} s"
            )


if __name__ == "__main__":
    main()
