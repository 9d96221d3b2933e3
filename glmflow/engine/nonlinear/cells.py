"""Long tables whose parameters depend on factors alone, so that their rows fall in a few cells.

A parameter is then worked out once for each cell, and derivatives are summed by cell before any product.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Predictor

FEWEST_ROWS = 4000  # with fewer, finding the cells costs more than they save
ROWS_IN_A_CELL = 20  # likewise, on average


class RowCells(NamedTuple):
    codes: Index  # each row's cell
    firsts: Index  # a row of each


def cells_of(columns: Array) -> RowCells | None:
    """Of the rows that agree in all of (columns, rows). None where they would not pay."""
    if columns.shape[1] < FEWEST_ROWS:
        return None
    mixture = np.sqrt(np.arange(2.5, 2.5 + len(columns)))
    if len(np.unique(mixture @ columns[:, :FEWEST_ROWS])) > FEWEST_ROWS / 2:
        return None
    _, firsts, codes = np.unique(mixture @ columns, return_index=True, return_inverse=True)
    if len(firsts) * ROWS_IN_A_CELL > len(codes):
        return None
    are_alike = all(np.array_equal(column[firsts][codes], column) for column in columns)
    return RowCells(codes, firsts) if are_alike else None


@dataclass(frozen=True, eq=False, kw_only=True)
class CellPredictor(Predictor):
    """A parameter's, which has no offset."""

    cells: RowCells

    def at(self, x: Array, rows: slice | Index = slice(None)) -> Array:
        by_cell = x[..., self.slots] @ self.columns.values[:, self.cells.firsts]
        return by_cell.take(self.cells.codes[rows], axis=-1)

    def take(self, rows: Index) -> Self:
        return Predictor(ModelMatrix(self.columns.values[:, rows]), self.first)  # type: ignore[return-value]
