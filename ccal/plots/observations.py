"""Plots of events and detectors."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ccal.datasets.labelling import kind_of, require
from ccal.errors import CcalError
from ccal.kernels.tides import chirp_mass
from ccal.plots import style

MOST_EVENTS, MOST_NAMED, POINTS = 200, 7, 6000


def noise_curves(dataset: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The noise of each kind of detector in a simulation or a study."""
    if "noise_amplitude" not in dataset:
        raise CcalError("only simulated events and studies hold noise curves")
    ax, frequency = style.axes(ax), dataset.frequency.values
    curves = dataset.noise_amplitude.values.reshape(-1, frequency.size)
    pairs = zip(dataset.noise_curve.values.ravel(), curves, strict=True)
    distinct = {(name, curve.tobytes()): curve for name, curve in pairs if name}
    for i, ((name, _), curve) in enumerate(distinct.items()):
        ax.loglog(frequency, curve, label=style.plain(name), linewidth=1.3, **style.line(i))
    best = np.nanmin(curves, axis=1, initial=np.inf)
    ax.set(xlabel="Frequency (Hz)", ylabel=r"Strain noise (Hz$^{-1/2}$)", xlim=frequency[[0, -1]])
    ax.set_ylim(best.min() / 1.5, best[np.isfinite(best)].max() * 200)
    style.legend(ax, "upper right")
    return ax


def snr_counts(dataset: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The number of binaries above each SNR: for a study, in each network, averaged over EoS."""
    ax = style.axes(ax)
    if kind_of(dataset) == "study":
        snr = require(dataset, "study").snr
        groups = {style.plain(name): snr.sel(network=name).values for name in snr.network.values}
    else:
        groups = {"": np.atleast_2d(dataset.get("injection_snr", dataset.snr))}
    for i, (name, values) in enumerate(groups.items()):
        ordered = np.sort(values[values > 0])
        above = np.arange(ordered.size, 0, -1) / len(values)
        ax.step(ordered, above, where="pre", label=name, **style.line(i))
    if "threshold" in dataset.attrs:
        ax.axvline(dataset.attrs["threshold"], color=style.GREY, linewidth=1, label="Threshold")
    ax.set(xlabel="Network SNR", ylabel="Binaries above this SNR", xscale="log", ylim=(0, None))
    style.plain_log_ticks(ax.xaxis)
    style.legend(ax, "upper right")
    return ax


def _scatter_samples(events: xr.Dataset, ax: Axes, tides: bool) -> None:
    events = require(events, "events")
    chosen = events.isel(event=style.evenly(events.sizes["event"], MOST_EVENTS))
    count, rng = chosen.sizes["event"], np.random.default_rng(0)
    columns = (
        chosen[["mass_1_source", "mass_2_source", "lambda_tilde", "weight"]].to_dataarray().data
    )
    spans = zip(chosen.sample_start.values, chosen.sample_count.values, strict=True)
    pieces = [columns[:, start : start + size] for start, size in spans]
    joined = np.split(
        np.asarray(np.hstack(pieces)), np.cumsum(chosen.sample_count.values)[:-1], axis=1
    )
    for i, (first, second, tilde, weight) in enumerate(joined):
        kept = rng.choice(weight.size, min(POINTS // count + 20, 2000), p=weight / weight.sum())
        x, y = (chirp_mass(first, second), tilde) if tides else (first, second)
        colour = style.line(i)["color"]
        ax.plot(x[kept], y[kept], ".", markersize=2, alpha=0.35, color=colour, rasterized=True)
        if count <= MOST_NAMED:
            ax.plot([], [], "o", color=colour, label=style.plain(chosen.event.values[i]))
    truth = chosen.injected_mass.values.T
    if np.isfinite(truth).any():
        x, y = (chirp_mass(*truth), chosen.injected_lambda_tilde) if tides else truth
        ax.plot(x, y, "k+", markersize=6, label="Injected")
    style.legend(ax, "upper right")


def event_masses(events: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Posterior samples of both masses, for up to 200 events."""
    _scatter_samples(events, ax := style.axes(ax), tides=False)
    ax.set(xlabel=r"$m_1$ ($M_\odot$)", ylabel=r"$m_2$ ($M_\odot$)")
    return ax


def event_tides(events: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Posterior samples of Lambda-tilde against chirp mass, for up to 200 events."""
    _scatter_samples(events, ax := style.axes(ax), tides=True)
    ax.set(xlabel=r"Source-frame chirp mass ($M_\odot$)", ylabel=r"$\tilde\Lambda$")
    return ax
