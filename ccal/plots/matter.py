"""Plots of an EoS set, from its own store or from results that carry it."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from ccal.datasets.labelling import kind_of, require
from ccal.datasets.variables import EOS_IN_RESULTS
from ccal.plots import style

MOST_CURVES, MOST_NAMED = 600, 7


def _eos_set(dataset: xr.Dataset) -> xr.Dataset:
    if (kind := kind_of(dataset)) in ("eos", "events"):
        return require(dataset, "eos")
    dataset = require(dataset, kind)
    names = {stored: name for name, stored in EOS_IN_RESULTS.items() if stored in dataset.variables}
    return dataset[[*names, "maximum_mass"]].rename(names)


def _curves(dataset: xr.Dataset, name: str, ax: Axes, mass_is_up: bool, named: bool) -> None:
    eos = _eos_set(dataset)
    count = eos.sizes["eos"]
    shown = eos.isel(eos=style.evenly(count, MOST_CURVES))
    for branch in (name, f"twin_{name}") if f"twin_{name}" in eos else (name,):
        points = np.stack(np.broadcast_arrays(eos.mass.values, shown[branch].values), axis=-1)
        points = points[..., ::-1] if mass_is_up else points
        if named and count <= MOST_NAMED:
            for i, curve in enumerate(points):
                label = style.plain(shown.eos.values[i]) if branch == name else None
                ax.plot(*curve.T, label=label, **style.line(i))
            continue
        faint = float(np.clip(2.5 / len(points) ** 0.5, 0.1, 0.7))
        lines = LineCollection(list(points), colors=style.GREY, linewidths=0.5, alpha=faint)
        lines.set(rasterized=count > 50, zorder=0)
        ax.add_collection(lines)
    if not (named and count <= MOST_NAMED):
        of = f"{len(points)} of " if len(points) < count else ""
        ax.plot([], [], color=style.GREY, linewidth=0.7, label=f"{of}{count:,} EoS")
    ax.autoscale_view()


def _true_curves(dataset: xr.Dataset) -> dict[str, np.ndarray]:
    if "injected_eos_radius" not in dataset:
        return {}
    curves = np.atleast_2d(dataset.injected_eos_radius.values)
    names = np.ravel(dataset.injected_eos) if "injected_eos" in dataset.coords else ["Injected EoS"]
    return dict(zip(map(style.plain, names), curves, strict=True))


def eos_background(dataset: xr.Dataset, ax: Axes) -> None:
    _curves(dataset, "radius", ax, mass_is_up=True, named=False)


def eos_radii(dataset: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The set's mass-radius curves, and any injected ones."""
    ax, truths = style.axes(ax), _true_curves(dataset)
    _curves(dataset, "radius", ax, mass_is_up=True, named=not truths)
    for i, (name, radius) in enumerate(truths.items()):
        ax.plot(radius, dataset.eos_mass, linewidth=2, label=name, **style.line(i))
    ax.set(xlabel=style.RADIUS, ylabel=style.MASS, ylim=(0.8, None))
    held = _eos_set(dataset).radius.sel(mass=slice(0.8, None))
    held = held.isel(eos=style.evenly(held.sizes["eos"], MOST_CURVES)).values
    if np.isfinite(held).any() and not truths:
        ax.set_xlim(np.nanmin(held) - 0.3, np.nanmax(held) + 0.3)
    style.legend(ax, "upper left")
    return ax


def eos_deformabilities(dataset: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The set's tidal deformabilities against mass."""
    ax = style.axes(ax)
    _curves(dataset, "tidal_deformability", ax, mass_is_up=False, named=True)
    ax.set(xlabel=style.MASS, ylabel=r"$\Lambda$", yscale="log", xlim=(0.8, None), ylim=(1, 3e4))
    style.legend(ax, "upper right")
    return ax


def eos_counts(dataset: xr.Dataset, ax: Axes | None = None) -> Axes:
    """The number of EoS in each 0.1 km bin of R(1.4), and any injected ones."""
    ax = style.axes(ax)
    radius = _eos_set(dataset).radius.sel(mass=1.4).values
    if (radius := radius[np.isfinite(radius)]).size:
        edges = np.arange(radius.min() * 10 // 1, radius.max() * 10 // 1 + 2) / 10
        ax.stairs(np.histogram(radius, edges)[0], edges, fill=True, color="#c4c4c4")
    for i, (name, curve) in enumerate(_true_curves(dataset).items()):
        ax.axvline(curve[dataset.eos_mass.values == 1.4][0], label=name, **style.line(i))
    ax.set(xlabel=r"Radius at 1.4 $M_\odot$ (km)", ylabel="EoS per 0.1 km")
    style.legend(ax, "upper left")
    return ax
