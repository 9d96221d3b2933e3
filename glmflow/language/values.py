"""What an expression evaluates to: numbers, a factor, or several numeric columns."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index, Mask


@dataclass(frozen=True, eq=False)
class Factor:
    """Text or true/false values. A code of -1 is missing; true/false has the levels FALSE and TRUE."""

    codes: Index
    levels: tuple[str, ...]
    logical: bool = False

    def __getitem__(self, rows: Index | Mask) -> "Factor":
        return Factor(self.codes[rows], self.levels, self.logical)

    def __len__(self) -> int:
        return len(self.codes)


@dataclass(frozen=True, eq=False)
class Matrix:
    """The result of `poly` or `cbind`: `values` is (columns, rows), and R appends `suffixes` to its name."""

    values: Array
    suffixes: tuple[str, ...]


Column = Array | Factor  # NaN is a missing number
Value = Column | Matrix


@dataclass(frozen=True, eq=False)
class Frame:
    """Columns of one length, with the file that they came from and each row's number in it, from 1."""

    columns: Mapping[str, Column]
    rows: Index
    file: str

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Index | Mask) -> "Frame":
        return Frame(
            {name: column[rows] for name, column in self.columns.items()}, self.rows[rows], self.file
        )


def is_missing(value: Value) -> Mask:
    if isinstance(value, Factor):
        return value.codes < 0
    return np.asarray(np.isnan(value.values).any(axis=0) if isinstance(value, Matrix) else np.isnan(value))
