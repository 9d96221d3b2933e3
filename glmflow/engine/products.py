"""Columns that are products of functions of a few variables, each tabulated at its distinct values."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import starmap

import numpy as np

from glmflow.arrays import Array, Index

Rows = slice | Index


@dataclass(frozen=True, eq=False)
class Tabulated:
    """Functions of one variable. Without a `position`, `table` has their values in every row.

    Those of one variable should share their `position`, by which they are known to repeat together.
    """

    table: Array  # (functions, points)
    position: Index | None = None  # (rows,): each row's point

    def in_rows(self, table: Array, rows: Rows) -> Array:
        """(..., rows), from values (..., points) at its points."""
        return table[..., rows] if self.position is None else table.take(self.position[rows], axis=-1)

    @cached_property
    def extremes(self) -> Array:
        """(2, functions)."""
        return np.array([self.table.min(axis=1), self.table.max(axis=1)])


# Some variables, each with the number of one of its functions. With none, the product is 1.
Product = tuple[tuple[Tabulated, int], ...]
Column = dict[Product, float]  # a sum of products, with their multipliers


class ProductsIn:
    """The values of products in some rows. Each function is looked up once."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._known: dict[tuple[Tabulated, int], Array] = {}
        self._points: dict[int, Index] = {}  # by the identity of a variable's `position`

    def __call__(self, product: Product) -> Array:
        """(rows,), or (1,) for the constant."""
        return reduce(np.multiply, starmap(self._function, product)) if product else np.ones(1)

    def _function(self, variable: Tabulated, function: int) -> Array:
        if variable.position is None:
            return variable.table[function, self.rows]
        if (variable, function) not in self._known:
            if (key := id(variable.position)) not in self._points:
                self._points[key] = variable.position[self.rows]
            self._known[variable, function] = variable.table[function].take(self._points[key])
        return self._known[variable, function]


def bounds_of(products: Iterable[Product]) -> Array:
    """(2, products): below and above each one's values. They are reached if it has just one function."""
    bounds = []
    for product in products:
        corners = np.ones(1)
        for variable, function in product:
            corners = np.outer(corners, variable.extremes[:, function]).ravel()
        bounds.append((corners.min(), corners.max()))
    return np.reshape(bounds, (-1, 2)).T
