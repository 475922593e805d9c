"""An event's model as one row of numbers, which results keep so that new EoS can be weighed.

The layout is part of the store format. Each cell's share of the table is smooth, so it is kept
at every eighth node.
"""

import numpy as np

from ccal.kernels.events import components
from ccal.kernels.events.cells import MAX_CELLS, SLAB_COUNTS, Cells
from ccal.kernels.events.likelihood import NODES, Likelihood
from ccal.kernels.types import Floats
from ccal.models.events import Model, ModelBlock

_KEPT = np.append(np.arange(0, NODES, 8), NODES - 1)
_SPREAD = np.array([np.interp(np.arange(NODES), _KEPT, row) for row in np.eye(_KEPT.size)], "f4")
_SHAPES = {
    "head": (7,),  # cells, slabs, heaviest neutron star, has sharing, offset, log unit, lone sample
    "total": (MAX_CELLS,),
    "extent": (2, 3, MAX_CELLS),
    "slab": (2, MAX_CELLS),
    "slab_extent": (2, 3, SLAB_COUNTS[0]),
    "coefficient": (2, MAX_CELLS),
    "shares": (_KEPT.size, MAX_CELLS),
    "per_node": (3, NODES),  # the table's sum over cells, and both variances
    "sharing": (sum(components.SIZES),),
}
_ENDS = np.cumsum([np.prod(shape) for shape in _SHAPES.values()])
PACKED_SIZE = int(_ENDS[-1])


def _parts(row: Floats) -> dict[str, Floats]:
    starts = (0, *_ENDS[:-1])
    pieces = zip(_SHAPES.items(), starts, _ENDS, strict=True)
    return {name: row[start:stop].reshape(shape) for (name, shape), start, stop in pieces}


def pack(block: ModelBlock) -> Floats:
    """Shape (mass prior, event, value). Without a model, a row is zero."""
    rows = np.zeros((*block.effective_sample_size.shape, PACKED_SIZE), np.float32)
    for index, model in block.models.items():
        cells, likelihood, parts = model.cells, model.likelihood, _parts(rows[index])
        marginal, sizes = (
            likelihood.table.sum(axis=0),
            (cells.total.size, cells.slab_extent.shape[2]),
        )
        scalars = likelihood.offset, likelihood.log_unit, likelihood.lone_sample
        values = {name: getattr(cells, name) for name in ("total", "extent", "slab", "slab_extent")}
        values |= {
            "head": np.array([*sizes, model.stars[0], model.sharing is not None, *scalars]),
            "coefficient": likelihood.coefficient,
            "shares": (likelihood.table[:, _KEPT] / marginal[_KEPT]).T,
            "per_node": np.array([marginal, likelihood.fit_variance, likelihood.local_variance]),
            "sharing": np.concatenate(model.sharing or [[0]]),
        }
        for name, value in values.items():
            parts[name][..., : value.shape[-1]] = value
    return rows


def unpack(row: Floats) -> Model:
    """A model without its samples, which gives evidences and radii but no masses or draws."""
    parts = _parts(row.astype(float))
    count, slabs, heaviest, has_sharing = parts["head"][:4].astype(int).tolist()
    offset, log_unit, lone_sample = parts["head"][4:].tolist()
    own = {
        name: parts[name][..., :count].copy()
        for name in ("total", "extent", "slab", "coefficient", "shares")
    }
    samples = np.empty((2, 0)), np.empty(0), np.empty(0, np.int32)
    slab_extent = parts["slab_extent"][..., :slabs].copy()
    cells = Cells(*samples, own["total"], own["extent"], own["slab"].astype(int), slab_extent)
    marginal, *variances = parts["per_node"]
    table = own["shares"].T.astype(np.float32) @ _SPREAD * marginal.astype(np.float32)
    likelihood = Likelihood(table, own["coefficient"], offset, *variances, log_unit, lone_sample)  # type: ignore[call-arg]
    sharing = components.Sharing(*np.split(parts["sharing"], np.cumsum(components.SIZES)[:-1]))
    return Model(cells, (heaviest, 1), likelihood, sharing=sharing if has_sharing else None)
