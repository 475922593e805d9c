"""What each `status` of a result means, and which results may be combined."""

from collections.abc import Sequence

import numpy as np

from ccal.errors import CcalError, listing

# With these, the samples reach the probable EoS, so that the event's evidences are measured.
MEASURED = ("ok", "few_eos", "few_samples", "eos_lacks_radius")
STATUS_NOTES = {
    "few_eos": "under 10 EoS of the set are effective, so the intervals are too coarse; "
    "use a larger set, or `ccal combine --refine`",
    "few_samples": "under 100 effective samples, so the result is noisy",
    "too_few_samples": "under 10 effective samples are left under this mass prior",
    "outside_mass_prior": "this mass prior excludes every sample",
    "no_eos_supports": "no EoS in the set reaches the event's masses and tides",
    "eos_lacks_radius": "a probable EoS came without radii",
}


def is_measured(status: np.ndarray) -> np.ndarray:
    return np.asarray(np.any([status == name for name in MEASURED], axis=0))


def refuse_unmeasured(names: Sequence[str], status: np.ndarray, usable: np.ndarray) -> None:
    """Dropping such an event silently would bias the rest. The arrays are along the events."""
    if not usable.all():
        first = str(status[~usable][0])
        raise CcalError(
            f"{listing(np.array(names, object)[~usable])} cannot be combined: the status is "
            f"{first} ({STATUS_NOTES[first]}). Run on a wider EoS set, choose another "
            "--mass-prior, or --exclude the event"
        )
