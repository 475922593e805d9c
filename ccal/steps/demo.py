"""`ccal demo`: the whole analysis in small, with no file and no network."""

import xarray as xr

from ccal.files.places import Location
from ccal.steps.eos import load_eos
from ccal.steps.report import report
from ccal.steps.run import run
from ccal.steps.simulate import simulate


def demo(to: Location = "stores/demo") -> xr.Dataset:
    """Simulate twelve mergers, and write their stores and report.html into the folder `to`."""
    events = simulate("ECC", "SLy", events=12, to=f"{to}/events.zarr")
    eos = load_eos("spectral:2000", to=f"{to}/eos.zarr")
    results = run(events, eos, mass_prior=["double-gaussian", "uniform"], to=f"{to}/results.zarr")
    report(results, f"{to}/report.html")
    return results
