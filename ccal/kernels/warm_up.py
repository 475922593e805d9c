"""Compile one share of the kernels that nearly every analysis needs: `warm_up SHARES SHARE`.

Only the arguments' types matter. A test checks that a run needs no others.
"""

import gc
import sys
from typing import Any

import numba
import numpy as np

from ccal.kernels import curves
from ccal.kernels.events import cells, edges, evidence, likelihood, posterior
from ccal.kernels.matter import families, structure


def _groups() -> list[dict[Any, tuple[Any, ...]]]:
    """The first and third take about as long as the second and fourth."""
    row, table, cube = (np.empty((0,) * rank) for rank in (1, 2, 3))
    row_32, table_32 = row.astype(np.float32), table.astype(np.float32)
    grouped = cells.Cells(table, row, row.astype(np.int32), row, cube, table.astype(int), cube)
    fitted = likelihood.Likelihood(table_32, table, 0.0, row, row, 0.0, 0.0)
    pair = table_32, table_32
    laid_out = curves.Curves(pair, pair, row_32, row_32, row_32, row.astype(int))
    event = grouped, (0, 1)
    return [
        {
            families.solve_family: (0, table, cube, 0, True),
            structure.solve_stars: (cube,),
        },
        {likelihood.tabulate_likelihood: (grouped, row, row, 0, row, False)},
        {
            cells.distinct_square_weights: (table, row, row),
            cells.group_into_cells: (table, row),
            curves.continue_ends: (table_32,),
            edges.abrupt_ends: (row,),
            evidence.cell_terms: (*event, fitted, laid_out),
            posterior.mass_quantiles: (grouped, 0, 0, row, row, row, row),
            posterior.radius_quantiles: (row, row),
        },
        {
            evidence.default_evidence: (*event, fitted, laid_out),
            posterior.accumulate_posterior: (*event, table_32, laid_out, row, 0.0, table),
        },
    ]


if __name__ == "__main__":
    gc.disable()
    shares, share = map(int, sys.argv[1:])
    for group in _groups()[share::shares]:
        for kernel, arguments in group.items():
            kernel.compile(tuple(map(numba.typeof, arguments)))
