"""Plots of evidences and of how far they can be trusted."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from ccal.datasets.labelling import one_prior
from ccal.datasets.variables import FEW_EOS, FEW_SAMPLES
from ccal.plots import style
from ccal.tables.ranking import bayes_factors

MOST_ROWS, MOST_COLUMNS, MOST_NAMED = 200, 400, 25
FLOOR = -8  # in ln Z, below each event's best


def _name_ticks(axis: Axis, names: np.ndarray, **options: Any) -> None:
    labels = [style.plain(name) for name in names]
    axis.set_ticks(range(len(labels)), labels, fontsize="small", **options)


def evidence_matrix(
    results: xr.Dataset, ax: Axes | None = None, *, mass_prior: str | None = None
) -> Axes:
    """ln Z below each event's best, for up to 200 events and 400 EoS spread over the whole.

    EoS run by Lambda(1.4), and events by SNR where that is known.
    """
    ax, one = style.axes(ax), one_prior(results, mass_prior)
    stiffness = one.eos_tidal_deformability.sel(eos_mass=1.4).values
    columns = np.argsort(stiffness, kind="stable")[style.evenly(stiffness.size, MOST_COLUMNS)]
    rows = np.argsort(-one.snr.values, kind="stable")[style.evenly(one.sizes["event"], MOST_ROWS)]
    chosen = one.log_evidence.isel(event=np.sort(rows))
    with np.errstate(invalid="ignore"):
        below = (chosen - chosen.max("eos", skipna=False)).isel(eos=np.sort(columns)).values
    below = below[np.ix_(rows.argsort().argsort(), columns.argsort().argsort())]
    image = ax.imshow(
        np.maximum(below, FLOOR),
        style.COLOUR_MAP,
        vmin=FLOOR,
        vmax=0,
        aspect="auto",
        interpolation="nearest",
    )
    ax.figure.colorbar(image, ax=ax, label="ln Z, below the event's best", extend="min", aspect=30)
    if columns.size <= MOST_NAMED:
        _name_ticks(ax.xaxis, one.eos.values[columns], rotation=60, ha="right")
    else:
        ticks = style.evenly(columns.size, 7)
        ax.set_xticks(ticks, [f"{value:.0f}" for value in stiffness[columns[ticks]]])
        ax.set_xlabel(r"EoS, in order of $\Lambda(1.4\,M_\odot)$")
    if rows.size <= MOST_NAMED:
        _name_ticks(ax.yaxis, one.event.values[rows])
    elif (one.snr > 0).all():
        ticks = style.evenly(rows.size, 7)
        ax.set_yticks(ticks, [f"{value:.0f}" for value in one.snr.values[rows[ticks]]])
        ax.set_ylabel("Events, in order of SNR")
    else:
        ax.set(yticks=[], ylabel="Events")
    return ax


def _draw_factors(ax: Axes, table: pd.DataFrame, suffix: str, shift: float, **look: Any) -> None:
    value, error, is_limit = (
        table[name + suffix].to_numpy() for name in ("log_bayes_factor", "error", "is_upper_limit")
    )
    rows = np.arange(len(table)) + shift
    ax.errorbar(value[~is_limit], rows[~is_limit], xerr=error[~is_limit], ls="none", **look)
    limit: dict[str, Any] = look | {
        "marker": r"$\leftarrow$",
        "ms": 2.2 * look["ms"],
        "label": None,
    }
    ax.plot(value[is_limit], rows[is_limit], ls="none", **limit)


def best_eos(
    results: xr.Dataset,
    ax: Axes | None = None,
    *,
    mass_prior: str | None = None,
    against: str | None = None,
) -> Axes:
    """The ln Bayes factors of the 25 best EoS, with each event's own if there are up to four."""
    table = bayes_factors(results, mass_prior, against=against)[:MOST_NAMED]
    ax, table = style.axes(ax), table[np.isfinite(table.log_bayes_factor)]
    suffixes = [name.removeprefix("error") for name in table.columns if name.startswith("error[")]
    together = "Together" if suffixes else None
    _draw_factors(ax, table, "", 0, color="black", marker="o", ms=5, label=together, zorder=3)
    for i, suffix in enumerate(suffixes):
        look = {"color": style.COLOURS[i], "marker": "sD^v"[i], "ms": 3.5}
        shift = 0.5 * i / (len(suffixes) - 1) - 0.25
        _draw_factors(ax, table, suffix, shift, label=style.plain(suffix[1:-1]), **look)
    if table.filter(like="is_upper_limit").any(axis=None):
        ax.plot([], [], "k", ls="none", marker=r"$\leftarrow$", ms=10, label="Upper limit")
    ax.axvline(0, color=style.GREY, linewidth=0.7)
    ax.grid(axis="y", color="#ececec")
    _name_ticks(ax.yaxis, table.index.to_numpy())
    reference = style.plain(against or table.index[0])
    ax.set(xlabel=f"ln Bayes factor against {reference}", ylim=(len(table) - 0.5, -0.5))
    if ax.get_legend_handles_labels()[0]:  # above the points, which may lie anywhere
        place: dict[str, Any] = {
            "loc": "lower center",
            "bbox_to_anchor": (0.5, 1),
            "ncols": 4,
            "frameon": False,
        }
        ax.legend(fontsize="small", columnspacing=1, handletextpad=0.3, **place)
    return ax


def diagnostics(results: xr.Dataset, ax: Axes | None = None) -> Axes:
    """How many samples and EoS each result rests on. Below the dashed lines, they are too few."""
    ax = style.axes(ax)
    for i, name in enumerate(np.ravel(results.mass_prior)):
        one = one_prior(results, name)
        samples, eos = (
            one[key].where(one[key] > 0) for key in ("effective_sample_size", "effective_eos_count")
        )
        marks = {"marker": "osD^v"[i % 5], "color": style.line(i)["color"], "alpha": 0.7}
        size = 25 if samples.size <= 200 else 3
        ax.scatter(samples, eos, size, label=style.plain(name), rasterized=size < 5, **marks)
    ax.update_datalim([(70, 7), (140, 14)])
    ax.axvline(FEW_SAMPLES, color=style.GREY, linestyle="--", linewidth=1)
    ax.axhline(FEW_EOS, color=style.GREY, linestyle="--", linewidth=1)
    ax.set(xlabel="Effective samples", ylabel="Effective EoS", xscale="log", yscale="log")
    style.plain_log_ticks(ax.xaxis)
    style.plain_log_ticks(ax.yaxis)
    style.legend(ax, "upper left")
    return ax
