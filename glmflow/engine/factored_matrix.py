"""A large model matrix that is kept as the products which make its columns, and formed only on demand."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.grouped_rows import GroupedRows, Split, best_split, pass_cost
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.products import Column, Product, ProductsIn, Rows, Tabulated, bounds_of

LEAST_CELLS = 2**19  # a smaller matrix is quick enough when it is formed
ROWS_AT_ONCE = 2**14  # so that the functions which are looked up stay in cache
WORTHWHILE = 0.7  # of the cost of a pass over the formed matrix

# Eigenvalues of the columns' cosines. Under the first, one is rounding; up to the second, it may be.
NULL_EIGENVALUE, CLEAR_EIGENVALUE = 1e-13, 1e-11


class Bundle(NamedTuple):
    """Products that differ only in their function of `variable`, and whose sum is one look-up."""

    variable: Tabulated
    rest: Product
    functions: list[int]
    places: list[int]


def matrix_of(columns: Sequence[Column], rows: int) -> ModelMatrix:
    """Factored if it is large, and one of its variables repeats."""
    places = {product: i for i, product in enumerate(dict.fromkeys(p for own in columns for p in own))}
    change = np.zeros((len(places), len(columns)))
    for j, column in enumerate(columns):
        change[[places[product] for product in column], j] = list(column.values())
    matrix = FactoredMatrix(list(places), change, rows)
    return matrix if len(columns) * rows >= LEAST_CELLS and matrix.split else ModelMatrix(matrix.values)


class FactoredMatrix(ModelMatrix):
    """Its columns are `products` times `change` (products, columns)."""

    is_factored = True

    def __init__(self, products: Sequence[Product], change: Array, rows: int) -> None:
        used = np.flatnonzero(change.any(axis=1))
        self.products = [products[i] for i in used.tolist()]
        self.change = change[used]
        self._rows = rows

    def __len__(self) -> int:
        return int(self.change.shape[1])

    @property
    def rows(self) -> int:
        return self._rows

    @cached_property
    def values(self) -> Array:
        return self._formed(np.arange(len(self)), slice(None))

    @property
    def is_formed(self) -> bool:
        return "values" in vars(self)

    def block(self, columns: Index, rows: Rows = slice(None)) -> Array:
        return super().block(columns, rows) if self.is_formed else self._formed(columns, rows)

    def _formed(self, columns: Index, rows: Rows) -> Array:
        chosen = np.arange(self.rows)[rows]
        values = np.zeros((len(columns), len(chosen)))
        sources, targets = np.nonzero(self.change[:, columns])
        parts = list(zip(sources, targets, self.change[sources, columns[targets]], strict=True))
        for run in slices(len(chosen), ROWS_AT_ONCE):
            of = ProductsIn(chosen[run])
            for source, target, multiplier in parts:
                values[target, run] += multiplier * of(self.products[source])
        return values

    def transformed(self, chosen: Index, change: Array) -> "FactoredMatrix":
        return FactoredMatrix(self.products, self.change[:, chosen] @ change, self.rows)

    def take(self, rows: Index) -> ModelMatrix:
        return ModelMatrix(self.block(np.arange(len(self)), rows))

    def only(self, chosen: Index) -> "FactoredMatrix":
        return FactoredMatrix(self.products, self.change[:, chosen], self.rows)

    def times(self, beta: Array, rows: Rows = slice(None)) -> Array:
        if self.is_formed:
            return super().times(beta, rows)
        of_products, of = beta @ self.change.T, ProductsIn(rows)
        count = len(range(self.rows)[rows]) if isinstance(rows, slice) else len(rows)
        eta = np.zeros((*beta.shape[:-1], count))
        if () in self.products:
            eta += of_products[..., self.products.index(()), None]
        for variable, rest, functions, places in self._bundles:
            if not (own := of_products[..., places]).any():
                continue
            if variable.table.shape[1] <= count:
                total = variable.in_rows(own @ variable.table[functions], rows)
            else:
                total = own @ variable.in_rows(variable.table, rows)[functions]
            eta += total * of(rest) if rest else total
        return eta

    @cached_property
    def _bundles(self) -> list[Bundle]:
        bundles: dict[tuple[Tabulated, Product], Bundle] = {}
        for place, product in enumerate(self.products):
            if product:
                variable, function = max(product, key=lambda pair: len(pair[0].table))
                rest = tuple(pair for pair in product if pair[0] is not variable)
                bundle = bundles.setdefault((variable, rest), Bundle(variable, rest, [], []))
                bundle.functions.append(function)
                bundle.places.append(place)
        return list(bundles.values())

    @cached_property
    def split(self) -> Split | None:
        return best_split(self.products, self.rows, len(self))

    def grouped(self, members: int = 1, *, keep: bool = True) -> GroupedRows | None:
        # Many members share the products of a formed matrix, which makes their passes about thrice as quick.
        formed = pass_cost(self.rows, len(self)) / min(3, 1 + members / 10)
        if self.split is None or self.split.cost(self.rows, len(self)) > WORTHWHILE * formed:
            return None
        return GroupedRows(self.split, self.change, keep=keep)

    def gram(self, weights: Array) -> Array:
        grouped = self.grouped(keep=False)
        return super().gram(weights) if grouped is None else grouped.gram(weights)

    def squared_lengths(self, columns: Index, root: Array) -> Array:
        grouped = self.only(columns).grouped(keep=False)
        if grouped is None:
            return super().squared_lengths(columns, root)
        return grouped.quadratic_forms(root @ root.T)

    @cached_property
    def _moments(self) -> Array:
        """X'X, with a last column of ones added to X."""
        change = np.pad(self.change, [(0, 1), (0, 1)])
        change[-1, -1] = 1
        return FactoredMatrix([*self.products, ()], change, self.rows).gram(np.ones(self.rows))

    @cached_property
    def intercept(self) -> int | None:
        low, high = self.extremes
        return next((int(j) for j in np.flatnonzero((low == high) & (low != 0))), None)

    @cached_property
    def means(self) -> Array:
        return np.asarray(self._moments[-1, :-1] / self.rows)

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(np.sqrt(np.maximum(self._moments.diagonal()[:-1], 0)))

    @cached_property
    def extremes(self) -> Array:
        """For a column that is made of several functions, these are only bounds."""
        ends = bounds_of(self.products)
        return np.asarray(ends @ np.maximum(self.change, 0) + ends[::-1] @ np.minimum(self.change, 0))

    @cached_property
    def factor(self) -> Array:
        """From X'X, if what that takes for aliased is so in the rows too. Otherwise by a QR of the rows."""
        lengths = np.where(self.lengths > 0, self.lengths, 1)
        sizes, directions = np.linalg.eigh(self._moments[:-1, :-1] / np.outer(lengths, lengths))
        is_null = sizes < NULL_EIGENVALUE
        mixed = directions[:, is_null] @ np.random.default_rng(0).standard_normal(is_null.sum())
        least = np.min(self.tolerances / lengths, where=self.spreads > 0, initial=1)
        if (sizes[~is_null] < CLEAR_EIGENVALUE).any() or np.linalg.norm(self.times(mixed / lengths)) > least:
            return self._factor_by_qr()
        root = np.sqrt(np.where(is_null, 0, sizes))[:, None] * directions.T
        return np.asarray(np.linalg.qr(root, mode="r") * self.lengths)
