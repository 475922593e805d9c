"""One event in ccal's standard form."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ccal.datasets.fingerprints import fingerprint
from ccal.datasets.variables import SAMPLE_VARIABLES
from ccal.errors import CcalError, listing
from ccal.kernels.tides import chirp_mass, effective_tides
from ccal.kernels.types import Floats
from ccal.readers.posteriors.columns import RawPosterior
from ccal.readers.posteriors.masses import source_masses
from ccal.readers.posteriors.settings import Settings
from ccal.readers.posteriors.tidal import (
    TIDAL_COLUMNS,
    checked_against_prior,
    ordered_tides,
    prior_in_effect,
)

MIN_SAMPLES, MAX_SAMPLES = 20, 20_000_000
GW170817_CHIRP_MASS, GW170817_REDSHIFT_LIMIT = 1.1975, 0.0135  # detector frame; 60 Mpc


class Event(NamedTuple):
    samples: Floats  # a row for each of SAMPLE_VARIABLES
    facts: dict[str, Any]  # the store's per-event variables


def _check_columns(raw: RawPosterior) -> int:
    if not TIDAL_COLUMNS & raw.columns.keys():
        if any(re.fullmatch(r"lambda_?(s|sym|symmetric)", name.lower()) for name in raw.headings):
            raise CcalError(
                "its only tidal parameter is the symmetric one (lambdasym), which already assumes "
                "a common EoS; use a run with independent Lambdas"
            )
        if not any("mass" in name for name in raw.columns):
            raise CcalError(
                f"none of its columns ({listing(raw.headings, 12) or 'it has none'}) is a mass or "
                "a tidal parameter; use names such as mass_1, mass_2, lambda_1 and lambda_2"
            )
        raise CcalError(
            "no tidal parameters (lambda_1 and lambda_2, or lambda_tilde), as for a binary black "
            f"hole or a run without tides; its columns are {listing(raw.headings, 12)}"
        )
    count = next(iter(raw.columns.values())).size
    if not MIN_SAMPLES <= count <= MAX_SAMPLES:
        raise CcalError(
            f"it has {count} sample{'s' * (count != 1)}; a posterior needs from {MIN_SAMPLES} "
            f"to {MAX_SAMPLES:,}"
        )
    return count


def _finite_columns(columns: dict[str, Floats]) -> dict[str, Floats]:
    """Without columns that were never filled in. A gap in any other is an error."""
    kept = {name: values for name, values in columns.items() if not np.isnan(values).all()}
    for name, values in kept.items():
        bad = ~np.isfinite(values) & ~((values == -np.inf) & (name == "log_weight"))
        if bad.any() and not name.startswith("snr"):
            raise CcalError(
                f"{name} is not finite in {bad.sum()} samples, first in sample {bad.argmax() + 1}; "
                "remove those rows"
            )
    return kept


def _weights(columns: dict[str, Floats], count: int) -> Floats:
    weight = columns.get("weight", np.ones(count))
    if "weight" not in columns and "log_weight" in columns:
        weight = np.exp(columns["log_weight"] - np.nan_to_num(columns["log_weight"].max()))
    if weight.min() < 0 or weight.max() == 0:
        raise CcalError("its weights are negative or all zero; name logarithms log_weight")
    return weight


def _known_as(name: str, mass: Floats, redshift: Floats) -> str:
    if re.search(r"(?<!\d)170817(?!\d)", name):
        return "GW170817"
    if redshift.mean() < GW170817_REDSHIFT_LIMIT:
        detector_chirp = np.median(chirp_mass(*mass) * (1 + redshift))
        if abs(detector_chirp - GW170817_CHIRP_MASS) < 0.0006:
            return "GW170817"
    return ""


def _snr(raw: RawPosterior) -> float:
    """The stored network SNR, or the median of the samples'."""
    if raw.snr is not None:
        return raw.snr
    if "snr" in raw.columns:
        return float(np.median(raw.columns["snr"]))
    detectors = [values for name, values in raw.columns.items() if name.startswith("snr_")]
    return float(np.median(np.linalg.norm(detectors, axis=0))) if detectors else np.nan


def _injected(injection: dict[str, Floats], settings: Settings) -> dict[str, Any]:
    """NaN for whatever the file does not fix; that is no reason to refuse its posterior."""
    mass, tilde = np.full(2, np.nan), injection.get("lambda_tilde", np.array([np.nan]))
    with suppress(CcalError):
        if masses := source_masses(injection, Settings(cosmology=settings.cosmology)):
            mass = np.sort(masses.source[:, 0])[::-1]
            if "lambda_1" in injection and "lambda_2" in injection:
                q = masses.source[1] / masses.source[0]
                tilde, _ = effective_tides(q, injection["lambda_1"], injection["lambda_2"])
    return {
        "injected_mass": mass,
        "injected_lambda_tilde": float(tilde[0]),
        "injected_radius": np.full(2, np.nan),
    }


def standardise(raw: RawPosterior, given: Settings, name: str, source: str) -> Event:
    """Convert to ordered source-frame masses, and settle the PE's priors."""
    columns = raw.columns = _finite_columns(raw.columns)
    count = _check_columns(raw)
    settings = replace(given, tidal_prior=None).filling_in(raw.stored)
    masses = source_masses(columns, settings)
    if masses is None:
        raise CcalError(
            "its columns do not fix both masses (say mass_1 and mass_2, or chirp_mass and "
            f"mass_ratio); they are {listing(raw.headings, 12)}"
        )
    swapped = masses.source[1] > masses.source[0]
    mass = np.where(swapped, masses.source[::-1], masses.source)
    if swapped.all():
        settings = replace(
            settings, lambda_1_max=settings.lambda_2_max, lambda_2_max=settings.lambda_1_max
        )
    q = mass[1] / mass[0]
    tides = ordered_tides(columns, q, swapped)
    stored = Settings(prior_in_effect(raw.stored.tidal_prior, tides))
    settings = settings.overridden_by(Settings(given.tidal_prior).filling_in(stored))
    tides, bounds = checked_against_prior(tides, q, settings)
    weight = _weights(columns, count)
    rows = {
        "mass_1_source": mass[0],
        "mass_2_source": mass[1],
        "lambda_tilde": tides.tilde,
        "lambda_1": tides.components[0],
        "lambda_2": tides.components[1],
        "redshift": masses.redshift,
        "weight": weight,
    }
    samples = np.array([rows[variable] for variable in SAMPLE_VARIABLES])
    priors = {
        "tidal_prior": settings.tidal_prior,
        "pe_mass_prior": settings.pe_mass_prior or "unknown",
        **bounds,
    }
    facts = {
        "event": name,
        "sample_count": count,
        "black_hole": tides.black_hole,
        "cosmology": masses.cosmology,
        "snr": _snr(raw),
        **_injected(raw.injection, settings),
        "known_as": _known_as(f"{name} {source}", mass, masses.redshift),
        "source": source,
        # Single precision, so that another machine's last digits give the same digest.
        "fingerprint": fingerprint(np.clip(samples, -1e38, 1e38).astype(np.float32), str(priors)),
    }
    return Event(samples, facts | priors)
