"""Sums over rows: the log-likelihood of a batch, its gradient and its information."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask, slices
from glmflow.engine.problem import Batch, Problem
from glmflow.families.base import Derivatives
from glmflow.families.response import Response

TILE_CELLS = 2**15  # members times rows worked on at once, so that the temporaries stay in cache
TILE_ROWS = 2**10
PROBED_ROWS = 512
SHARING_MEMBERS = 6  # from this many members, the products of columns are worth making
PRODUCT_CELLS = 2**24  # the most products to hold at once

Derive = Callable[..., Derivatives]


class Sums(NamedTuple):
    value: Array
    gradient: Array
    information: Array


class Tile(NamedTuple):
    """Some rows of some members. `part` places them among the members that were asked for."""

    part: slice
    rows: slice
    y: Response
    weights: Array | None


class Cross:
    """Weighted cross-products of two sets of columns, for many vectors of weights."""

    def __init__(self, a: Array, b: Array, shared: bool) -> None:
        self.a, self.b, self.shared = a, b, shared
        self._products: dict[int, Array] = {}
        if shared:
            # A symmetric block needs only one triangle.
            meet = _meeting(a, b)
            self._pairs = np.nonzero(np.triu(meet) if a is b else meet)
            self.width = len(self._pairs[0]) + 1
            self._position: Index = np.full(meet.shape, self.width - 1)
            self._position[self._pairs] = np.arange(self.width - 1)
            self._keeps_all = self.width * a.shape[1] <= PRODUCT_CELLS
            i, j = self._pairs
            follows = (np.diff(i, prepend=-1) == 0) & (np.diff(j, prepend=-2) == 1)
            edges = [*np.flatnonzero(~follows).tolist(), len(i)]
            self._runs = [(i[at], j[at], j[end - 1] + 1, at) for at, end in pairwise(edges)]
            if a is b:
                self._position.T[self._pairs] = np.arange(self.width - 1)
        else:
            self.width = len(a) * len(b)
            self._position = np.arange(self.width).reshape(len(a), len(b))

    def packed(self, weights: Array, rows: slice) -> Array:
        """(members, width) sums over `rows`, to be added up and then unpacked."""
        if not self.shared:
            return np.reshape(
                self.a[:, rows] @ (self.b[:, rows] * weights[:, None, :]).mT, (len(weights), -1)
            )
        if rows.start not in self._products:
            spare = self._products.popitem()[1] if self._products and not self._keeps_all else None
            self._products[rows.start] = self._multiply(rows, weights.shape[1], spare)
        return weights @ self._products[rows.start].T

    def _multiply(self, rows: slice, count: int, spare: Array | None) -> Array:
        products = spare if spare is not None and spare.shape[1] == count else np.zeros((self.width, count))
        for i, first, stop, at in self._runs:
            np.multiply(self.a[i, rows], self.b[first:stop, rows], out=products[at : at + stop - first])
        return np.asarray(products)

    def unpack(self, packed: Array) -> Array:
        """(a, b, members)."""
        return np.ascontiguousarray(packed.T)[self._position]


def _meeting(a: Array, b: Array) -> Mask:
    """Which columns are both non-zero in some row. Indicators of one factor never are."""
    meet = np.abs(a[:, :PROBED_ROWS]) @ np.abs(b[:, :PROBED_ROWS]).T > 0
    doubtful = np.ix_(np.flatnonzero(~meet.all(axis=1)), np.flatnonzero(~meet.all(axis=0)))
    for first in range(PROBED_ROWS, a.shape[1] if meet[doubtful].size else 0, TILE_CELLS):
        rows = slice(first, first + TILE_CELLS)
        meet[doubtful] |= np.abs(a[doubtful[0].ravel(), rows]) @ np.abs(b[doubtful[1].ravel(), rows]).T > 0
    return np.asarray(meet)


class Surface:
    """The log-likelihood of each member of a batch, as a function of its coefficients."""

    def __init__(self, problem: Problem, batch: Batch) -> None:
        self.problem, self.batch = problem, batch
        widest = max(len(predictor.columns) for predictor in problem.predictors)
        self._shared = len(batch) >= SHARING_MEMBERS and widest**2 * TILE_ROWS <= 2 * PRODUCT_CELLS
        n = len(problem.y)
        count = -(-n // (TILE_ROWS if self._shared else max(TILE_ROWS, 4 * TILE_CELLS // (widest + 4))))
        self._row_tiles = [slice(n * i // count, n * (i + 1) // count) for i in range(count)]
        self._members_at_once = (
            max(16, TILE_CELLS * count // n) if self._shared else 1 + 2**17 // (n * widest + 1)
        )
        self._responses = [problem.y.take(rows) for rows in self._row_tiles]
        self._crosses: dict[tuple[int, int], Cross] = {}

    def cross(self, k: int, j: int) -> Cross:
        if (k, j) not in self._crosses:
            a, b = (self.problem.predictors[i].columns.values for i in (k, j))
            self._crosses[k, j] = Cross(a, b, self._shared)
        return self._crosses[k, j]

    def tiles(self, members: Index) -> Iterator[Tile]:
        for rows, y in zip(self._row_tiles, self._responses, strict=True):
            for part in slices(len(members), self._members_at_once):
                yield Tile(part, rows, *own_rows(self.problem, self.batch, members[part], y, rows))

    def sums(self, x: Array, members: Index, derive: Derive | None = None) -> Sums:
        """At coefficients `x`, which has a row for each of `members`."""
        derive, predictors = derive or self.problem.likelihood.derivatives, self.problem.predictors
        value, gradient = np.zeros(len(x)), np.zeros(x.shape)
        packed: dict[tuple[int, int], Array] = {}
        for tile in self.tiles(members):
            loglik, first, second = derive(tile.y, *self.problem.etas(x[tile.part], tile.rows))
            value[tile.part] += weighted(loglik, tile, loglik.shape).sum(axis=1)
            for predictor, score in zip(predictors, first, strict=True):
                columns = predictor.columns.values[:, tile.rows]
                gradient[tile.part, predictor.slots] += weighted(score, tile, loglik.shape) @ columns.T
            for pair, curvature in second.items():
                cross = self.cross(*pair)
                if pair not in packed:
                    packed[pair] = np.zeros((len(x), cross.width))
                packed[pair][tile.part] -= cross.packed(weighted(curvature, tile, loglik.shape), tile.rows)
        information = np.zeros((x.shape[1], x.shape[1], len(x)))
        for (k, j), sums in packed.items():
            block = self.cross(k, j).unpack(sums)
            information[predictors[k].slots, predictors[j].slots] += block
            if k != j:
                information[predictors[j].slots, predictors[k].slots] += block.transpose(1, 0, 2)
        return Sums(value, gradient, information.transpose(2, 0, 1))

    def total(self, of_rows: Callable[..., Array], x: Array, members: Index) -> Array:
        """The weighted sum of `of_rows(y, *eta)` for each member."""
        total = np.zeros(len(x))
        for tile in self.tiles(members):
            eta = self.problem.etas(x[tile.part], tile.rows)
            total[tile.part] += weighted(of_rows(tile.y, *eta), tile, eta[0].shape).sum(axis=1)
        return total

    @cached_property
    def scale(self) -> float:
        """Under 1 where tiny weights, or a quasi family's tiny values, shrink the whole log-likelihood."""
        problem = self.problem
        scale = 1.0 if problem.weights is None else float(problem.weights.mean())
        if problem.likelihood.family.quasi:
            scale *= float(problem.y.values.sum()) or 1.0
        return min(1.0, scale)

    @cached_property
    def rows_used(self) -> Array:
        if self.batch.weights is None:
            return np.full(len(self.batch), float(len(self.problem.y)))
        return np.asarray(np.count_nonzero(self.batch.weights, axis=1), dtype=float)


def own_rows(
    problem: Problem, batch: Batch, members: Index, y: Response, rows: slice
) -> tuple[Response, Array | None]:
    """The response and the weights of `members` in `rows`, where the problem's response is `y`."""
    weights = None if problem.weights is None else problem.weights[rows]
    if batch.weights is not None:
        own = batch.weights[members, rows]
        weights = own if weights is None else own * weights
    return y if batch.responses is None else y.with_values(batch.responses[members, rows]), weights


def weighted(values: Array, tile: Tile, shape: tuple[int, ...]) -> Array:
    if tile.weights is not None:
        # A row that is left out may lie outside the link's range, and 0 times NaN is not 0.
        values = values * tile.weights
        if not np.isfinite(values.sum()):
            values = np.where(tile.weights == 0, 0, values)
    return values if values.shape == shape else np.ascontiguousarray(np.broadcast_to(values, shape))
