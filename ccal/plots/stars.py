"""Plots of each star's mass and radius. They take results, or one run of a study."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from ccal.datasets.labelling import one_prior
from ccal.errors import CcalError
from ccal.plots import style
from ccal.plots.matter import eos_background

MOST_BARS, MOST_ROWS = 200, 24
MASS_BIN = 0.1  # Msun
INTERVAL = [0.05, 0.5, 0.95]


def intervals(values: xr.DataArray) -> np.ndarray:
    """The 5%, 50% and 95% quantiles along the first axis, and all else flattened."""
    return values.sel(quantile=INTERVAL).transpose("quantile", ...).values.reshape(3, -1)


def snr_colours(results: xr.Dataset, ax: Axes, scale: LogNorm | None) -> np.ndarray | None:
    """Each event's colour, if several have a known SNR. Without a given scale it adds a bar."""
    snr = results.snr.values
    if scale is None and snr.size > 2 and (snr > 0).all() and (scale := style.snr_scale(snr)):
        style.snr_bar(ax, scale)
    return None if scale is None else style.SNR_COLOURS(scale(snr))


def mass_radius(
    results: xr.Dataset,
    ax: Axes | None = None,
    *,
    mass_prior: str | None = None,
    show_set: bool = True,
    snr_scale: LogNorm | None = None,
) -> Axes:
    """Each star's median and 90% intervals, over the set and any true curve with its 5% band."""
    ax, one = style.axes(ax), one_prior(results, mass_prior)
    if show_set:
        eos_background(results, ax)
    if "injected_eos_radius" in one:
        truth, grid = one.injected_eos_radius.values, one.eos_mass.values
        ax.fill_betweenx(grid, 0.95 * truth, 1.05 * truth, color=style.COLOURS[1], alpha=0.13, lw=0)
        ax.plot(truth, grid, color="black", lw=1.2, label="Injected EoS, ±5%", zorder=4)
    radius, mass, count = intervals(one.radius), intervals(one.mass), one.sizes["event"]
    if (by_snr := snr_colours(one, ax, snr_scale)) is not None:
        colours = np.repeat(by_snr, 2, axis=0)
    else:
        colours = np.tile(style.COLOURS[:2], count)
        for colour, name in zip(colours, style.STAR_NAMES, strict=False):
            ax.plot([], [], "o", color=colour, label=name)
    shown = np.flatnonzero(np.isfinite(radius[1]))
    barred = shown[style.evenly(shown.size, MOST_BARS)]
    is_sparse = count < 6 and snr_scale is None
    bars: dict[str, Any] = {"colors": list(colours[barred]), "linewidth": 1.6 if is_sparse else 0.8}
    bars["alpha"] = 1 if is_sparse else 0.6
    ax.hlines(mass[1, barred], radius[0, barred], radius[2, barred], **bars)
    ax.vlines(radius[1, barred], mass[0, barred], mass[2, barred], **bars)
    size = 30 if is_sparse else 10 if count <= 500 else 2
    ax.scatter(
        radius[1, shown], mass[1, shown], size, colours[shown], zorder=3, rasterized=count > 500
    )
    ax.set(xlabel=style.RADIUS, ylabel=style.MASS)
    if shown.size:
        ax.set_xlim(min(radius[0, shown].min(), 11) - 0.7, max(radius[2, shown].max(), 12.5) + 0.7)
        ax.set_ylim(min(mass[0, shown].min() - 0.1, 0.9), max(mass[2, shown].max() + 0.1, 2.3))
    style.legend(ax, "upper left")
    return ax


def density(percentiles: xr.DataArray, samples: float = np.inf) -> tuple[np.ndarray, np.ndarray]:
    """Values, and the density there, over the central 98% of a posterior.

    The fewer effective `samples` it rests on, the more it is smoothed.
    """
    values = percentiles.values.astype(float)
    widest, places = int(np.clip(250 / max(samples, 1) ** 0.5, 3, 15)), np.arange(values.size)
    reach = np.clip(
        np.minimum(places, places[::-1]), 3, widest
    )  # in percentiles; less in the tails
    below, above = (np.clip(places + step, 0, values.size - 1) for step in (-reach, reach))
    spacing = np.pad((values[above] - values[below]) / (above - below), 2, "edge")
    return values, 0.01 / np.maximum(
        np.convolve(spacing, np.array([1, 2, 3, 2, 1]) / 9, "valid"), 1e-6
    )


def radius_posteriors(
    results: xr.Dataset, ax: Axes | None = None, *, mass_prior: str | None = None
) -> Axes:
    """Both stars' radius posteriors: for one event, or in rows for the 24 narrowest."""
    ax, one = style.axes(ax), one_prior(results, mass_prior)
    low, _, high = intervals(one.radius.sel(star=2))
    shown = np.sort(np.argsort(high - low, kind="stable")[:MOST_ROWS])
    one = one[["radius_percentiles", "injected_radius"]].isel(event=shown).compute()
    for row in range(shown.size):
        curves = [density(one.radius_percentiles[row, star]) for star in range(2)]
        top = np.nan_to_num([heights for _, heights in curves], nan=1e-9).max()
        base, scale = (-row, 0.85 / top) if shown.size > 1 else (0, 1)
        for star, (values, heights) in enumerate(curves):
            colour, label = style.COLOURS[star], None if row else style.STAR_NAMES[star]
            ax.fill_between(values, base, base + heights * scale, color=colour, alpha=0.25, lw=0)
            ax.plot(
                values, base + heights * scale, style.DASHES[star], c=colour, lw=1.2, label=label
            )
    truth = one.injected_radius.values
    if np.isfinite(truth).any():
        rows = -np.repeat(np.arange(shown.size), 2)
        ax.plot(truth.ravel(), rows, "^", color="black", ms=4, label="Injected", clip_on=False)
    if shown.size > 1:
        names = [style.plain(name) for name in one.event.values]
        ax.set_yticks(0.3 - np.arange(shown.size), names, fontsize="small")
        ax.tick_params(axis="y", length=0)
    else:
        ax.set(ylabel="Probability density (1/km)", ylim=(0, None))
    ax.set_xlabel(style.RADIUS)
    style.legend(ax)
    return ax


def radius_errors(
    results: xr.Dataset, ax: Axes | None = None, *, mass_prior: str | None = None
) -> Axes:
    """Each star's error against its true mass, with the mean median and 90% band per 0.1 Msun."""
    one = one_prior(results, mass_prior)
    mass, truth = one.injected_mass.values.ravel(), one.injected_radius.values.ravel()
    if not np.isfinite(truth).any():
        raise CcalError("these events have no injected radii")
    ax, errors = style.axes(ax), 100 * (intervals(one.radius) / truth - 1)
    mass, errors = mass[known := np.isfinite(errors[1])], errors[:, known]
    _, bins, counts = np.unique(mass // MASS_BIN, return_inverse=True, return_counts=True)
    centre, low, median, high = (np.bincount(bins, row) / counts for row in (mass, *errors))
    ax.fill_between(centre, low, high, color=style.COLOURS[0], alpha=0.2, lw=0, label="90% band")
    ax.plot(
        mass, errors[1], ".", color=style.GREY, ms=3, label="Stars", rasterized=mass.size > 1000
    )
    ax.plot(centre, median, color=style.COLOURS[0], linewidth=2, label="Median")
    for level in (-5, 0, 5):
        ax.axhline(level, color="black", linewidth=0.7, linestyle="--" if level else "-")
    ax.set(xlabel=r"Injected mass ($M_\odot$)", ylabel="Radius error (%)")
    style.legend(ax, "lower left")
    return ax
