"""A mass prior from a bilby prior file. Lines about other parameters are ignored."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ccal.errors import CcalError, about
from ccal.files.bilby_priors import ARGUMENTS, Shape, parse_shape
from ccal.files.paths import decode, read_bytes, shown, stem
from ccal.kernels.tides import chirp_mass
from ccal.kernels.types import Floats
from ccal.models.mass_priors import MassPrior

_RATIOS = ("mass_ratio", "symmetric_mass_ratio")
_SCALES = ("mass_1", "mass_2", "chirp_mass", "total_mass")


def _parameters(mass_1: Floats, mass_2: Floats) -> dict[str, tuple[Floats, Any, Any]]:
    """Each mass parameter, and the derivatives of its logarithm by ln m1 and ln m2."""
    share = mass_1 / (mass_1 + mass_2)
    return {
        "mass_1": (mass_1, 1, 0),
        "mass_2": (mass_2, 0, 1),
        "total_mass": (mass_1 + mass_2, share, 1 - share),
        "chirp_mass": (chirp_mass(mass_1, mass_2), 0.6 - share / 5, 0.4 + share / 5),
        "mass_ratio": (mass_2 / mass_1, -1, 1),
        "symmetric_mass_ratio": (share * (1 - share), 1 - 2 * share, 2 * share - 1),
    }


@dataclass(frozen=True)
class _FileDensity:
    shapes: dict[str, Shape]
    sampled: tuple[str, ...]

    def __call__(self, mass_1: Floats, mass_2: Floats) -> Floats:
        parameters = _parameters(mass_1, mass_2)
        (x, a, b), (y, c, d) = (parameters[name] for name in self.sampled)
        density = abs(a * d - b * c) * x * y / (mass_1 * mass_2)
        for name, shape in self.shapes.items():
            density = density * shape.density(parameters[name][0])
        return np.asarray(density)


def read_mass_prior(location: str) -> MassPrior:
    """As in bilby, `mass_1` is in the detector frame and `mass_1_source` in the source frame."""
    with about(shown(location)):
        shapes, frames, lines = {}, set(), []
        for line in decode(read_bytes(location)).splitlines():
            key, _, expression = line.partition("=")
            name = key.strip().lower().removesuffix("_source")
            if name in _SCALES + _RATIOS:
                if name in _SCALES:
                    frames.add("source" if name != key.strip().lower() else "detector")
                shapes[name] = shape = parse_shape(expression)
                lines.append(line.strip())
                if missing := [
                    key for key in ARGUMENTS.get(shape.name, ()) if key not in shape.arguments
                ]:
                    raise CcalError(f"{name}: {shape.name} needs {' and '.join(missing)}")
        sampled = tuple(name for name, shape in shapes.items() if shape.name != "Constraint")
        if len(sampled) != 2 or set(sampled) == set(_RATIOS):
            raise CcalError(
                f"a mass prior needs two independent mass parameters, but this gives "
                f"{', '.join(sampled) or 'none'}; write lines such as mass_1_source = Uniform(1, 2)"
            )
        if len(frames) > 1:
            raise CcalError("it mixes source-frame and detector-frame masses; use one frame")
        density = _FileDensity(shapes, sampled)
        density(np.array([1.5]), np.array([1.3]))  # refuse an unknown shape now, not in a worker
    return MassPrior(stem(location), density, frames.pop(), "; ".join(lines))
