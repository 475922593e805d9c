"""PyCBC Inference's HDF5 files."""

import configparser
import pickletools
from collections.abc import Mapping
from typing import Any

from ccal.errors import CcalError
from ccal.files.bilby_priors import Shape
from ccal.files.trees import group
from ccal.readers.posteriors.columns import RawPosterior, recognise
from ccal.readers.posteriors.stored_priors import settings_from_shapes
from ccal.readers.posteriors.tables import from_mapping, injected_values

_DISTRIBUTIONS = {
    "uniform": "Uniform",
    "mchirp_from_uniform_mass1_mass2": "UniformInComponentsChirpMass",
    "q_from_uniform_mass1_mass2": "UniformInComponentsMassRatio",
}


def _config_text(tree: Mapping[str, Any]) -> str:
    """The run's INI file. PyCBC pickles it; its text is picked out without unpickling."""
    versions = group(tree, "config_file")
    if not versions:
        return ""
    try:
        codes = pickletools.genops(versions[max(versions, key=int)].tobytes())
        return max((value for _, value, _ in codes if isinstance(value, str)), key=len)
    except (ValueError, AttributeError):
        return ""


def _shapes(text: str) -> dict[str, Shape]:
    config, shapes = configparser.RawConfigParser(strict=False), {}
    try:
        config.read_string(text)
        for section in config.sections():
            kind, _, parameters = section.partition("-")
            for parameter in parameters.split("+") if kind == "prior" else ():
                name = config.get(section, "name")
                limits = {
                    key: config.getfloat(section, f"{key[:3]}-{parameter}", fallback=None)
                    for key in ("minimum", "maximum")
                }
                standard = (recognise(parameter) or (parameter,))[0]
                if parameter == "q" and name == "uniform" and (limits["maximum"] or 0) > 1:
                    name = "uniform in m1 / m2"
                shapes[standard] = Shape(_DISTRIBUTIONS.get(name, name), limits)
    except (configparser.Error, ValueError):
        return {}
    return shapes


def read_pycbc(tree: Any) -> RawPosterior:
    samples = tree["samples"]
    columns = {name: samples[name] if recognise(name) else None for name in samples}
    if any(getattr(values, "ndim", 1) > 1 for values in columns.values()):
        raise CcalError("it holds raw MCMC chains; run pycbc_inference_extract_samples on it first")
    attributes = getattr(tree, "attrs", {})
    fixed = {name: attributes[name] for name in attributes if recognise(name)}
    raw = from_mapping(fixed | columns)
    raw.stored = settings_from_shapes(_shapes(_config_text(tree)))
    injections = group(tree, "injections")
    raw.injection = injected_values({**getattr(injections, "attrs", {}), **injections})
    return raw
