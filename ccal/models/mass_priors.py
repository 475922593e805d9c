"""Mass priors, and the weights that put one in place of the PE's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ccal.datasets.variables import PE_MASS_PRIORS
from ccal.errors import CcalError
from ccal.kernels.tides import chirp_mass
from ccal.kernels.types import Floats

Density: TypeAlias = Callable[[Floats, Floats], Any]
LIGHTEST_STAR = 1.0  # Msun, in the built-in priors


@dataclass(frozen=True)
class MassPrior:
    """A density in (m1, m2), up to a constant. None keeps the PE's own prior."""

    name: str
    density: Density | None
    frame: str = "source"
    definition: str = ""  # recorded in the results


def uniform(mass_1: Floats, mass_2: Floats) -> Any:
    return mass_2 >= LIGHTEST_STAR


def double_gaussian(mass_1: Floats, mass_2: Floats) -> Any:
    """Each star from 0.643 N(1.35, 0.08) + 0.357 N(1.8, 0.3) (Farr & Chatziioannou 2020)."""
    mass = np.array([mass_1, mass_2])
    light = 0.643 / 0.08 * np.exp(-0.5 / 0.08**2 * (mass - 1.35) ** 2)
    heavy = 0.357 / 0.3 * np.exp(-0.5 / 0.3**2 * (mass - 1.8) ** 2)
    return (light + heavy).prod(axis=0) * (mass_2 >= LIGHTEST_STAR)


BUILT_IN = {
    "pe": MassPrior("pe", None),
    "uniform": MassPrior("uniform", uniform),
    "double-gaussian": MassPrior("double-gaussian", double_gaussian),
}


def check_removable(pe_mass_prior: str) -> None:
    if pe_mass_prior == "unknown":
        raise CcalError(
            "reweighting needs the PE's mass prior. Ingest into a new store with --pe-mass-prior "
            "components (flat in detector-frame m1 and m2) or chirp-q (flat in chirp mass and q)"
        )
    if pe_mass_prior not in PE_MASS_PRIORS:
        raise CcalError(
            f"ccal cannot remove the PE's mass prior ({pe_mass_prior}); use --mass-prior pe"
        )


def prior_ratio(prior: MassPrior, pe_mass_prior: str, mass: Floats, redshift: Floats) -> Floats:
    """The new prior over the PE's, both as densities in source-frame masses at fixed redshift."""
    assert prior.density is not None
    if not np.isnan(redshift[0]):
        stretch = 1 + redshift
    elif prior.frame == "detector":
        raise CcalError(
            f"the mass prior {prior.name} is on detector-frame masses, but the event has no "
            "redshift; name its parameters mass_1_source and so on, or ingest with --redshift"
        )
    else:  # the detector-frame chirp mass is all but exact, so this is 1 + z up to a constant
        stretch = 1 / chirp_mass(*mass)
    arguments = mass * stretch if prior.frame == "detector" else mass
    try:
        ratio = np.asarray(prior.density(*arguments), dtype=float)
    except (TypeError, ValueError) as error:
        raise CcalError(
            f"the mass prior {prior.name} must work on two arrays of masses, with numpy.where in "
            f"place of `if` ({error})"
        ) from error
    if ratio.shape not in ((), stretch.shape) or not 0 <= ratio.min() <= ratio.max() < np.inf:
        raise CcalError(
            f"the mass prior {prior.name} must give one finite, non-negative density "
            "(not its logarithm) for each pair of masses"
        )
    # A density in detector-frame masses gains (1 + z)^2 as one in source-frame masses.
    pe_in_detector = not pe_mass_prior.endswith("-source")
    power = 2 * (prior.frame == "detector") - 2 * pe_in_detector
    if pe_mass_prior.startswith("chirp-q"):  # flat in (Mc, q) is Mc / m1^2 in (m1, m2)
        ratio = ratio * mass[0] ** 2 / chirp_mass(*mass)
        power += pe_in_detector
    return np.asarray(ratio * stretch**power)
