"""The Dask graph of a run, chunked over events and EoS.

samples -> tabulate-likelihood -> evidence -> weigh-eos -> sum-posterior -> quantiles
EoS     -> arrange-curves     ---^                     \\-> draw-stars
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Any, cast

import dask
import dask.array as da
import numpy as np
import xarray as xr
from dask.system import CPU_COUNT
from dask.task_spec import TaskRef

from ccal.datasets.variables import CURVES, PERCENTILES, QUANTILES, TEXT
from ccal.errors import CcalError
from ccal.graph import run_tasks
from ccal.graph.schedulers import current_client
from ccal.graph.tasks import Graph, batch_size, chunk_sizes
from ccal.kernels.curves import lay_out_curves
from ccal.models.events import EVENT_INPUTS, build_models, sample_inputs
from ccal.models.mass_priors import MassPrior
from ccal.models.packing import PACKED_SIZE, pack

EOS_PER_TASK = 12_500
MAX_EVENTS_PER_TASK = 128
TASKS_PER_WAVE = 64
SAMPLES_PER_TASK = 750_000  # over all mass priors
EVIDENCES_PER_TASK = 2_000_000  # a task that weighs EoS holds whole rows of the matrix
DRAWS_PER_PIECE = 2**18  # fixed, because each piece has its own random stream


@dataclass(frozen=True)
class Plan:
    priors: Sequence[MassPrior]
    method: str
    draws: int
    seed: int
    chunks: Mapping[str, int]


def _samples_by_block(events: xr.Dataset, name: str, sizes: tuple[int, ...]) -> da.Array:
    """One variable's samples of the selected events, with one Dask block per block of events."""
    starts, counts = events.sample_start.values, events.sample_count.values
    stops = starts + counts
    if stops.max() > events.sizes["sample"]:
        raise CcalError("the events were sliced along `sample`; select along `event` instead")
    breaks = np.flatnonzero(starts[1:] != stops[:-1]) + 1
    runs = zip(starts[np.append(0, breaks)], stops[np.append(breaks, starts.size) - 1], strict=True)
    per_block = tuple(np.add.reduceat(counts, np.cumsum((0, *sizes[:-1]))).tolist())
    data = events[name].data
    pieces = [data[start:stop] for start, stop in runs]
    joined = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
    return _chunked(joined, (per_block,))


def _chunked(data: Any, chunks: Any) -> da.Array:
    is_lazy = isinstance(data, da.Array)
    return cast(
        "da.Array", data.rechunk(chunks) if is_lazy else da.from_array(data, chunks, name=False)
    )


def _events_per_task(events: xr.Dataset, eos_count: int, prior_count: int) -> int:
    by_samples = SAMPLES_PER_TASK // (prior_count * int(events.sample_count.mean()))
    by_evidences = EVIDENCES_PER_TASK // (prior_count * eos_count)
    size = batch_size(events.sizes["event"], min(MAX_EVENTS_PER_TASK, by_samples, by_evidences))
    return 1 << size.bit_length() - 1  # a power of two, as the store's chunks are


def events_per_wave(events: xr.Dataset, eos_count: int, plan: Plan) -> int:
    """Enough tasks to keep the cluster busy, and no more, so that memory stays flat."""
    threads = sum(client.nthreads().values()) if (client := current_client()) else CPU_COUNT
    per_task = plan.chunks.get("event") or _events_per_task(events, eos_count, len(plan.priors))
    return int(
        dask.config.get("ccal.events-per-wave", None)
        or per_task * max(TASKS_PER_WAVE, 16 * threads)
    )


