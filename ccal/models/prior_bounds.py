"""Refuse a mass prior that wants samples where the PE's prior allowed none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.events.edges import abrupt_ends
from ccal.kernels.tides import component_masses, partner_mass
from ccal.kernels.types import Floats
from ccal.models.mass_priors import MassPrior, prior_ratio

MAX_WEIGHT_OUTSIDE = 0.02  # within a quarter of a sigma beyond a bound of the PE's prior


# The edge q = 1 also ends the chirp mass abruptly, with up to 2% of the samples beside it.
LEAST_AT_CHIRP_BOUND = 0.03


@dataclass(frozen=True)
class Bound:
    """A bound of the PE's prior, with the samples beside it mirrored to its far side."""

    description: str
    samples: np.ndarray  # indices
    mirrored_mass: Floats


def bounds_reached(mass: Floats, redshift: Floats) -> Iterator[Bound]:
    """The bounds of the PE's mass prior that cut the posterior off, other than q = 1."""
    stretch = np.nan_to_num(1 + redshift, nan=1.0)
    first, second = mass * stretch
    q, product = second / first, first * second
    fifth_power = product * product * product / (first + second)  # of the chirp mass
    coordinates: dict[str, tuple[Floats, Callable[[Floats, Any], Any]]] = {
        "mass ratio": (q, lambda new, at: component_masses(fifth_power[at] ** 0.2, new)),
        "chirp mass": (fifth_power, lambda new, at: component_masses(new**0.2, q[at])),
        "m1": (first, lambda new, at: (new, partner_mass(new, fifth_power[at] ** 0.2))),
        "m2": (second, lambda new, at: (partner_mass(new, fifth_power[at] ** 0.2), new)),
    }
    for name, (values, masses_at) in coordinates.items():
        low, high, probe = abrupt_ends(values)
        # The edge q = 1 shows as a lowest m1 and a highest m2.
        ends = {"m1": [high], "m2": [low]}.get(name, [low, high])
        for end in ends:
            if np.isnan(end) or (name == "mass ratio" and end > 1 - probe):
                continue
            near = np.flatnonzero(abs(values - end) < probe)
            if name == "chirp mass" and near.size < LEAST_AT_CHIRP_BOUND * values.size:
                continue
            near = near[2 * end > values[near]]
            mirrored = np.array(masses_at(2 * end - values[near], near)) / stretch[near]
            ordered = mirrored[0] >= mirrored[1]
            if ordered.any():
                value = end**0.2 if name == "chirp mass" else end
                yield Bound(f"{name} = {value:.5g}", near[ordered], mirrored[:, ordered])


def check_support(
    prior: MassPrior,
    pe_mass_prior: str,
    bounds: list[Bound],
    redshift: Floats,
    weight: Floats,
    total: float,
) -> None:
    """Refuse a prior that wants posterior beyond a bound. `total` is the reweighted sum."""
    for bound in bounds:
        ratio = prior_ratio(prior, pe_mass_prior, bound.mirrored_mass, redshift[bound.samples])
        if np.sum(ratio * weight[bound.samples]) > MAX_WEIGHT_OUTSIDE * total:
            raise CcalError(
                f"the mass prior {prior.name} has support outside the PE's prior, which cuts the "
                f"posterior off at {bound.description}, so reweighting would be wrong. Use "
                "--mass-prior pe or a prior file within that bound, or --exclude the event"
            )
