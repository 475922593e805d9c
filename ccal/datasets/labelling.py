"""Label arrays as a dataset of some kind, and check that a given dataset is of a kind."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np
import xarray as xr

from ccal.datasets.variables import DECLARED, FORMAT_VERSION, RESULTS, RUN_DIMS, STUDY, TEXT, Kind
from ccal.errors import CcalError, listing
from ccal.version import __version__

COMMANDS = {
    "events": "ccal ingest",
    "eos": "ccal eos",
    "results": "ccal run",
    "study": "ccal study",
    "joint": "ccal combine",
}


def labelled(kind: Kind, arrays: Mapping[str, Any], **attributes: Any) -> xr.Dataset:
    """A dataset of the given kind, with each array's dimensions, units and long name."""
    variables = {}
    for name, array in arrays.items():
        dims, units, long_name, _ = DECLARED[kind][name]
        values = array if hasattr(array, "dtype") else np.array(array)
        if values.dtype.kind in "UOT":
            values = values.astype(object if name == dims else TEXT)
        variables[name] = (dims.split(), values, {"units": units, "long_name": long_name})
    versions = {"ccal_kind": kind, "ccal_format": FORMAT_VERSION, "ccal_version": __version__}
    return xr.Dataset(variables, attrs=versions | attributes)


def _one_run(study: xr.Dataset) -> xr.Dataset:
    """The detected events of a study that has been sliced down to one run."""
    if several := [dim for dim in RUN_DIMS if study.sizes.get(dim, 1) > 1]:
        raise CcalError(f"this study holds several runs; select one {' and one '.join(several)}")
    run = study.squeeze([dim for dim in RUN_DIMS if dim in study.dims])
    run = run.isel(event=(run.event_fingerprint != "").values) if "event" in run.dims else run
    settings = study.attrs["analyses"][run.analysis.item()]
    run = run.drop_vars(STUDY.keys() - RESULTS.keys(), errors="ignore")
    return run.assign_attrs(settings, ccal_kind="results")


def kind_of(dataset: xr.Dataset) -> Kind:
    if dataset.attrs.get("ccal_kind") not in DECLARED:
        raise CcalError("this is not a dataset that ccal made")
    return cast("Kind", dataset.attrs["ccal_kind"])


def require(dataset: xr.Dataset, kind: Kind) -> xr.Dataset:
    """Check a dataset's kind, and restore a dimension that selecting one label has dropped."""
    found = dataset.attrs.get("ccal_kind")
    if (found, kind) == ("study", "results"):
        dataset, found = _one_run(dataset), kind
    if found != kind:
        raise CcalError(
            f"expected {kind}, as `{COMMANDS[kind]}` makes, but this holds {found or 'other data'}"
        )
    declared = DECLARED[kind]
    if missing := [n for n in declared if declared[n].required and n not in dataset.variables]:
        raise CcalError(f"the {kind} dataset lacks {listing(missing)}; make it again")
    for dim in ("eos", "event", "mass_prior", *RUN_DIMS):
        if dim in declared and dim not in dataset.dims:
            along = [
                n for n in declared if n in dataset.data_vars and dim in declared[n].dims.split()
            ]
            dataset = dataset.drop_vars([*along, dim]).merge(dataset[along].expand_dims(dim))
        if dim in declared and dataset.sizes[dim] == 0:
            raise CcalError(f"the selection leaves no {dim}")
    order = (*RUN_DIMS, "mass_prior", "event", "eos", ...)
    return dataset.transpose(*order, missing_dims="ignore")


def one_prior(dataset: xr.Dataset, mass_prior: str | None, kind: Kind = "results") -> xr.Dataset:
    """The results under the named mass prior, or else under the first."""
    dataset = require(dataset, kind)
    if mass_prior is not None and mass_prior not in dataset.indexes["mass_prior"]:
        raise CcalError(
            f"no mass prior {mass_prior}; there are {listing(dataset.mass_prior.values)}"
        )
    return dataset.sel(mass_prior=mass_prior or dataset.indexes["mass_prior"][0])
