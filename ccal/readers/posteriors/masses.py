"""Source-frame component masses from any sufficient set of columns, in either frame."""

from typing import NamedTuple

import numpy as np

from ccal.errors import CcalError
from ccal.kernels.tides import component_masses, mass_ratio_of, partner_mass
from ccal.kernels.types import Floats
from ccal.models.cosmology import DEFAULT_COSMOLOGY, redshift_at
from ccal.readers.posteriors.settings import Settings

MASS_LIMITS = (0.05, 1000.0)
PECULIAR_REDSHIFT = 0.002  # 600 km/s: how far a host's redshift may lie from its distance's


class Masses(NamedTuple):
    """In the file's order of the stars."""

    source: Floats  # (star, sample)
    redshift: Floats  # NaN if unknown
    cosmology: str  # empty if none was needed


def _ratio(columns: dict[str, Floats]) -> Floats | None:
    """m2 / m1 in the file's order of the stars."""
    for tag in ("_source", "_detector", ""):
        if f"mass_1{tag}" in columns and f"mass_2{tag}" in columns:
            return columns[f"mass_2{tag}"] / columns[f"mass_1{tag}"]
    if (q := columns.get("mass_ratio")) is not None:
        if q.max() <= 1:
            return q
        # Above 1, q may be m2 / m1 or m1 / m2. The tides tell: the heavier star's are weaker.
        if "lambda_1" in columns and "lambda_2" in columns:
            inverted = np.mean((columns["lambda_1"] - columns["lambda_2"]) * np.log(q)) < 0
        else:
            inverted = q.min() >= 1
        return 1 / q if inverted else q
    if (eta := columns.get("symmetric_mass_ratio")) is not None:
        if eta.max() > 0.25001:
            raise CcalError("the symmetric mass ratio exceeds 1/4; check the column's name")
        return np.asarray(mass_ratio_of(eta))
    return None


def _pair(columns: dict[str, Floats], tag: str) -> Floats | None:
    """Both masses in the frame that `tag` marks, preferring stored components."""
    first, second, chirp, total = (
        columns.get(name + tag) for name in ("mass_1", "mass_2", "chirp_mass", "total_mass")
    )
    if first is not None and second is not None:
        return np.array([first, second])
    q = _ratio(columns)
    if q is None and chirp is not None and total is not None:
        q = mass_ratio_of((chirp / total) ** (5 / 3))
    if q is not None:
        if chirp is not None:
            return np.array(component_masses(chirp, q))
        for mass, over_first in ((first, 1.0), (second, q), (total, 1 + q)):
            if mass is not None:
                return np.array([mass / over_first, mass / over_first * q])
    for one, order in ((first, 1), (second, -1)):
        if one is not None and total is not None:
            return np.array([one, total - one][::order])
        if one is not None and chirp is not None:
            return np.array([one, partner_mass(one, chirp)][::order])
    return None


def _frames(columns: dict[str, Floats], settings: Settings) -> tuple[Floats | None, Floats | None]:
    """The source-frame and detector-frame masses that the file holds."""
    with np.errstate(all="ignore"):
        source, detector, bare = (_pair(columns, tag) for tag in ("_source", "_detector", ""))
    for pair in (source, detector, bare):
        if pair is not None and not MASS_LIMITS[0] < pair.min() <= pair.max() < MASS_LIMITS[1]:
            raise CcalError(
                f"masses run from {pair.min():g} to {pair.max():g}; give them in solar masses"
            )
    if source is None and detector is None and bare is not None:
        located = {"luminosity_distance", "log_distance", "redshift"} & columns.keys()
        if settings.frame is None and not located and settings.redshift is None:
            raise CcalError(
                "its masses have no frame, distance or redshift; give --frame source, "
                "or --frame detector with --redshift"
            )
        return (bare, None) if settings.frame == "source" else (None, bare)
    if bare is not None and detector is None and source is not None:
        detector = None if np.allclose(bare, source, 1e-6, 0) else bare
    elif bare is not None and source is None and settings.frame == "source":
        source = bare
    held = {"source": source, "detector": detector}
    if (
        settings.frame
        and held[settings.frame] is None
        and (source is not None or detector is not None)
    ):
        raise CcalError(f"--frame {settings.frame} contradicts the names of its columns; drop it")
    return source, detector


def source_masses(columns: dict[str, Floats], settings: Settings) -> Masses | None:
    """None if the columns do not determine both masses."""
    source, detector = _frames(columns, settings)
    if source is None and detector is None:
        return None
    redshift, cosmology = columns.get("redshift"), ""
    if redshift is None and source is not None and detector is not None:
        redshift = detector.sum(axis=0) / source.sum(axis=0) - 1
        if redshift.mean() < -PECULIAR_REDSHIFT:
            raise CcalError(
                "its source-frame masses exceed its detector-frame ones; check the names"
            )
    distance = columns.get("luminosity_distance")
    if distance is None and "log_distance" in columns:
        distance = np.exp(columns["log_distance"])
    if redshift is None and distance is not None:
        cosmology = settings.cosmology or DEFAULT_COSMOLOGY
        redshift = redshift_at(distance, cosmology)
    if redshift is not None and not -0.1 < redshift.min() <= redshift.max() < 100:
        raise CcalError(f"redshifts run from {redshift.min():g} to {redshift.max():g}; check them")

    count = next(iter(columns.values())).size
    if (host := settings.redshift) is not None:
        if redshift is not None:
            low, high = redshift.min(), redshift.max()
            if not 0.9 * low - PECULIAR_REDSHIFT <= host <= 1.1 * high + PECULIAR_REDSHIFT:
                raise CcalError(
                    f"--redshift {host:g} contradicts the file, whose redshifts run from "
                    f"{low:.4f} to {high:.4f}; drop the option"
                )
        if redshift is None or (cosmology and source is None):
            redshift, cosmology = np.full(count, host), ""
    if source is not None:
        return Masses(source, np.full(count, np.nan) if redshift is None else redshift, cosmology)
    if redshift is None or detector is None:
        raise CcalError("its masses are detector-frame, with no distance; give --redshift")
    return Masses(detector / (1 + redshift), redshift, cosmology)
