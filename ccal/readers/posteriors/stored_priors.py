"""Recognise the priors that a file stores, as the kinds that ccal can remove."""

import re
from collections.abc import Mapping
from typing import Any

from ccal.errors import CcalError
from ccal.files.bilby_priors import Shape, parse_shape
from ccal.files.trees import branch, group
from ccal.readers.posteriors.settings import Settings

_TIDAL = ("lambda_1", "lambda_2", "lambda_tilde", "delta_lambda_tilde")
_MASS = re.compile(r"(mass_[12]|chirp_mass|total_mass)(_source)?|(symmetric_)?mass_ratio")
_ASSUMES_EOS = re.compile(r"eos.*|lambda_?sym.*|lambda_s", re.IGNORECASE)


def bilby_shapes(priors: Mapping[str, Any]) -> dict[str, Shape]:
    """Priors as bilby saves them, or as its objects, or as the text that they print as."""
    shapes = {}
    for name in priors:
        if (
            name in (*_TIDAL, "luminosity_distance")
            or _MASS.fullmatch(name)
            or _ASSUMES_EOS.fullmatch(name)
        ):
            prior = branch(priors, name)
            if isinstance(prior, Mapping):
                shapes[name] = Shape(str(prior.get("__name__")), dict(group(prior, "kwargs")))
            else:
                shapes[name] = parse_shape(str(prior))
    return shapes


def _described(shapes: Mapping[str, Shape]) -> str:
    def bounds(shape: Shape) -> str:
        limits = [shape.arguments.get(key) for key in ("minimum", "maximum")]
        return f"({limits[0]}, {limits[1]})" if None not in limits else ""

    return " and ".join(f"{shape.name}{bounds(shape)} on {name}" for name, shape in shapes.items())


def _is_flat(shape: Shape | None) -> bool:
    if shape is not None and shape.name == "PowerLaw":
        return shape.arguments.get("alpha") == 0
    return shape is not None and shape.name == "Uniform"


def _maximum(shape: Shape | None) -> float:
    """JSON has no infinity, so an open bound is None."""
    value = shape.arguments.get("maximum") if shape else None
    return float(value) if isinstance(value, int | float) else float("inf")


def _starts_at_zero(shape: Shape | None) -> bool:
    value = shape.arguments.get("minimum", shape.arguments.get("peak")) if shape else None
    return isinstance(value, int | float) and 0 <= value <= 1


def _tidal_settings(shapes: Mapping[str, Shape]) -> Settings:
    tidal = {name: shapes[name] for name in _TIDAL if name in shapes}
    sampled = {name for name, shape in tidal.items() if shape.name != "Constraint"}
    if not sampled:
        return Settings()
    first, second, tilde, delta = (tidal.get(name) for name in _TIDAL)
    black_hole = first is None or first.name == "DeltaFunction"
    positive = _starts_at_zero(second) and (first is None or _starts_at_zero(first))
    if sampled <= {"lambda_1", "lambda_2"} and _is_flat(second) and positive:
        if black_hole or _is_flat(first):
            return Settings(
                "components", lambda_1_max=_maximum(first), lambda_2_max=_maximum(second)
            )
    elif sampled <= {"lambda_tilde", "delta_lambda_tilde"} and _is_flat(tilde):
        if delta is None or delta.name == "DeltaFunction":
            return Settings("tilde")
        reach = _maximum(delta)
        if _is_flat(delta) and first is None and second is None:
            return Settings("tilde", delta_lambda_max=reach)
        if _is_flat(delta) and first and positive and delta.arguments.get("minimum") == -reach:
            return Settings(
                "tilde-positive",
                lambda_1_max=_maximum(first),
                lambda_2_max=_maximum(second),
                delta_lambda_max=reach,
            )
    raise CcalError(
        f"ccal cannot remove its tidal prior, {_described(tidal)}; rerun the PE with Uniform "
        "priors from zero, or reweight the samples to such a prior and save them as a table"
    )


def _mass_prior(shapes: Mapping[str, Shape]) -> str | None:
    """One of PE_MASS_PRIORS, or else a description, which reweighting will refuse."""
    sampled = {
        name: shape
        for name, shape in shapes.items()
        if _MASS.fullmatch(name) and shape.name != "Constraint"
    }
    ratio = sampled.get("mass_ratio")
    for suffix, tag in (("", ""), ("_source", "-source")):
        if all(_is_flat(sampled.get(f"mass_{star}{suffix}")) for star in (1, 2)):
            return "components" + tag
        # The chirp mass is measured so well that the slope of its prior does not matter.
        chirp = sampled.get(f"chirp_mass{suffix}")
        if ratio and chirp and (_is_flat(chirp) or chirp.name == "UniformInComponentsChirpMass"):
            if ratio.name == "UniformInComponentsMassRatio":
                return "components" + tag
            if _is_flat(ratio):
                return "chirp-q" + tag
    return _described(sampled) or None


def cosmology_name(stored: Any) -> str | None:
    """A name, or `H0,Om0`, from the ways in which bilby saves an astropy cosmology."""
    if isinstance(stored, Mapping):
        hubble = branch(stored, "H0", "value") or branch(stored, "H0")
        kind = (
            branch(stored, "cosmology", "__name__") or branch(stored, "__name__") or "FlatLambdaCDM"
        )
        stored = (
            f"{kind}(name={branch(stored, 'name')!r}, H0={hubble}, Om0={branch(stored, 'Om0')})"
        )
    if not isinstance(stored, str) or stored in ("None", "__none__"):
        return None
    if named := re.search(r"name=['\"]((?:Planck|WMAP)\w+)['\"]", stored):
        return named[1]
    flat = re.match(r"FlatLambdaCDM\(.*H0=\D*([\d.]+).*Om0=([\d.]+)", stored)
    return f"{flat[1]},{flat[2]}" if flat else stored


def settings_from_shapes(shapes: Mapping[str, Shape], cosmology: Any = None) -> Settings:
    if assumed := [name for name in shapes if _ASSUMES_EOS.fullmatch(name) and name != "eos_check"]:
        raise CcalError(
            f"its PE sampled {assumed[0]}, which already assumes a common EoS; "
            "use a run with independent Lambdas"
        )
    distance = shapes.get("luminosity_distance")
    own = cosmology_name(distance.arguments.get("cosmology")) if distance else None
    others = Settings(pe_mass_prior=_mass_prior(shapes), cosmology=own or cosmology_name(cosmology))
    return _tidal_settings(shapes).overridden_by(others)
