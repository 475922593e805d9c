"""A network by its name, or a user's own from YAML and curve files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from ccal.errors import CcalError, about, listing
from ccal.files.documents import Section, Several, read_document
from ccal.files.paths import beside, file_name, is_file, read_bytes, shown, stem
from ccal.files.text import parse_table
from ccal.kernels.types import Floats
from ccal.simulation import detectors
from ccal.simulation.detectors import MAXIMUM_FREQUENCY, MINIMUM_FREQUENCY, Detector, Network, Site

MOST_DETECTORS = 20
BEST_AMPLITUDES = (1e-28, 1e-19)  # where any detector's lowest amplitude lies, per root Hz


def _spelling(name: str, known: Iterable[str]) -> str | None:
    return next((own for own in known if own.lower() == name.lower()), None)


def _one_of(name: Any, known: Iterable[str]) -> str:
    if not (found := isinstance(name, str) and _spelling(name, known)):
        raise ValueError(f"use one of {listing(known, 20)}")
    return found


def _site(name: Any) -> str:
    prefixes = {prefix: site for site, prefix in detectors.SITES.items()}
    return prefixes.get(str(name).upper()) or _one_of(name, detectors.SITES)


class _Place(Section):
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=360)
    x_azimuth: float = Field(ge=-360, le=360)
    elevation: float = Field(0, ge=-10_000, le=10_000)


class _Observatory(Section):
    site: Annotated[str | None, BeforeValidator(_site)] = None
    place: _Place | None = None
    shape: Annotated[Literal["l", "triangle"], BeforeValidator(lambda x: str(x).lower())] = "l"
    curve: Annotated[
        str | None, BeforeValidator(lambda name: _one_of(name, detectors.NOISE_CURVES))
    ] = None
    asd: str | None = None
    psd: str | None = None
    column: int | None = Field(None, ge=2)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for keys in (("site", "place"), ("curve", "asd", "psd")):
            if sum(getattr(self, key) is not None for key in keys) != 1:
                raise ValueError(f"give exactly one of {listing(keys)}")
        return self

    def sites(self) -> list[Site]:
        if place := self.place:
            azimuths = place.x_azimuth, place.x_azimuth - 90
            site = Site(place.latitude, place.longitude, place.elevation, *azimuths)
        else:
            site = detectors.known_site(detectors.SITES[str(self.site)])
        if self.shape == "l":
            return [site]
        return [Site(*site[:3], x, x - 60) for x in site.x_azimuth - np.array([0, 120, 240])]


class _NetworkFile(Section):
    detectors: Several[_Observatory] = Field(max_length=MOST_DETECTORS)
    name: str | None = None
    minimum_frequency: float = Field(MINIMUM_FREQUENCY, ge=3, le=100)
    maximum_frequency: float = Field(MAXIMUM_FREQUENCY, ge=256, le=4096)


def _read_curve(location: str, is_power: bool, column: int | None) -> tuple[Floats, Floats]:
    table = parse_table(
        read_bytes(location), lambda name: re.match("f|[ap]sd|strain", name.lower())
    )
    filled = table.layout.numeric
    if not (column <= len(filled) if column else len(filled) == 2):
        raise CcalError(f"it has {len(filled)} columns; give `column`, where frequency is column 1")
    frequency, values = table.read([filled[0], filled[(column or 2) - 1]])
    kept = np.flatnonzero((frequency != 0) & (values != 0) & (values != np.inf))  # out of band
    frequency, first = np.unique(frequency[kept], return_index=True)
    values = values[kept[first]]
    if not (frequency.size > 1 and frequency.min() > 0 and values.min() > 0):
        raise CcalError("its frequencies and values must be positive numbers")
    amplitude = np.sqrt(values) if is_power else values
    if not BEST_AMPLITUDES[0] < amplitude.min() < BEST_AMPLITUDES[1]:
        raise CcalError(
            f"its lowest value is {values.min():.1e}; give frequency first, and name the file "
            "under `asd` if it holds amplitudes (near 1e-24) or `psd` if powers (near 1e-48)"
        )
    return frequency, amplitude


def load_network(choice: str) -> Network:
    if name := _spelling(choice, detectors.NETWORK_NAMES):
        return detectors.known_network(name)
    if not is_file(choice):
        known = listing(detectors.NETWORK_NAMES)
        raise CcalError(f"the network {choice} is neither a YAML file nor one of {known}")
    with about(shown(choice)):
        if file_name(choice).lower().endswith((".txt", ".dat", ".csv")):
            raise CcalError(
                "a network is a YAML file that puts a curve at a site. Write "
                f"`detectors: [{{site: Hanford, asd: {file_name(choice)}}}]` in one, with psd "
                "in place of asd for a power spectrum"
            )
        given, found = read_document(choice, _NetworkFile), list[Detector]()
        for one in given.detectors:
            file = beside(choice, one.asd or one.psd or "")
            with about(one.curve or shown(file)):
                if one.curve:
                    curve = detectors.known_curve(one.curve)
                else:
                    curve = _read_curve(file, one.psd is not None, one.column)
                if (
                    curve[0][0] >= given.maximum_frequency
                    or curve[0][-1] <= given.minimum_frequency
                ):
                    raise CcalError("its frequencies lie outside the network's; give them in Hz")
            for site in one.sites():
                found.append(Detector(f"D{len(found) + 1}", site, one.curve or stem(file), *curve))
    band = given.minimum_frequency, given.maximum_frequency
    return Network(given.name or Path(file_name(choice)).stem, tuple(found), *band)
