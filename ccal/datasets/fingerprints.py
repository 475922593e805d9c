"""Digests that tell whether two inputs or results are the same."""

import hashlib
import json

import numpy as np
import xarray as xr


def fingerprint(*parts: object) -> str:
    """A digest of arrays of numbers and of anything that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype.kind in "biuf":
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(json.dumps(part, default=np.ndarray.tolist).encode())
    return digest.hexdigest()[:32]


def events_fingerprint(events: xr.Dataset) -> str:
    """Of the events' names, samples and priors, in order."""
    return fingerprint(events.event.values, events.fingerprint.values)
