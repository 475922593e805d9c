"""The usual ways to do what ccal does. The slow ones are timed in small and scaled."""

import json
import tempfile
import warnings
from functools import cache

import bilby
import lalsimulation
import numpy as np

import ccal
from benchmarks.clocks import best_time
from benchmarks.inputs import PRIORS, columns_of, eos_set, random_posteriors
from ccal.simulation.bilby_model import observe, prior_dict, true_parameters, waveform_generator
from ccal.simulation.binaries import bounds_for
from ccal.simulation.binning import EPSILONS
from ccal.simulation.detectors import known_network
from ccal.simulation.tasks import PAPER_DYNESTY
from tests.conftest import FIXTURES
from tests.data.write_dynesty_references import reference_binary
from tests.references import direct_evidence


@cache
def direct_seconds_per_pair():
    """scipy's KDE at 200 nodes, timed on 100 EoS; its cost is proportional to the pairs."""
    columns = columns_of(ccal.ingest(random_posteriors(1), **PRIORS), "event-0")
    few = eos_set().isel(eos=slice(100))
    return best_time(lambda: direct_evidence(*columns, few), 2) / 100


def lal_family(gamma):
    """The quicker of LALSimulation's two modes, without reading any curve from it."""
    eos = lalsimulation.SimNeutronStarEOS4ParameterSpectralDecomposition(*gamma)
    return lalsimulation.CreateSimNeutronStarFamily(eos, 1)


@cache
def lal_seconds_per_eos():
    coefficients = eos_set().coefficients.values[:40]
    return best_time(lambda: [lal_family(gamma) for gamma in coefficients], 1) / 40


def bilby_likelihood(binary, network):
    """Plain bilby's binned likelihood, and its priors."""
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
    return likelihood, priors


@cache
def dynesty_seconds_per_event(name):
    """The first 20,000 calls at the paper's settings, scaled to the reference run's calls."""
    bilby.core.utils.logger.setLevel("ERROR")
    warnings.filterwarnings("ignore", "The sampling was stopped short")
    with tempfile.TemporaryDirectory() as folder:
        options = {"sample": "acceptance-walk", "maxcall": 20_000, "check_point": False}
        options |= {"print_progress": False, "save": False, "outdir": folder}
        model = bilby_likelihood(reference_binary(name), known_network(name))
        result = bilby.run_sampler(*model, **options, **PAPER_DYNESTY)
    run = json.loads((FIXTURES / f"dynesty_{name}.json").read_text())
    # Calls grow in proportion to the live points and to the accepted steps of each walk.
    scale = np.prod([PAPER_DYNESTY[key] / run["settings"][key] for key in ("nlive", "naccept")])
    per_call = result.sampling_time / result.num_likelihood_evaluations
    return run["likelihood_calls"] * scale * per_call


# Scripts that a user would write on a store, named by their first argument. Each does less.
OPEN = "import sys, numpy as np, xarray as xr; store = xr.open_zarr(sys.argv[1])\n"
SUMMARY = OPEN + "print(store.radius.to_series().unstack(['star', 'quantile']))"
VERIFY = OPEN + "store.load()"
COMBINE = (
    OPEN
    + """
logs, radius = store.log_evidence[0].sum("event").values, store.eos_radius.values
weight = np.exp(logs - logs.max())
for column in radius.T:
    if (own := weight * np.isfinite(column)).sum() > 0:
        np.quantile(np.nan_to_num(column), [0.05, 0.5, 0.95], weights=own, method="inverted_cdf")
"""
)
REPORT = (
    OPEN
    + """
from matplotlib.figure import Figure
low, median, high = store.radius[0, ..., ::2].values.reshape(-1, 3).T
mass = store.mass[0, ..., 2].values.ravel()
plots = [Figure(layout="constrained").subplots() for _ in range(3)]
plots[0].plot(store.eos_radius[:600].values.T, store.eos_mass, "grey")
plots[0].errorbar(median, mass, xerr=[median - low, high - median], fmt=".")
plots[1].plot(store.radius_percentiles[0, :24, 0].values.T, store.percentile)
plots[2].imshow(store.log_evidence[0].values, aspect="auto")
for number, ax in enumerate(plots):
    ax.figure.savefig(f"{number}.png", dpi=150)
"""
)
