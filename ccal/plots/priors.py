"""Plots that compare mass priors. They take results, or one run of a study."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from ccal.datasets.labelling import require
from ccal.errors import CcalError, listing
from ccal.models.mass_priors import BUILT_IN
from ccal.plots import style
from ccal.plots.stars import density, intervals, snr_colours

MOST_ROWS = 12


def radius_widths(results: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The cumulative distribution of the 90% intervals' widths, under each mass prior."""
    ax, results = style.axes(ax), require(results, "results")
    for i, name in enumerate(results.mass_prior.values):
        low, _, high = intervals(results.radius.sel(mass_prior=name))
        if (widths := (high - low)[np.isfinite(low)]).size:
            ax.ecdf(widths, label=style.plain(name), **style.line(i))
    ax.set(xlabel="Width of the 90% interval (km)", ylabel="Fraction of stars", xlim=(0, None))
    style.legend(ax, "upper left")
    return ax


def radius_by_prior(results: xr.Dataset, ax: Axes | None = None) -> Axes:
    """Each star's median radius and 90% interval under each mass prior, for up to 12 events."""
    ax, results = style.axes(ax), require(results, "results")
    radius = results.radius.isel(event=style.evenly(results.sizes["event"], MOST_ROWS)).compute()
    rows, priors = -np.arange(2 * radius.sizes["event"]), radius.mass_prior.values
    for i, name in enumerate(priors):
        low, median, high = intervals(radius.sel(mass_prior=name))
        heights, colour = rows - 0.6 * (i + 0.5) / len(priors) + 0.3, style.line(i)["color"]
        ax.hlines(heights, low, high, colour, linewidth=1.2)
        ax.plot(median, heights, "osD^v"[i % 5], color=colour, ms=4, label=style.plain(name))
    names = [f"{style.plain(name)}  $R_{star}$" for name in radius.event.values for star in (1, 2)]
    ax.set_yticks(rows, names, fontsize="small")
    ax.set(xlabel=style.RADIUS, ylim=(rows[-1] - 0.6, 0.6 + 0.09 * rows.size))
    ax.legend(loc="upper center", ncols=min(len(priors), 4), fontsize="small", frameon=False)
    return ax


def mass_shifts(
    results: xr.Dataset, ax: Axes | None = None, *, snr_scale: LogNorm | None = None
) -> Axes:
    """The heavier star's median mass under the last mass prior, against that under the first."""
    results = require(results, "results")
    if results.sizes["mass_prior"] < 2:
        raise CcalError("this plot needs results under two mass priors")
    ax, median = style.axes(ax), results.mass.sel(star=1, quantile=0.5).values
    colours = snr_colours(results, ax, snr_scale)
    size = 14 if median.shape[1] <= 500 else 3
    ax.scatter(
        median[0], median[-1], size, style.COLOURS[0] if colours is None else colours, zorder=3
    )
    ax.axline((1.4, 1.4), slope=1, color=style.GREY, linewidth=0.8)
    first, last = (style.plain(name) for name in results.mass_prior.values[[0, -1]])
    ax.set(xlabel=rf"$m_1$, {first} ($M_\odot$)", ylabel=rf"$m_1$, {last} ($M_\odot$)")
    return ax


def mass_posteriors(
    results: xr.Dataset, ax: Axes | None = None, *, event: str | None = None
) -> Axes:
    """One event's posterior on the heavier mass under each prior, beside the built-in priors.

    The priors are normalised up to the set's median maximum mass.
    """
    results = require(results, "results")
    if event is not None and event not in results.indexes["event"]:
        raise CcalError(f"no event {event!r}; there are {listing(results.event.values)}")
    ax, one = style.axes(ax), results.sel(event=event or results.indexes["event"][0], star=1)
    grid = np.linspace(1, np.median(results.maximum_mass.values), 300)
    for i, name in enumerate(results.mass_prior.values):
        values, heights = density(one.mass_percentiles[i], float(one.effective_sample_size[i]))
        colour = style.line(i)["color"]
        ax.fill_between(values, heights, color=colour, alpha=0.2, lw=0)
        ax.plot(values, heights, color=colour, label=f"Posterior, {style.plain(name)}")
        prior = None if results.attrs["mass_priors"].get(name) else BUILT_IN.get(name)
        if prior and prior.density:
            first, second = np.meshgrid(grid, grid, indexing="ij")
            marginal = np.sum(prior.density(first, second) * (second <= first), axis=1)
            ax.plot(
                grid,
                marginal / np.trapezoid(marginal, grid),
                "--",
                c=colour,
                label=f"Prior, {name}",
            )
    if np.isfinite(truth := float(one.injected_mass)):
        ax.axvline(truth, color="black", linewidth=0.8, label="Injected")
    ax.set(xlabel=r"$m_1$ ($M_\odot$)", ylabel=r"Probability density (1/$M_\odot$)", ylim=(0, None))
    style.legend(ax)
    return ax
