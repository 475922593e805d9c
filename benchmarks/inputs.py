"""The events and EoS that the benchmarks share."""

from functools import cache

import numpy as np

import ccal
from tests.closed_form import ClosedFormEvent

SAMPLES, EOS_COUNT = 5000, 2396  # the LVC set's size
PRIORS = {"tidal_prior": "components", "pe_mass_prior": "components"}


@cache
def eos_set(count=EOS_COUNT):
    return ccal.load_eos(f"spectral:{count}").compute()


def random_posteriors(count, samples=SAMPLES):
    """Closed-form events from quiet to loud, by name."""
    rng, tables = np.random.default_rng(0), {}
    for i in range(count):
        chirp, noise = rng.uniform(1.1, 1.6), 10 ** rng.uniform(-1.5, 0)
        tilde = 400 * (1.2 / chirp) ** 6.5
        event = ClosedFormEvent(
            chirp,
            rng.uniform(0.8, 1),
            0.02 + 0.1 * noise,
            tilde,
            400 * noise,
            0.2 * noise,
            0.5 * tilde,
            0.06,
            0.002 + 0.008 * noise,
        )
        tables[f"event-{i}"] = event.sample(samples, rng)
    return tables


def columns_of(events, name):
    event = ccal.event_samples(events, name)
    return [event[key].values for key in ("mass_1_source", "mass_2_source", "lambda_tilde")]
