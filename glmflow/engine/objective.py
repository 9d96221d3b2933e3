"""Sums over rows: the log-likelihood of a batch, its gradient and its information."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.cross import PRODUCT_CELLS, Cross
from glmflow.engine.problem import Batch, Problem
from glmflow.families.base import Derivatives
from glmflow.families.response import Response

TILE_CELLS = 2**15  # members times rows worked on at once, so that the temporaries stay in cache
TILE_ROWS = 2**10
SHARING_MEMBERS = 6  # from this many members, the products of columns are worth making

Derive = Callable[..., Derivatives]
Pair = tuple[int, int]  # of predictors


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


class Objective:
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
        self._crosses: dict[Pair, Cross] = {}
        self._packings: dict[tuple[Pair, ...], tuple[list[Cross], Index]] = {}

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
        value, gradient, packed = np.zeros(len(x)), np.zeros(x.shape), np.zeros((0, 0))
        for tile in self.tiles(members):
            loglik, first, second = derive(tile.y, *self.problem.etas(x[tile.part], tile.rows))
            value[tile.part] += weighted(loglik, tile, loglik.shape).sum(axis=1)
            for predictor, score in zip(predictors, first, strict=True):
                columns = predictor.columns.values[:, tile.rows]
                gradient[tile.part, predictor.slots] += weighted(score, tile, loglik.shape) @ columns.T
            crosses, position = self._packing(tuple(second))
            blocks = [
                cross.packed(weighted(curvature, tile, loglik.shape), tile.rows)
                for cross, curvature in zip(crosses, second.values(), strict=True)
            ]
            if not len(packed):
                packed = np.zeros((len(x), 1 + sum(cross.width for cross in crosses)))
            packed[tile.part, 1:] -= np.concatenate(blocks, axis=1)
        if not len(x):
            return Sums(value, gradient, np.zeros((0, x.shape[1], x.shape[1])))
        return Sums(value, gradient, np.ascontiguousarray(packed.T)[position].transpose(2, 0, 1))

    def _packing(self, pairs: tuple[Pair, ...]) -> tuple[list[Cross], Index]:
        """The pairs' crosses, and each entry of the information's place among their sums, counted from 1."""
        if pairs not in self._packings:
            crosses, predictors, first = [self.cross(*pair) for pair in pairs], self.problem.predictors, 1
            position = np.zeros((self.problem.fixed_size,) * 2, np.intp)
            for (k, j), cross in zip(pairs, crosses, strict=True):
                position[predictors[j].slots, predictors[k].slots] = first + cross.position.T
                position[predictors[k].slots, predictors[j].slots] = first + cross.position
                first += cross.width
            self._packings[pairs] = crosses, position
        return self._packings[pairs]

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
    return values if values.shape == shape else np.full(shape, values)
