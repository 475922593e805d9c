"""Inputs, clocks and the baseline that the benchmarks share."""

import subprocess
import sys
import time
from functools import cache

import numpy as np
import psutil

import ccal
from tests.closed_form import ClosedFormEvent
from tests.references import direct_evidence

SAMPLES, EOS_COUNT = 5000, 2396  # the LVC set's size
PRIORS = {"tidal_prior": "components", "pe_mass_prior": "components"}


def best_time(function, repeats=3):
    """Seconds, after one call that loads compiled code and warms caches."""
    function()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def timed_command(*arguments, peaks=None):
    """Seconds for a whole ccal command, and the peak memory of all its processes in GB.

    `peaks` is filled with that of each process, the client first.
    """
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "ccal", *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    while True:
        try:
            _, errors = process.communicate(timeout=0.3)
            break
        except subprocess.TimeoutExpired:
            try:
                family = [process, *process.children(recursive=True)]
                now = {member.pid: member.memory_info().rss / 1e9 for member in family}
                peak = max(peak, sum(now.values()))
                if peaks is not None:
                    peaks |= {pid: max(size, peaks.get(pid, 0)) for pid, size in now.items()}
            except psutil.NoSuchProcess:
                continue
    if process.returncode:
        sys.exit(errors)
    return time.perf_counter() - start, peak


def report(what, ours, baseline, target=None):
    ratio = f"{baseline / ours:,.1f} times" + (f" (target {target:,})" if target else "")
    print(f"{what}: {ours:.3g} s against {baseline:.3g} s, {ratio}", flush=True)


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


@cache
def direct_seconds_per_pair():
    """scipy's KDE at 200 nodes, timed on 100 EoS; its cost is proportional to the pairs."""
    columns = columns_of(ccal.ingest(random_posteriors(1), **PRIORS), "event-0")
    few = eos_set().isel(eos=slice(100))
    return best_time(lambda: direct_evidence(*columns, few), 2) / 100
