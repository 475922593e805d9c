"""Plots that set a study's runs side by side."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ccal.datasets.labelling import one_prior, require
from ccal.plots import style
from ccal.plots.priors import mass_shifts
from ccal.plots.stars import intervals, mass_radius


def study_panels(
    study: xr.Dataset,
    plot: Callable[..., Axes],
    figure: Figure | None = None,
    *,
    analysis: str | None = None,
    **options: Any,
) -> Figure:
    """Any plot of results for one analysis: a row for each injected EoS, a column a network."""
    study = require(study, "study")
    study = study.sel(analysis=analysis or study.indexes["analysis"][0])
    shape = study.sizes["injected_eos"], study.sizes["network"]
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(layout="constrained")
    figure.set_size_inches(1.2 + 3 * shape[1], 0.8 + 2.5 * shape[0])
    grid = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    scale = style.snr_scale(study.snr.where(study.event_fingerprint != "").values)
    if plot in (mass_radius, mass_shifts) and scale:
        options["snr_scale"] = scale
    limits = []
    for (row, column), ax in np.ndenumerate(grid):
        run = study.isel(injected_eos=row, network=column)
        ax.set_autoscale_on(True)  # a limit set in an earlier panel turned it off in all
        plot(run, ax, **options)
        limits.append(ax.axis())
        ax.set_title(
            f"{style.plain(run.network.item())}, {style.plain(run.injected_eos.item())}",
            size="medium",
        )
        ax.label_outer()
        if ax.get_legend() and (row, column) != (0, shape[1] - 1):
            ax.get_legend().remove()
    low, high = np.min(limits, axis=0), np.max(limits, axis=0)
    grid[0, 0].axis((low[0], high[1], low[2], high[3]))
    if "snr_scale" in options:
        style.snr_bar(grid, options["snr_scale"])
    return figure


def network_widths(
    study: xr.Dataset,
    ax: Axes | None = None,
    *,
    analysis: str | None = None,
    mass_prior: str | None = None,
) -> Axes:
    """How many stars each network measures to within a given width, averaged over injected EoS."""
    ax, study = style.axes(ax), one_prior(study, mass_prior, "study")
    radius = study.radius.sel(analysis=analysis or study.indexes["analysis"][0]).compute()
    for i, name in enumerate(radius.network.values):
        low, _, high = intervals(radius.sel(network=name))
        widths = np.sort((high - low)[np.isfinite(low)])
        counts = np.arange(widths.size + 1) / radius.sizes["injected_eos"]
        ax.step([0, *widths], counts, where="post", label=style.plain(name), **style.line(i))
    ax.set(
        xlabel="Width of the radius's 90% interval (km)", ylabel="Stars measured at least so well"
    )
    ax.set(xlim=(0, None), ylim=(0, None))
    style.legend(ax, "upper left")
    return ax
