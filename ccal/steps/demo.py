"""The demo's events: closed-form posteriors of binaries whose true radii are known."""

import numpy as np
import xarray as xr

from ccal.kernels.tides import chirp_mass, tilde_coefficients
from ccal.steps.eos import load_eos
from ccal.steps.ingestion import ingest
from ccal.synthetic import ClosedFormEvent
from ccal.variables import fingerprint

# Both masses, then the errors of the mass ratio and of Lambda-tilde.
BINARIES = {
    "quiet-1": (1.42, 1.31, 0.12, 250),
    "quiet-2": (1.55, 1.30, 0.10, 150),
    "loud-1": (1.36, 1.33, 0.05, 40),
    "loud-2": (1.50, 1.25, 0.04, 25),
    "loud-3": (1.75, 1.35, 0.03, 12),
    "loudest": (1.45, 1.20, 0.02, 8),
}


def demo_events() -> xr.Dataset:
    truth, rng = load_eos("SLy").isel(eos=0), np.random.default_rng(0)
    samples, masses = {}, np.array([binary[:2] for binary in BINARIES.values()])
    for name, (first, second, q_error, tilde_error) in BINARIES.items():
        q = second / first
        tilde = np.dot(tilde_coefficients(q), truth.tidal_deformability.sel(mass=[first, second]))
        event = ClosedFormEvent(
            chirp_mass(first, second), q, q_error, tilde, tilde_error, redshift_error=q_error / 20
        )
        samples[name] = event.sample(5000, rng)
    events = ingest(samples, tidal_prior="components", pe_mass_prior="components")
    events.injected_mass[:] = masses
    events.injected_radius[:] = truth.radius.sel(mass=masses.ravel()).values.reshape(-1, 2)
    return events.assign_attrs(fingerprint=fingerprint(events.fingerprint.values))
