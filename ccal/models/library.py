"""The equations of state that LALSimulation ships. Only its tables are used, not its solver."""

import threading
from functools import cache
from typing import Any

import lalsimulation
import numpy as np

from ccal.kernels.matter.spectral import JOIN_ENERGY, JOIN_PRESSURE
from ccal.kernels.matter.structure import TOP_ENTHALPY, solve_stars
from ccal.kernels.types import Floats

ALIASES = {"APR4": "APR4_EPP", "DD2": "GPPVA_DD2_BSK24"}
SURFACE_ENTHALPY = 3e-7
CRUST_STEPS, STEPS = 12, 900
_LOCK = threading.Lock()  # the library's interpolators keep state


def _library() -> Any:

    return lalsimulation


def library_name(name: str) -> str | None:
    """LALSimulation's spelling of a name, or None if it has no such EoS."""
    name = ALIASES.get(name.upper(), name.upper())
    return name if name in library_names() else None


@cache
def library_names() -> tuple[str, ...]:
    return tuple(str(name) for name in _library().SimNeutronStarEOSNames)


def _sample(eos: Any, piece: int, edges: Floats) -> Floats:
    """Matter for the solver, in steps between the given pseudo-enthalpies.

    Below its first row, a table continues as a degenerate gas, as in the library's own solver.
    """
    library = _library()
    start = library.SimNeutronStarEOSMinPseudoEnthalpyPerPiece(eos, piece) * (1 + 1e-9)
    enthalpy = np.array([edges[:-1], (edges[:-1] + edges[1:]) / 2, edges[1:]]).T
    inside = np.maximum(enthalpy, start)
    look_ups = {
        2.5: library.SimNeutronStarEOSPressureOfPseudoEnthalpyGeometrizedPerPiece,
        1.5: library.SimNeutronStarEOSEnergyDensityOfPseudoEnthalpyGeometrizedPerPiece,
    }
    values = [
        [[look_up(h, eos, piece) for h in step] for step in inside] * (enthalpy / inside) ** power
        for power, look_up in look_ups.items()
    ]
    return np.array([*values, np.repeat(np.diff(edges)[:, None], 3, axis=1)])


def _rows(eos: Any, pressure: Floats) -> Floats:
    look_up = _library().SimNeutronStarEOSEnergyDensityOfPressureGeometrized
    return np.array([pressure, [look_up(p, eos) for p in pressure]])


def crustless_table(name: str) -> Floats | None:
    """Pressure and energy density, if this is one of the few tables that start in the core."""
    library = _library()
    with _LOCK:
        eos = library.SimNeutronStarEOSByName(name)
        if library.SimNeutronStarEOSMinEnergyDensityGeometrized(eos) < JOIN_ENERGY / 10:
            return None
        low = library.SimNeutronStarEOSMinPressureGeometrized(eos) * (1 + 1e-9)
        high = library.SimNeutronStarEOSMaxPressureGeometrized(eos) * (1 - 1e-9)
        return _rows(eos, np.geomspace(low, high, STEPS))


def library_stars(name: str) -> Floats:
    """The sequence of stars for one of `library_names`."""
    library, pieces = _library(), []
    with _LOCK:
        eos = library.SimNeutronStarEOSByName(name)
        for piece in range(library.SimNeutronStarEOSNumberPieces(eos)):  # split at density jumps
            start = library.SimNeutronStarEOSMinPseudoEnthalpyPerPiece(eos, piece)
            low = start if piece else SURFACE_ENTHALPY
            high = min(library.SimNeutronStarEOSMaxPseudoEnthalpyPerPiece(eos, piece), TOP_ENTHALPY)
            bottom, top = np.sqrt([low * (1 + 1e-9), high * (1 - 1e-9)])
            steps = max(int(STEPS * (top - bottom)), 1)
            pieces.append(_sample(eos, piece, np.linspace(bottom, top, steps + 1) ** 2))
    return solve_stars(np.ascontiguousarray(np.concatenate(pieces, axis=1)))


@cache
def spectral_crust() -> Floats:
    """The crust that LALSimulation puts below every spectral core."""
    library = _library()
    with _LOCK:
        eos = library.SimNeutronStarEOS4ParameterSpectralDecomposition(1.0, 0.0, 0.0, 0.0)
        top = library.SimNeutronStarEOSPseudoEnthalpyOfPressureGeometrized(JOIN_PRESSURE, eos)
        return _sample(eos, 0, np.linspace(SURFACE_ENTHALPY, top, CRUST_STEPS + 1))


@cache
def crust_table() -> Floats:
    """The SLy crust as rows of pressure and energy density, up to the edge of the core."""
    with _LOCK:
        eos = _library().SimNeutronStarEOSByName("SLY")
        return _rows(eos, np.geomspace(1e-27, JOIN_PRESSURE, 200))
