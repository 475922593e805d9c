"""Evidences from samples in memory, on one core."""

import dask
import numpy as np
from scipy.ndimage import gaussian_filter

import ccal
from benchmarks.baselines import direct_seconds_per_pair
from benchmarks.clocks import best_time, report
from benchmarks.inputs import EOS_COUNT, PRIORS, columns_of, eos_set, random_posteriors
from tests.references import lambda_tilde, masses

NODES, BINS = 64, 256


def gridded_evidence(m1, m2, tilde, tides):
    """A good NumPy version: one smoothed histogram, read at 64 nodes for all EoS at once.

    It does less than ccal: no errors, no priors, and one chirp mass.
    """
    q = m2 / m1
    counts, q_edges, edges = np.histogram2d(q, tilde, (NODES, BINS))
    steps = np.array([q_edges[1] - q_edges[0], edges[1] - edges[0]])
    density = gaussian_filter(counts, q.size ** (-1 / 6) * np.array([q.std(), tilde.std()]) / steps)
    mass = masses(np.mean((m1 * m2) ** 0.6 / (m1 + m2) ** 0.2), q_edges[:-1] + steps[0] / 2)
    lambdas = []
    for m in mass:
        node, part = np.divmod((m - 0.5) / 0.01, 1)
        below, above = tides[node.astype(int)], tides[node.astype(int) + 1]
        lambdas.append(below + part[:, None] * (above - below))
    predicted = lambda_tilde(mass[0][:, None], mass[1][:, None], *lambdas)
    position = np.clip(np.nan_to_num((predicted - edges[0]) / steps[1] - 0.5), 0, BINS - 1.001)
    left = position.astype(int)
    flat = left + BINS * np.arange(NODES)[:, None]
    below, above = density.take(flat), density.take(flat + 1)
    return (below + (position - left) * (above - below)).sum(axis=0)


def main():
    dask.config.set(scheduler="synchronous")
    eos, count = eos_set(), 200
    events = ccal.ingest(random_posteriors(count), **PRIORS)
    direct = direct_seconds_per_pair() * EOS_COUNT
    ours = best_time(lambda: ccal.evidence(events, eos)) / count
    report("Evidence per event, against the direct method", ours, direct, 10_000)
    tides = np.ascontiguousarray(eos.tidal_deformability.values.T)
    columns = [columns_of(events, name) for name in events.event.values]
    gridded = best_time(lambda: [gridded_evidence(*event, tides) for event in columns]) / count
    report("Evidence per event, against gridded NumPy", ours, gridded, 3)
    paper = best_time(lambda: ccal.evidence(events, eos, method="paper"), 1) / count
    report("Paper's evidence per event, against the direct method", paper, direct, 1000)
    one = events.isel(event=[0])
    report(
        "One event alone, against the direct method",
        best_time(lambda: ccal.evidence(one, eos)),
        direct,
    )
    for label, more_events, more_eos in (
        ("samples", ccal.ingest(random_posteriors(20, 50_000), **PRIORS), eos),
        ("EoS", events, eos_set(10 * EOS_COUNT)),
    ):
        seconds = best_time(lambda e=more_events, k=more_eos: ccal.evidence(e, k), 1)
        growth = seconds / more_events.sizes["event"] / ours
        print(f"Ten times the {label}: {growth:.1f} times the time")


if __name__ == "__main__":
    main()
