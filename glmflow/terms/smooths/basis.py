"""The seam for a smooth: its columns, and a list of penalties. `shapes` builds one for each kind of call."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Protocol

import numpy as np

from glmflow.arrays import Array, Index


class Margin(Protocol):
    """Functions of some of a smooth's variables."""

    @property
    def variables(self) -> int: ...

    @property
    def table(self) -> Array:
        """(functions, points): their values at the distinct points of the rows fitted."""

    @property
    def position(self) -> Index:
        """(rows,): each row's point."""

    def at(self, covariates: Array) -> Array:
        """(functions, rows), from (variables, rows)."""


@dataclass(frozen=True, eq=False)
class SmoothBasis:
    """Its columns are the products of one function from each margin, the last margin's changing fastest.

    Where there are `means`, the first product is constant and is left out, and the others lose their means.
    `penalties` holds the diagonal of each, under a word that tells it from the others.
    """

    margins: tuple[Margin, ...]
    penalties: dict[str, Array]
    means: Array | None = None

    def __len__(self) -> int:
        return int(np.prod([len(margin.table) for margin in self.margins])) - (self.means is not None)

    def at(self, covariates: Array) -> Array:
        """(columns, rows), from (variables, rows)."""
        ends = list(accumulate(margin.variables for margin in self.margins))
        parts = np.split(covariates, ends[:-1])
        products = row_products([margin.at(own) for margin, own in zip(self.margins, parts, strict=True)])
        return products if self.means is None else products[1:] - self.means[:, None]


def row_products(factors: Sequence[Array]) -> Array:
    """The Kronecker product within each row, of arrays that are (functions, rows)."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), a.shape[1]), factors)