class AnalysisGraph:
    """Builds the tasks. `arrays` then holds each result as a lazy array, by its name."""

    def __init__(self, events: xr.Dataset, eos: xr.Dataset, eos_prior: Any, plan: Plan) -> None:
        self._graph, self._plan = Graph(), plan
        self._names = events.event.values
        eos_count = eos.sizes["eos"]
        per_task = plan.chunks.get("event") or _events_per_task(events, eos_count, len(plan.priors))
        self._event_sizes = chunk_sizes(events.sizes["event"], per_task)
        self._eos_sizes = chunk_sizes(eos_count, plan.chunks.get("eos", EOS_PER_TASK))
        self._add_eos(eos, eos_prior)
        samples = [
            self._graph.blocks(_samples_by_block(events, name, self._event_sizes))
            for name in sample_inputs(plan.method)
        ]
        facts = {name: events[name].values for name in EVENT_INPUTS}
        for block, size in enumerate(self._event_sizes):
            chunk = slice(block * per_task, block * per_task + size)
            own = {name: values[chunk] for name, values in facts.items()}
            self._add_events(block, [row[block] for row in samples], own)
        self.arrays = self._arrays()

    def _add_eos(self, eos: xr.Dataset, prior: Any) -> None:
        graph, along = self._graph, (self._eos_sizes,)
        curves = [
            graph.blocks(_chunked(eos[name].data, (*along, -1))) for name in CURVES if name in eos
        ]
        limits = [eos.minimum_mass.data, eos.maximum_mass.data]
        minima, maxima = (graph.blocks(_chunked(limit, along)) for limit in limits)
        self._curves = {}  # by the index of the chunk's first EoS
        for k in range(len(self._eos_sizes)):
            arguments = [row[k] for row in curves], minima[k], maxima[k]
            task = graph.add("arrange-curves", (k,), lay_out_curves, *arguments)
            self._curves[k * self._eos_sizes[0]] = task
        whole = (*limits, prior, np.isfinite(eos.radius.data).any(axis=1))
        facts = [graph.blocks(_chunked(values, -1))[0] for values in whole]
        self._eos_facts = graph.add("gather-eos-limits", (0,), run_tasks.EosFacts, *facts)

    def _add_events(self, e: int, samples: list[TaskRef], facts: dict[str, Any]) -> None:
        add, plan = self._graph.add, self._plan
        models = add(
            "tabulate-likelihood", (e,), build_models, samples, facts, plan.priors, plan.method
        )
        add("take-effective_sample_size", (0, e), attrgetter("effective_sample_size"), models)
        add("take-event_model", (0, e, 0), pack, models)
        evidences = []
        for k, curves in enumerate(self._curves.values()):
            evidences.append(add("evidence", (e, k), run_tasks.evidence, models, curves))
            for row, name in enumerate(("log_evidence", "log_evidence_error")):
                add(f"take-{name}", (0, e, k), itemgetter(row), evidences[k])
        weighing = add("weigh-eos", (e,), run_tasks.weigh_eos, models, evidences, self._eos_facts)
        for name in ("effective_eos_count", "status"):
            add(f"take-{name}", (0, e), attrgetter(name), weighing)
        posterior = None
        for first, curves in self._curves.items():
            arguments = posterior, models, weighing, curves, first
            posterior = add("sum-posterior", (e, first), run_tasks.add_posterior, *arguments)
        both = add(
            "quantiles", (e,), run_tasks.quantiles, models, weighing, posterior, self._eos_facts
        )
        for row, name in enumerate(("mass", "radius")):
            add(f"take-{name}", (0, e, 0, 0), run_tasks.as_quantiles, both, row)
            add(f"take-{name}_percentiles", (0, e, 0, 0), run_tasks.as_percentiles, both, row)
        if plan.draws:
            self._add_draws(e, models, weighing, dict(enumerate(facts["event"])))

    @property
    def _draws_by_event(self) -> bool:
        return self._plan.draws * self._event_sizes[0] > DRAWS_PER_PIECE

    def _add_draws(self, e: int, models: TaskRef, weighing: TaskRef, names: dict[int, str]) -> None:
        add, plan = self._graph.add, self._plan
        priors = tuple(prior.name for prior in plan.priors)
        groups = {e: names}
        if self._draws_by_event:
            groups = {e * self._event_sizes[0] + i: {i: name} for i, name in names.items()}
        for row, events in groups.items():
            for piece, count in enumerate(chunk_sizes(plan.draws, DRAWS_PER_PIECE)):
                request = run_tasks.DrawRequest(plan.seed, priors, events, piece, count)
                draws = None
                for first, curves in self._curves.items():
                    arguments = draws, models, weighing, curves, first, request
                    draws = add("draw-stars", (row, piece, first), run_tasks.add_draws, *arguments)
                add("take-eos_samples", (0, row, piece), attrgetter("eos"), draws)
                for name in ("mass", "radius"):
                    add(f"take-{name}_samples", (0, row, 0, piece), attrgetter(name), draws)

    def _arrays(self) -> dict[str, da.Array]:
        priors = (len(self._plan.priors),)
        per_event = (priors, self._event_sizes)
        per_pair = (*per_event, self._eos_sizes)
        per_quantile, per_percentile = (
            (*per_event, (2,), (levels.size,)) for levels in (QUANTILES, PERCENTILES)
        )
        layouts: dict[str, tuple[Any, Any]] = {
            "log_evidence": (per_pair, np.float32),
            "log_evidence_error": (per_pair, np.float32),
            "radius": (per_quantile, float),
            "mass": (per_quantile, float),
            "radius_percentiles": (per_percentile, np.float32),
            "mass_percentiles": (per_percentile, np.float32),
            "event_model": ((*per_event, (PACKED_SIZE,)), np.float32),
            "effective_eos_count": (per_event, float),
            "effective_sample_size": (per_event, float),
            "status": (per_event, TEXT),
        }
        if self._plan.draws:
            events = (1,) * self._names.size if self._draws_by_event else self._event_sizes
            pieces = chunk_sizes(self._plan.draws, DRAWS_PER_PIECE)
            layouts["eos_samples"] = (priors, events, pieces), np.int32
            for name in ("mass_samples", "radius_samples"):
                layouts[name] = (priors, events, (2,), pieces), np.float32
        return {
            name: self._graph.array(f"take-{name}", *layout) for name, layout in layouts.items()
        }
