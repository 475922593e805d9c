"""The layouts that pipelines and data releases use inside JSON and HDF5."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ccal.errors import CcalError, listing
from ccal.files.trees import branch, group, json_tree
from ccal.readers.posteriors.columns import RawPosterior, recognise
from ccal.readers.posteriors.pycbc import read_pycbc
from ccal.readers.posteriors.stored_priors import bilby_shapes, settings_from_shapes
from ccal.readers.posteriors.tables import from_mapping, injected_values
from ccal.readers.posteriors.tidal import TIDAL_COLUMNS


def _is_compound(node: Any) -> bool:
    return bool(getattr(getattr(node, "dtype", None), "names", None))


def _columns(node: Any) -> Mapping[str, Any]:
    """A table's columns, whether it is compound, or names beside rows, or a mapping already."""
    if _is_compound(node):
        wanted = [name for name in node.dtype.names if recognise(name)]
        rows = node.fields(wanted)[()] if wanted else None
        return {name: rows[name] if name in wanted else None for name in node.dtype.names}  # type: ignore[index]
    if not isinstance(node, Mapping):
        return node if hasattr(node, "keys") else {}
    if "parameter_names" in node and "samples" in node:
        names = [n.decode() if isinstance(n, bytes) else str(n) for n in node["parameter_names"]]
        rows = node["samples"]
        try:
            return {
                n: [row[i] for row in rows] if recognise(n) else None for i, n in enumerate(names)
            }
        except (IndexError, TypeError):
            raise CcalError("its rows do not match its parameter names; save it again") from None
    return group(node, "content") or node


def _chosen(labels: list[str], label: str | None) -> str:
    if label is None and len(labels) == 1:
        return labels[0]
    for own in labels:
        if label is not None and label.lower() in (
            own.lower(),
            own.lower().removesuffix("_posterior"),
        ):
            return own
    problem = f"has no analysis {label}" if label else f"holds {len(labels)} analyses"
    raise CcalError(f"it {problem}; give --label, one of {listing(labels, 30)}")


def _with_priors(raw: RawPosterior, priors: Mapping[str, Any], cosmology: Any) -> RawPosterior:
    if TIDAL_COLUMNS & raw.columns.keys():
        raw.stored = settings_from_shapes(bilby_shapes(priors), cosmology)
    return raw


def _network_snr(bilby_metadata: Mapping[str, Any]) -> float | None:
    detectors = group(bilby_metadata, "likelihood", "interferometers")
    snrs = [branch(detectors, name, "optimal_SNR") for name in detectors]
    return float(np.linalg.norm(snrs)) if snrs and all(isinstance(s, float) for s in snrs) else None


def read_bilby(tree: Mapping[str, Any]) -> RawPosterior:
    raw = from_mapping(_columns(tree["posterior"]))
    cosmology = branch(tree, "meta_data", "global_meta_data", "cosmology")
    cosmology = cosmology or branch(tree, "meta_data", "likelihood", "cosmology")
    priors = branch(tree, "priors")
    if isinstance(priors, str) and priors.startswith("{"):  # HDF5 holds them as JSON
        with json_tree(priors.encode()) as parsed:
            _with_priors(raw, parsed, cosmology)
    else:
        _with_priors(raw, group(tree, "priors"), cosmology)
    raw.snr = _network_snr(group(tree, "meta_data"))
    raw.injection = injected_values(group(tree, "injection_parameters"))
    return raw


def _read_pesummary(analysis: Mapping[str, Any]) -> RawPosterior:
    raw = from_mapping(_columns(analysis["posterior_samples"]))
    cosmology = branch(analysis, "meta_data", "meta_data", "cosmology")
    injection = _columns(analysis.get("injection_data"))
    if "parameters" in injection and "samples" in injection:  # as JSON has it
        injection = dict(zip(injection["parameters"], injection["samples"], strict=False))
    raw.injection = injected_values(injection)
    raw.snr = _network_snr(group(analysis, "meta_data", "other"))
    return _with_priors(raw, group(analysis, "priors", "analytic"), cosmology)


def read_tree(tree: Mapping[str, Any], label: str | None) -> RawPosterior:
    if "posterior" in tree:
        return read_bilby(tree)
    if "lalinference" in tree:
        runs = group(tree, "lalinference")
        finished = [name for name in runs if "posterior_samples" in group(runs, name)]
        if not finished:
            raise CcalError("it holds no posterior_samples; run lalinference_nest2pos on it first")
        return from_mapping(
            _columns(runs[_chosen(finished, label if finished[1:] else None)]["posterior_samples"])
        )
    if group(tree, "samples"):
        return read_pycbc(tree)
    if any(recognise(name) for name in tree):
        return from_mapping(tree)
    if labels := [name for name in tree if "posterior_samples" in group(tree, name)]:
        return _read_pesummary(tree[_chosen(labels, label)])
    tables = tree
    early = group(tree, "posterior_samples")  # early PESummary files put the labels here
    if early and "parameter_names" not in early:
        tables = early
    labels = [
        name
        for name in tables
        if not re.search("prior$", name)
        and (_is_compound(tables[name]) or "parameter_names" in group(tables, name))
    ]
    if not labels:
        raise CcalError(
            f"no posterior samples found; at its top level it has {listing(tree) or 'nothing'}"
        )
    return from_mapping(_columns(tables[_chosen(labels, label)]))
