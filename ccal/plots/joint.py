"""Plots of a joint posterior."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ccal.datasets.labelling import one_prior, require
from ccal.datasets.variables import SATURATION
from ccal.errors import CcalError
from ccal.plots import style

LEAST_SUPPORTED = 0.05  # a band ends where a star of that mass is less probable
MOST_NAMED = 20


def _band(ax: Axes, along: np.ndarray, values: xr.DataArray, upright: bool = False) -> None:
    fill, colour = ax.fill_betweenx if upright else ax.fill_between, style.COLOURS[0]
    for low, high, alpha in ((0.05, 0.95, 0.2), (0.16, 0.84, 0.35)):
        ends = values.sel(quantile=low), values.sel(quantile=high)
        fill(along, *ends, color=colour, alpha=alpha, linewidth=0, label=f"{high - low:.0%}")
    points = along, values.sel(quantile=0.5).values
    ax.plot(*(points[::-1] if upright else points), color=colour, label="Median")


def _probable(joint: xr.Dataset, name: str, mass_prior: str | None) -> xr.DataArray:
    one = one_prior(joint, mass_prior, "joint").sel(mass=slice(0.9, None))
    return one[name].where(one.supported > LEAST_SUPPORTED)


def joint_radius(
    joint: xr.Dataset, ax: Axes | None = None, *, mass_prior: str | None = None
) -> Axes:
    """The band of radius at each mass, among the EoS that reach it."""
    ax, radius = style.axes(ax), _probable(joint, "radius", mass_prior)
    _band(ax, radius.mass.values, radius, upright=True)
    if "injected_eos_radius" in joint:
        truth = joint.injected_eos_radius.sel(mass=radius.mass)
        ax.plot(truth, truth.mass, "k--", linewidth=1.2, label="Injected EoS")
    ax.set(xlabel=style.RADIUS, ylabel=style.MASS)
    ax.margins(x=0.25)
    style.legend(ax, "lower left")
    return ax


def joint_deformability(
    joint: xr.Dataset, ax: Axes | None = None, *, mass_prior: str | None = None
) -> Axes:
    """The band of tidal deformability at each mass."""
    ax, tidal = style.axes(ax), _probable(joint, "tidal_deformability", mass_prior)
    _band(ax, tidal.mass.values, tidal)
    ax.set(xlabel=style.MASS, ylabel=r"$\Lambda$", yscale="log")
    style.legend(ax, "upper right")
    return ax


def joint_pressure(
    joint: xr.Dataset, ax: Axes | None = None, *, mass_prior: str | None = None
) -> Axes:
    """The band of pressure against rest-mass density."""
    if "pressure" not in joint:
        raise CcalError("only a spectral or a polytropic set has pressures")
    ax, pressure = style.axes(ax), one_prior(joint, mass_prior, "joint").pressure
    _band(ax, pressure.density.values / SATURATION, pressure)
    ax.set(xlabel=r"Density ($2.8\times10^{14}$ g/cm$^3$)", ylabel=r"Pressure (dyn/cm$^2$)")
    ax.set(xscale="log", yscale="log")
    style.plain_log_ticks(ax.xaxis)
    style.legend(ax, "upper left")
    return ax


def joint_coefficients(
    joint: xr.Dataset,
    ax: Axes | None = None,
    *,
    mass_prior: str | None = None,
    pair: tuple[int, int] = (0, 1),
) -> Axes:
    """Draws of two of the family's coefficients, from the prior and from the posterior."""
    from ccal.models.eos import FAMILIES  # it loads numba, which no other plot needs

    if "coefficients" not in joint:
        raise CcalError("only a spectral or a polytropic set has coefficients")
    ax, one, rng = style.axes(ax), one_prior(joint, mass_prior, "joint"), np.random.default_rng(0)
    values, names = (
        one.eos_coefficients.values[:, list(pair)],
        FAMILIES[joint.attrs["family"]].labels,
    )
    for label, weight, colour in (
        ("Prior", one.eos_prior, "#c4c4c4"),
        ("Posterior", one.eos_probability, style.COLOURS[0]),
    ):
        drawn = values[rng.choice(len(values), 1500, p=weight.values / weight.values.sum())]
        ax.plot(*drawn.T, ".", markersize=3, color=colour, label=label, rasterized=True)
    ax.set(xlabel=names[pair[0]], ylabel=names[pair[1]])
    style.legend(ax, "upper right")
    return ax


def joint_widths(joint: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The 90% width of R(1.4) as mergers are added, in the order given, to any pulsars."""
    ax, widths = style.axes(ax), require(joint, "joint").radius_width
    for i, name in enumerate(widths.mass_prior.values):
        ax.plot(widths.event_count, widths[i], marker=".", label=style.plain(name), **style.line(i))
    ax.set_xscale("symlog", linthresh=1, linscale=0.3)
    ticks = [n for n in (0, 1, 2, 5, *10 ** np.arange(1, 7)) if n <= widths.event_count[-1]]
    ax.set_xticks(ticks, [f"{n:,}" for n in ticks])
    ax.set(xlabel="Mergers", ylabel="Width of the 90% interval of R(1.4) (km)", yscale="log")
    style.plain_log_ticks(ax.yaxis)
    style.legend(ax, "upper right")
    return ax


def joint_pulls(
    joint: xr.Dataset, ax: Axes | None = None, *, mass_prior: str | None = None
) -> Axes:
    """How far each event moves R(1.4), for the twenty that move it most."""
    ax, pull = style.axes(ax), one_prior(joint, mass_prior, "joint").pull.compute()
    pull = pull[np.argsort(-abs(pull.values), kind="stable")[:MOST_NAMED]]
    ax.barh(range(pull.size), pull, 0.6, color=style.COLOURS[0])
    ax.set_yticks(range(pull.size), map(style.plain, pull.event.values), fontsize="small")
    ax.axvline(0, color="black", linewidth=0.7)
    ax.set(xlabel=r"Shift of R(1.4), in $\sigma$ without the event", ylim=(pull.size - 0.5, -0.5))
    return ax
