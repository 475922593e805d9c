"""How far the evidence kernel is from what one core can do.

For each cell and EoS it must read two neighbours from a table, at a place that depends on the data.
The floor is a loop that does only that, with the places given and everything in the first cache.
"""

import numba
import numpy as np

import ccal
from benchmarks.clocks import best_time
from benchmarks.inputs import EOS_COUNT, PRIORS, eos_set, random_posteriors
from ccal.graph.joint import laid_out
from ccal.kernels.events.evidence import TILE
from ccal.kernels.events.likelihood import NODES
from ccal.models.events import EVENT_INPUTS, build_models, sample_inputs
from ccal.models.mass_priors import BUILT_IN

EVENTS, REPEATS = 50, 20_000


@numba.njit
def only_gather(table, places, below, above):
    for _ in range(REPEATS):
        for k in range(places.size):
            place = np.uint64(places[k])
            below[k], above[k] = table[place], table[place + np.uint64(1)]


def main():
    events = ccal.ingest(random_posteriors(EVENTS), **PRIORS)
    curves = laid_out(ccal.run(events.isel(event=[0]), eos_set()))
    samples = [events[name].values for name in sample_inputs("default")]
    facts = {name: events[name].values for name in EVENT_INPUTS}

    def fit():
        return build_models(samples, facts, [BUILT_IN["pe"]], "default").models.values()

    models = fit()
    look_ups = EOS_COUNT * sum(model.cells.total.size for model in models)
    summing = best_time(lambda: [model.evidence(curves) for model in models], 5)
    places = np.random.default_rng(0).integers(NODES - 1, size=TILE, dtype=np.uint32)
    arrays = np.ones(NODES, np.float32), places, *np.empty((2, TILE), np.float32)
    floor, ours = best_time(lambda: only_gather(*arrays)) / (REPEATS * TILE), summing / look_ups
    print(f"Per event: fitting {1e3 * best_time(fit) / EVENTS:.2f} ms, ", end="")
    print(f"summing {1e3 * summing / EVENTS:.2f} ms for {look_ups // EVENTS:,} look-ups")
    print(
        f"A look-up: {1e9 * ours:.2f} ns, {ours / floor:.1f} times the floor, {1e9 * floor:.2f} ns"
    )


if __name__ == "__main__":
    main()
