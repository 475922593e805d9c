"""Parameter estimation for one simulated event on one core, against bilby with dynesty."""

from functools import partial

import numpy as np

from benchmarks.baselines import bilby_likelihood, dynesty_seconds_per_event
from benchmarks.clocks import best_time, report
from ccal.simulation.bilby_model import true_parameters
from ccal.simulation.binning import EPSILONS, BinnedLikelihood
from ccal.simulation.detectors import known_network
from ccal.simulation.fast import sample_posterior
from tests.data.write_dynesty_references import reference_binary


def binned_call(binary, network):
    likelihood, _ = bilby_likelihood(binary, network)
    ours = BinnedLikelihood(binary, network, likelihood.interferometers, EPSILONS[0])
    timed = ours.timed(true_parameters(binary))
    own, plain = (
        best_time(lambda one=one: [one.log_likelihood_ratio(timed) for _ in range(300)])
        for one in (ours, _Uncached(likelihood))
    )
    report(f"{network.name}: a binned likelihood call, against bilby's", own / 300, plain / 300)


class _Uncached:
    """bilby keeps its last waveform, which a sampler never asks for twice."""

    def __init__(self, likelihood):
        self._likelihood, self._rng = likelihood, np.random.default_rng(0)

    def log_likelihood_ratio(self, point):
        return self._likelihood.log_likelihood_ratio(point | {"chi_1": self._rng.random() / 20})


def main():
    for name in ("O5", "ECC"):
        binary, network = reference_binary(name), known_network(name)
        baseline = dynesty_seconds_per_event(name)
        binned_call(binary, network)
        sample = partial(sample_posterior, binary, network, np.random.default_rng(0))
        ours = best_time(lambda sample=sample: [sample() for _ in range(5)], 1) / 5
        report(f"{name}: the fast sampler, against bilby with dynesty", ours, baseline, 4000)


if __name__ == "__main__":
    main()
