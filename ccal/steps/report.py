"""`ccal report`: any dataset as one page that needs no network."""

import base64
from importlib.resources import files
from typing import Any

import jinja2
import xarray as xr
from matplotlib import style
from matplotlib.figure import Figure

from ccal.datasets.labelling import kind_of, require
from ccal.errors import CcalError
from ccal.files.places import Location, Place, place, write_whole
from ccal.plots.style import rendered
from ccal.reports.inputs import eos_page, events_page
from ccal.reports.joint import joint_page
from ccal.reports.parts import Picture
from ccal.reports.results import results_page
from ccal.reports.study import study_page
from ccal.version import __version__

PAGE_DPI, PRINT_DPI = 150, 220
_PAGES: dict[str, Any] = {
    "events": events_page,
    "eos": eos_page,
    "results": results_page,
    "study": study_page,
    "joint": joint_page,
}
_SIGNATURE = b'<meta name="generator" content="ccal '


def report(
    dataset: xr.Dataset,
    to: Location,
    *,
    figures: Location | None = None,
    overwrite: bool = False,
) -> Place:
    """Write the page, and if asked, each of its pictures as PDF and PNG in the folder `figures`.

    An earlier report is replaced; any other file only with `overwrite`.
    """
    path = place(to)
    if path.suffix.lower() not in (".html", ".htm"):
        raise CcalError(f"{to}: end the page's name with .html")
    if path.exists() and not overwrite:
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(1000):
                raise CcalError(
                    f"{to}: exists and is not a report; choose another name or --overwrite"
                )
    page = _PAGES[kind := kind_of(dataset)](require(dataset, kind))
    folder = place(figures) if figures else None
    pictures = [part for one in page.sections for part in one.parts if isinstance(part, Picture)]
    images = {picture.name: _drawn(picture, folder) for picture in pictures}
    template = jinja2.Template(
        files("ccal.reports").joinpath("page.html").read_text("utf-8"),
        autoescape=True,
        trim_blocks=True,
    )
    text = template.render(page=page, images=images, version=__version__, zip=zip)
    write_whole(path, text.encode())
    return path


def _drawn(picture: Picture, folder: Place | None) -> str:
    with style.context("default"):  # a user's own settings could ask for TeX
        picture.draw(figure := Figure((5.8, 4.4), layout="constrained"))
        image = rendered(figure, "png", PAGE_DPI if folder is None else PRINT_DPI)
        if folder is not None:
            figure.set_layout_engine(None)  # it is laid out by now
            write_whole(folder / f"{picture.name}.png", image)
            write_whole(folder / f"{picture.name}.pdf", rendered(figure, "pdf", PRINT_DPI))
    return base64.b64encode(image).decode()
