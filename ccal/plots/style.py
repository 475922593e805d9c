"""What all plots share: colours that colour-blind readers can tell apart, labels and saving."""

import io
import os
import warnings
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ccal.errors import CcalError

# Okabe and Ito's palette. Line styles repeat the distinction in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":")
GREY, COLOUR_MAP = "#8c8c8c", "viridis"
# Without its last yellow, which is lost on white.
SNR_COLOURS = ListedColormap(matplotlib.colormaps[COLOUR_MAP](np.linspace(0, 0.85, 256)))
MASS, RADIUS = r"Mass ($M_\odot$)", "Radius (km)"
STAR_NAMES = ("Heavier star", "Lighter star")
LONGEST_NAME = 28


def axes(given: Axes | None) -> Axes:
    """The given axes, or new ones that a notebook shows."""
    if given is not None:
        return given
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(6, 4.2), layout="constrained")[1]


def line(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}


def plain(name: object) -> str:
    """A user's name as matplotlib must be given it, so that it is never read as markup."""
    text = "".join(c if c.isprintable() else " " for c in str(name))
    if len(text) > LONGEST_NAME:
        text = f"{text[: LONGEST_NAME // 2]}…{text[1 - LONGEST_NAME // 2 :]}"
    return (" " * text.startswith("_") + text).replace("$", r"\$")  # legends skip a leading _


def legend(ax: Axes, loc: Any = "best") -> None:
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc=loc, fontsize="small", framealpha=0.85, edgecolor="none")


def evenly(count: int, most: int) -> np.ndarray:
    """Up to `most` indices, spread over `count`."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def snr_scale(snr: Any) -> LogNorm | None:
    known = np.asarray(snr)[np.asarray(snr) > 0]
    return LogNorm(known.min() / 1.02, known.max() * 1.02) if known.size else None


def plain_log_ticks(axis: Any) -> None:
    low, high = axis.get_view_interval()
    steps = (1,) if high > 1000 * low else (1, 2, 5) if high > 4 * low else range(1, 10)
    axis.set_major_locator(LogLocator(subs=tuple(steps)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def snr_bar(where: Any, scale: LogNorm) -> None:
    """A colour bar beside one axes or an array of them."""
    colours = matplotlib.cm.ScalarMappable(scale, SNR_COLOURS)
    figure = np.ravel(where)[0].figure
    plain_log_ticks(figure.colorbar(colours, ax=where, label="Network SNR", aspect=30).ax.yaxis)


def rendered(figure: Figure, kind: str, dpi: int) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a name in another script
        figure.savefig(buffer, format=kind, dpi=dpi)
    return buffer.getvalue()


def save(plot: Axes | Figure, path: str | os.PathLike[str]) -> None:
    """Write a PDF or SVG with real text, or a PNG at 300 dots per inch."""
    figure = plot if isinstance(plot, Figure) else plot.get_figure(root=True)
    if (kind := Path(path).suffix.lower()[1:]) not in ("pdf", "png", "svg") or figure is None:
        raise CcalError(f"{path}: end the name with .pdf, .png or .svg")
    Path(path).write_bytes(rendered(figure, kind, 300))
