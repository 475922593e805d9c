"""Tidal parameters from any sufficient set of columns, checked against the PE's tidal prior."""

from typing import NamedTuple

import numpy as np

from ccal.datasets.variables import TIDAL_BOUNDS, TIDAL_PRIORS
from ccal.errors import CcalError
from ccal.kernels.tides import component_lambdas, effective_tides, tilde_coefficients
from ccal.kernels.types import Floats
from ccal.readers.posteriors.settings import Settings, flag

ROUND_OFF = 0.5  # a Lambda this little below zero is zero; text files keep few digits
MAX_TILDE = 1e8
TIDAL_COLUMNS = {"lambda_1", "lambda_2", "lambda_tilde"}


class Tides(NamedTuple):
    tilde: Floats
    components: Floats  # (star, sample), heavier first; NaN if the file has only Lambda-tilde
    black_hole: bool


def ordered_tides(columns: dict[str, Floats], q: Floats, swapped: np.ndarray) -> Tides:
    """`swapped` marks the samples in which the file's star 2 is the heavier."""
    a, b = tilde_coefficients(q)
    first, second, tilde = (columns.get(name) for name in ("lambda_1", "lambda_2", "lambda_tilde"))
    if tilde is not None and (first is None) != (second is None):
        own_a, own_b = np.where(swapped, b, a), np.where(swapped, a, b)
        first = (tilde - own_b * second) / own_a if first is None else first
        second = (tilde - own_a * first) / own_b if second is None else second
    if first is not None and second is not None:
        components = np.where(swapped, [second, first], [first, second])
    elif tilde is not None and "delta_lambda_tilde" in columns:
        components = np.array(component_lambdas(q, tilde, columns["delta_lambda_tilde"]))
    elif tilde is not None:
        components = np.full((2, q.size), np.nan)
    else:
        missing = "lambda_1" if first is None else "lambda_2"
        raise CcalError(
            f"it has no {missing}; add that column, as zeros if the star is a black hole"
        )
    if tilde is None or (first is not None and second is not None):
        tilde = a * components[0] + b * components[1]

    if abs(tilde).max() > MAX_TILDE:
        raise CcalError(f"Lambda-tilde reaches {abs(tilde).max():g}; give dimensionless Lambdas")
    if not np.any(tilde):
        raise CcalError("its tidal parameters are all zero, as for two black holes")
    if np.mean(components[1] == 0) > 0.05:
        raise CcalError(
            "the lighter star's Lambda is fixed at zero; only the heavier may be a black hole"
        )
    if np.ptp(tilde) == 0 or np.ptp(components[1]) == 0:
        raise CcalError("its tidal parameters were held fixed, so they say nothing about the EoS")
    return Tides(tilde, components, bool(np.all(abs(components[0]) < 1e-6)))


def prior_in_effect(stored: str | None, tides: Tides) -> str | None:
    """A stored `tilde` prior is `tilde-positive` if the waveform refused negative components.

    That shows as samples that run up to Lambda = 0 without ever crossing it.
    """
    lowest = tides.components.min(axis=0)
    stops_at_zero = lowest.min() > -ROUND_OFF and np.sum(lowest < 0.05 * tides.tilde) >= 5
    return "tilde-positive" if stored == "tilde" and stops_at_zero else stored


def _bound_seen(values: Floats) -> float:
    """The largest value, if samples run up to it; otherwise the prior's bound had no effect.

    Samples from a wider prior are also samples from the narrower one that just holds them.
    """
    top = values.max()
    outer, inner = np.sum(values > 0.9 * top), np.sum((values > 0.8 * top) & (values <= 0.9 * top))
    return float(top) if outer >= max(0.35 * inner, 2) else np.inf


def checked_against_prior(
    tides: Tides, q: Floats, settings: Settings
) -> tuple[Tides, dict[str, float]]:
    """The tides with round-off removed, and the bounds of the PE's tidal prior."""
    prior = settings.tidal_prior
    if prior is None:
        choices = "; ".join(f"{name} ({meaning})" for name, meaning in TIDAL_PRIORS.items())
        raise CcalError(
            "the PE's tidal prior is unknown, and it moves radii by up to 0.7 km. "
            f"Give --tidal-prior, one of: {choices}"
        )
    bounds = dict.fromkeys(TIDAL_BOUNDS, np.inf)
    if prior == "tilde":
        return tides, bounds
    negative = (tides.components < -ROUND_OFF).any(axis=0) | (tides.tilde < -ROUND_OFF)
    if negative.any():
        raise CcalError(
            f"{negative.sum()} samples have a negative Lambda, which contradicts the tidal prior "
            f"`{prior}`; only `tilde` allows that"
        )
    tides = tides._replace(
        tilde=np.maximum(tides.tilde, 1e-9), components=np.maximum(tides.components, 0)
    )
    first, second = tides.components
    bounded = (
        {"lambda_1_max": first, "lambda_2_max": second}
        if prior == "components"
        else {"delta_lambda_max": abs(effective_tides(q, first, second)[1])}
    )
    bounds |= {name: value for name in bounds if (value := getattr(settings, name))}
    for name, values in bounded.items():
        stated = getattr(settings, name)
        if stated is None and np.isnan(values[0]):
            raise CcalError(
                f"it has only Lambda-tilde, so the bounds of its `{prior}` prior cannot be seen; "
                f"give {' and '.join(map(flag, bounded))}"
            )
        if stated is not None and values.max() > stated * 1.001 + ROUND_OFF:
            raise CcalError(
                f"samples reach {values.max():g}, past {flag(name)} {stated:g}; correct it"
            )
        bounds[name] = _bound_seen(values) if stated is None else stated
    return tides, bounds
