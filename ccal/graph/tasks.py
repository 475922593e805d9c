"""Build Dask graphs whose tasks carry plain names on the dashboard."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from dask.highlevelgraph import HighLevelGraph, MaterializedLayer
from dask.task_spec import DataNode, List, Task, TaskRef
from numpy.typing import DTypeLike

Item = TypeVar("Item")


class Graph:
    """Tasks in named stages. Any stage whose tasks return blocks can become a Dask array."""

    def __init__(self) -> None:
        self._token = uuid4().hex
        self._layers: dict[str, Any] = {}
        self._needs: dict[str, set[str]] = {}

    def _name(self, stage: str) -> str:
        return f"{stage.replace('_', '-')}-{self._token}"  # the dashboard stops at an underscore

    def blocks(self, array: da.Array) -> list[TaskRef]:
        """References to the blocks of an array, in C order."""
        self._layers.update(array.dask.layers)
        self._needs.update(array.dask.dependencies)
        return [TaskRef((array.name, *index)) for index in np.ndindex(array.numblocks)]

    def add(
        self, stage: str, index: tuple[int, ...], function: Callable[..., Any], *arguments: Any
    ) -> TaskRef:
        """Add a task. An argument is a reference, a list of references or a plain value."""
        name = self._name(stage)
        needs, nodes = self._needs.setdefault(name, set()), []
        for argument in arguments:
            references = argument if isinstance(argument, list) else [argument]
            if references and isinstance(references[0], TaskRef):
                needs.update(reference.key[0] for reference in references)
                nodes.append(List(*argument) if isinstance(argument, list) else argument)
            else:
                nodes.append(DataNode(None, argument))
        needs.discard(name)
        key: Any = (name, *index)
        self._layers.setdefault(name, {})[key] = Task(key, function, *nodes)
        return TaskRef(key)

    def array(self, stage: str, chunks: Sequence[Sequence[int]], dtype: DTypeLike) -> da.Array:
        layers = {
            name: MaterializedLayer(layer) if isinstance(layer, dict) else layer
            for name, layer in self._layers.items()
        }
        name = self._name(stage)
        graph = HighLevelGraph(layers, dict(self._needs)).cull_layers([name])
        meta = np.empty((0,) * len(chunks), dtype)
        return da.Array(graph, name, tuple(map(tuple, chunks)), meta=meta)


def chunk_sizes(total: int, size: int) -> tuple[int, ...]:
    return tuple(min(size, total - start) for start in range(0, total, size))


def batch_size(total: int, most: int) -> int:
    """At most `most`, and small enough that a small job still makes several tasks."""
    return max(1, min(most, -(-total // 8)))


def in_batches(items: Sequence[Item], most: int) -> list[list[Item]]:
    size = batch_size(len(items), most)
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def compute_each(
    stage: str,
    function: Callable[..., Item],
    work: Sequence[tuple[Any, ...]],
    shared: Any = None,
) -> list[Item]:
    """Call `function` on each tuple of arguments, as Dask tasks.

    `shared` is a first argument, or a list with one for each task. The graph holds each once.
    """
    firsts = shared if isinstance(shared, list) else [shared] * len(work)
    nodes = {
        key: [] if first is None else [delayed(first, f"share-{uuid4().hex}", traverse=False)]
        for key, first in {id(first): first for first in firsts}.items()
    }
    tasks = [
        delayed(partial(_call, function, arguments), name=f"{stage}-{uuid4().hex}")(
            *nodes[id(first)]
        )
        for first, arguments in zip(firsts, work, strict=True)
    ]
    return list(compute(*tasks))


def _call(function: Callable[..., Item], arguments: tuple[Any, ...], *first: Any) -> Item:
    return function(*first, *arguments)
