"""The parts of a page."""

from collections.abc import Callable
from typing import Any, NamedTuple

from matplotlib.figure import Figure


class Picture(NamedTuple):
    name: str  # of its file, when figures are saved
    caption: str
    draw: Callable[[Figure], Any]
    is_wide: bool = False


class Table(NamedTuple):
    columns: dict[str, list[str]]
    caption: str = ""


class Section(NamedTuple):
    title: str
    parts: list[Picture | Table | str]


class Page(NamedTuple):
    title: str
    lead: str
    warnings: list[str]
    sections: list[Section]


def picture(plot: Callable[..., Any], dataset: Any, caption: str, **options: Any) -> Picture:
    def draw(figure: Figure) -> None:
        plot(dataset, figure.subplots(), **options)

    return Picture(plot.__name__.replace("_", "-"), caption, draw)
