"""Products with a wide model matrix whose rows fall into groups, in each of which it is narrow.

Among rows that share a value of x, the columns of te(x, z) are multiples of the few functions of z. Among
rows that share a level, only that level's curve is not zero. So in group g, X = Z L_g, with narrow `inner`
columns Z and `loadings` L_g, and X'WX is the sum of L_g' Z'WZ L_g. Nothing is rounded or binned. Wood, Li,
Shaddick & Augustin (2017), J. Am. Statist. Assoc. 112, 1199-1210, use repeated values to the same end.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import finalize

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.products import Product, ProductsIn, Tabulated

LEAST_GROUP = 12  # rows, on average: smaller groups cost more than they save
STRIPS_IN_GROUP = 4  # on average: more strips mean less padding, but smaller matrix products
LONGEST_STRIP = 512
CELLS_AT_ONCE = 2**17  # of the inner columns, so that they stay in cache
MOST_LOADINGS = 2**24
SPARSE = 0.05  # the share of loadings that are not zero, under which a sparse matrix is quicker
PROBED_ROWS = 1024  # most columns that vary within groups do so in these


class Strips:
    """Each group's rows, cut into strips of one length, so that all take part in one matrix product."""

    def __init__(self, codes: Index, groups: int) -> None:
        counts = np.bincount(codes, minlength=groups)
        length = int(np.clip(len(codes) / groups / STRIPS_IN_GROUP, LEAST_GROUP, LONGEST_STRIP))
        each = np.maximum(-(-counts // length), 1)
        self.firsts: Index = np.cumsum(each) - each  # each group's first strip
        self.group: Index = np.repeat(np.arange(groups), each)
        order = np.argsort(codes.astype(np.min_scalar_type(groups)), kind="stable")
        padding = self.firsts * length - (np.cumsum(counts) - counts)  # before each group
        self.place = np.empty(len(codes), np.intp)  # each row's, in the strips laid end to end
        self.place[order] = np.arange(len(codes)) + np.repeat(padding, counts)
        self.rows = np.zeros((len(self.group), length), np.intp)
        self.rows.reshape(-1)[self.place] = np.arange(len(codes))
        self._padding = np.flatnonzero(np.bincount(self.place, minlength=self.rows.size) == 0)

    def laid_out(self, values: Array) -> Array:
        """(strips, length), from (rows,), with zeros for padding."""
        laid = values.take(self.rows)
        laid.reshape(-1)[self._padding] = 0
        return laid


_STRIPS: dict[int, Strips] = {}  # by the identity of their codes, which the smooths of one variable share


def strips_of(codes: Index, groups: int) -> Strips:
    if id(codes) not in _STRIPS:
        _STRIPS[id(codes)] = Strips(codes, groups)
        finalize(codes, _STRIPS.pop, id(codes))
    return _STRIPS[id(codes)]


@dataclass(frozen=True, eq=False)
class Split:
    """Each of some products, as one of `inner` times a scale that is the same throughout a group."""

    pivot: Tabulated  # whose points are the groups
    inner: list[Product]
    sources: Index  # (products,): each one's place in `inner`
    scales: list[Array]  # each (groups,), or (1,)

    @property
    def groups(self) -> int:
        return int(self.pivot.table.shape[1])

    def cost(self, rows: int, columns: int) -> float:
        width = len(self.inner)
        return pass_cost(rows, width) + self.groups * width * pass_cost(1, columns) / 4


def pass_cost(rows: int, columns: int) -> float:
    """A guess at the nanoseconds that X'WX takes."""
    return rows * (4 + columns + columns**2 / 25)


def best_split(products: Sequence[Product], rows: int, columns: int) -> Split | None:
    """By the variable that saves most, if any repeats enough."""
    variables = dict.fromkeys(variable for product in products for variable, _ in product)
    pivots: dict[int, list[Tabulated]] = {}
    for one in variables:
        if one.position is not None and LEAST_GROUP * one.table.shape[1] <= rows:
            pivots.setdefault(id(one.position), []).append(one)
    splits = (_split(products, alike) for alike in pivots.values())
    small = (split for split in splits if split.groups * len(split.inner) * columns <= MOST_LOADINGS)
    return min(small, key=lambda split: split.cost(rows, columns), default=None)


def _split(products: Sequence[Product], alike: list[Tabulated]) -> Split:
    inner: dict[Product, int] = {}
    sources, scales = [], []
    for product in products:
        scale, rest = np.ones(1), []
        for variable, function in product:
            values: Array | None = variable.table[function]
            if variable not in alike:
                values = _by_group(variable.table[function], alike[0]) if variable.position is None else None
            if values is None:
                rest.append((variable, function))
            else:
                scale = scale * values
        sources.append(inner.setdefault(tuple(rest), len(inner)))
        scales.append(scale)
    return Split(alike[0], list(inner), np.array(sources, np.intp), scales)


def _by_group(column: Array, pivot: Tabulated) -> Array | None:
    """Its value in each group, if it has just one, as an intercept or a level's indicator has."""
    assert pivot.position is not None
    values = np.zeros(pivot.table.shape[1])
    for rows in (slice(PROBED_ROWS), slice(None)):
        values[pivot.position[rows]] = column[rows]
        if not np.array_equal(values[pivot.position[rows]], column[rows]):
            return None
    return values


class GroupedRows:
    """The matrix X whose columns are the products of a `split` times `change` (products, columns)."""

    def __init__(self, split: Split, change: Array, *, keep: bool) -> None:
        """With `keep`, the inner columns are made once, for many passes."""
        assert split.pivot.position is not None
        self.strips = strips_of(split.pivot.position, split.groups)
        self.inner = split.inner
        self.loadings = np.zeros((split.groups, len(split.inner), change.shape[1]))
        for product, column in zip(*np.nonzero(change), strict=True):
            self.loadings[:, split.sources[product], column] += (
                split.scales[product] * change[product, column]
            )
        self._kept = list(self._make_runs()) if keep else None

    def _make_runs(self) -> Iterator[tuple[slice, Array]]:
        count, length = self.strips.rows.shape
        for run in slices(count, CELLS_AT_ONCE // (length * len(self.inner))):
            rows = self.strips.rows[run]
            values, of = np.empty((len(self.inner), rows.size)), ProductsIn(rows.ravel())
            for j, product in enumerate(self.inner):
                values[j] = of(product)
            yield run, values.reshape(len(values), *rows.shape).transpose(1, 0, 2)

    def _runs(self) -> Iterable[tuple[slice, Array]]:
        """Some strips, with their inner columns as (strips, columns, length)."""
        return self._kept or self._make_runs()

    @cached_property
    def _stacked(self) -> Any:
        """(columns, groups * inner columns): every group's loadings, side by side."""
        stacked = self.loadings.reshape(-1, self.loadings.shape[2]).T
        if np.count_nonzero(stacked) > SPARSE * stacked.size:
            return stacked
        from scipy.sparse import csr_array

        return csr_array(stacked)

    def times(self, beta: Array) -> Array:
        """X beta, as (rows,)."""
        of_inner = (beta @ self._stacked).reshape(len(self.loadings), 1, -1)[self.strips.group]
        return np.concatenate([of_inner[run] @ inner for run, inner in self._runs()]).take(self.strips.place)

    def transposed_times(self, values: Array) -> Array:
        """X' values, as (columns,)."""
        laid = self.strips.laid_out(values)[:, :, None]
        sums = np.concatenate([inner @ laid[run] for run, inner in self._runs()])
        return np.asarray(self._stacked @ np.add.reduceat(sums, self.strips.firsts).ravel())

    def gram(self, weights: Array) -> Array:
        """X'WX."""
        laid = self.strips.laid_out(weights)[:, None]
        sums = np.concatenate([(inner * laid[run]) @ inner.mT for run, inner in self._runs()])
        halfway = np.add.reduceat(sums, self.strips.firsts) @ self.loadings
        return np.asarray(self._stacked @ halfway.reshape(-1, halfway.shape[2]))

    def quadratic_forms(self, matrix: Array) -> Array:
        """x' matrix x, for each row x of X."""
        forms = (self._stacked.T @ matrix).reshape(self.loadings.shape) @ self.loadings.mT
        group = self.strips.group
        values = [np.einsum("sir,sir->sr", forms[group[run]] @ inner, inner) for run, inner in self._runs()]
        return np.concatenate(values).take(self.strips.place)
