"""Joint posteriors on two cores, against emcee calling LALSimulation and a scipy KDE.

The baseline would take days, so it is a product of measured parts: the seconds for one likelihood
call, the share of emcee's proposals that need a call, and emcee's steps for each effective sample.
The last two come from a short emcee run on the same posterior, with ccal's quick likelihood. A
short chain underestimates its steps, which favours the baseline; so does halving it for two cores.
"""

import sys
import tempfile
import time
from pathlib import Path

import emcee
import numpy as np
from scipy.stats import gaussian_kde

import ccal
from benchmarks.baselines import lal_family
from benchmarks.clocks import best_time, report, timed_command
from benchmarks.inputs import columns_of, eos_set
from ccal.graph.joint_tasks import star_evidences
from ccal.kernels.curves import lay_out_curves
from ccal.kernels.matter.spectral import spectral_from_cube
from ccal.models.eos import solve_viable
from ccal.models.packing import unpack
from ccal.readers.pulsars import pulsar_from_mass, read_mass_radius
from tests.conftest import PUBLIC_DATA
from tests.references import direct_evidence

WALKERS, STEPS = 32, 800


def emcee_calls_per_sample(results, joint, stars):
    """Likelihood calls for each effective sample, from walkers that start in the posterior."""
    models, calls = [unpack(row) for row in results.event_model.values[0]], []

    def log_posterior(points):
        calls.append(np.mean(spectral_from_cube(points)[1] & (abs(points - 0.5) < 0.5).all(axis=1)))
        viable, _, gridded, limits = solve_viable("spectral", points)
        logs = np.full(len(points), -np.inf)
        if viable.size:
            curves = lay_out_curves(gridded, *limits)
            logs[viable] = sum(model.evidence(curves)[0].astype(float) for model in models)
            logs[viable] += star_evidences(stars, curves)[..., 0].sum(axis=0)
        return logs

    rng, probability = np.random.default_rng(0), joint.eos_probability.values[0]
    start = joint.eos_coefficients.values[rng.choice(probability.size, WALKERS, False, probability)]
    corners = spectral_from_cube(np.vstack([np.zeros(4), np.eye(4)]))[0]
    sampler = emcee.EnsembleSampler(WALKERS, 4, log_posterior, vectorize=True)
    sampler.run_mcmc(np.linalg.solve((corners[1:] - corners[0]).T, (start - corners[0]).T).T, STEPS)
    return sampler.get_autocorr_time(tol=0).max() * np.mean(calls)


def seconds_per_call(events, nicer_files):
    few = eos_set().isel(eos=slice(4))
    seconds = best_time(lambda: [lal_family(gamma) for gamma in few.coefficients.values], 1)
    names = events.event.values[:5]
    columns = [columns_of(events, name) for name in names]
    share = events.sizes["event"] / len(names)
    seconds += share * best_time(lambda: [direct_evidence(*own, few) for own in columns], 1)
    for file in nicer_files:
        kde = gaussian_kde([np.load(file)[name] for name in ("mass", "radius")])
        curve = [np.linspace(1, 2.2, 200), np.full(200, 12.0)]
        seconds += 4 * best_time(lambda kde=kde, curve=curve: kde(curve), 1)
    return seconds / 4


def compare(what, seconds, folder, stars=(), nicer_files=()):
    events, results, joint = (
        ccal.open_store(folder / name) for name in ("events", "results", "joint")
    )
    count = joint.effective_eos_count.values[0]
    print(f"{what}: {seconds:.1f} s for {count:.0f} effective EoS")
    baseline = emcee_calls_per_sample(results, joint, stars) * seconds_per_call(events, nicer_files)
    report("  per effective sample, against emcee", seconds / count, baseline / 2, 200)


def example(folder):
    names = ("low_spin_PhenomPNRT_posterior_samples.dat.gz", "gw190425_phenompnrt-ls_posterior.npz")
    files, nicer = (
        [PUBLIC_DATA / "posteriors" / name for name in names],
        sorted(PUBLIC_DATA.glob("nicer/*.npz")),
    )
    options = [word for file in nicer for word in ("--nicer", file)]
    start = time.perf_counter()
    timed_command("ingest", *files, "--tidal-prior", "components", "--to", folder / "events")
    timed_command("eos", "spectral:20000", "--to", folder / "eos")
    timed_command("run", folder / "events", "--eos", folder / "eos", "--to", folder / "results")
    timed_command(
        "combine", folder / "results", *options, "--pulsar", "2.01,0.04", "--to", folder / "joint"
    )
    seconds = time.perf_counter() - start
    stars = [
        *(read_mass_radius(str(file)) for file in nicer),
        pulsar_from_mass("2.01,0.04"),
    ]
    compare("The multi-messenger example, all four commands", seconds, folder, stars, nicer)


def refined(folder, events=None):
    if events:
        (folder / "events").symlink_to(Path(events).resolve())
    else:
        timed_command("simulate", "--network", "ECC", "--eos", "SLy", "--to", folder / "events")
    timed_command("eos", "spectral:2000", "--to", folder / "eos")
    inputs = (folder / "events", "--eos", folder / "eos", "--mass-prior", "double-gaussian")
    timed_command("run", *inputs, "--to", folder / "results")
    seconds, memory = timed_command(
        "combine", folder / "results", "--refine", "--to", folder / "joint"
    )
    compare(f"ccal combine --refine on 100 ECC events ({memory:.2f} GB)", seconds, folder)


def main():
    """An argument names a store of 100 ECC events, to save simulating them."""
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        if PUBLIC_DATA.is_dir():
            example(Path(first))
        refined(Path(second), *sys.argv[1:])


if __name__ == "__main__":
    main()
