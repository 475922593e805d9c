"""A study's runs: which are new, and all of them as one dataset."""

from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from ccal.datasets.fingerprints import fingerprint
from ccal.datasets.labelling import labelled, require
from ccal.datasets.variables import RUN_DIMS, TEXT
from ccal.errors import about, listing
from ccal.graph.study import Key, every_binary, stack_runs
from ccal.readers.study_file import StudyFile
from ccal.steps.run import Run
from ccal.version import __version__

EVENTS_PER_TASK = 24
_SHARED = ("mass_priors", "conditioned_on", "eos_drawn_from", "eos_fingerprint")  # by all runs
Events = dict[tuple[str, str], xr.Dataset]


class StudyRuns:
    """Every analysis of every set of events. Those that `held` has are read, not computed."""

    def __init__(
        self,
        plan: StudyFile,
        events: Events,
        eos: xr.Dataset,
        priors: list[str],
        analyses: dict[str, dict[str, str]],
        held: xr.Dataset | None,
    ) -> None:
        self._events, self._held, self._is_simulated = events, held, bool(plan.simulate)
        networks, truths = (list(dict.fromkeys(names)) for names in zip(*events, strict=True))
        self._labels = dict(zip(RUN_DIMS, (list(analyses), networks, truths), strict=True))
        self._runs: dict[Key, Run] = {}
        for key in product(*self._labels.values()):
            options: dict[str, Any] = analyses[key[0]] | {"chunks": {"event": EVENTS_PER_TASK}}
            with about(listing(key)):
                self._runs[key] = Run(events[key[1], key[2]], eos, priors, **options)
        stored = {} if held is None else held.run_fingerprint.to_series()
        self._earlier = {digest: key for key, digest in stored.items()}
        settings = {key: run.attributes for key, run in self._runs.items()}
        self._digests = [fingerprint(one["fingerprint"], __version__) for one in settings.values()]
        self.new_count = sum(digest not in self._earlier for digest in self._digests)

        first, shared = next(iter(events.values())), next(iter(settings.values()))
        self._names = (first.injection if plan.simulate else first.event).values.tolist()
        attributes = {name: shared[name] for name in _SHARED} | {
            "name": plan.name,
            "seed": plan.seed,
        }
        attributes["analyses"] = {
            key[0]: {name: one[name] for name in ("method", "eos_prior")}
            for key, one in settings.items()
        }
        if plan.simulate:
            attributes |= {key: first.attrs[key] for key in ("sampler", "noise", "threshold")}
        digest = fingerprint(self._digests, self._labels, self._names, attributes)
        self.attributes = labelled("study", {}, **attributes, fingerprint=digest).attrs

    def _results(self, run: Run, digest: str) -> xr.Dataset:
        if self._held is None or digest not in self._earlier:
            return run.results()
        labelled_as = dict(zip(RUN_DIMS, self._earlier[digest], strict=True))
        return require(self._held.sel(labelled_as), "results")

    def stacked(self) -> xr.Dataset:
        """The whole study, lazy."""
        results = map(self._results, self._runs.values(), self._digests)
        arrays = stack_runs(dict(zip(self._runs, results, strict=True)), self._labels, self._names)
        _, networks, truths = labels = self._labels.values()
        arrays["run_fingerprint"] = np.array(self._digests, TEXT).reshape([*map(len, labels)])
        if self._is_simulated:
            arrays |= every_binary([[self._events[n, t] for t in truths] for n in networks])
        return labelled("study", arrays, **self.attributes)
