"""The objective: each member's log-likelihood, with its gradient and Hessian, as sums over the rows."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.cross import PRODUCT_CELLS, Cross
from glmflow.engine.problem import Batch, Problem
from glmflow.families.base import Derivatives
from glmflow.families.response import Response

if TYPE_CHECKING:
    from glmflow.engine.partial_likelihood import PartialLikelihood

TILE_CELLS = 2**15  # members times rows worked on at once, so that the temporaries stay in cache
TILE_ROWS = 2**10  # likewise, for the products of columns that a tile's members share
LEAST_TILE_MEMBERS = 16  # with fewer, a matrix product spends its time on reading those products
UNSHARED_CELLS = 2**17  # members times rows times columns, where each member weights the columns itself
SHARING_MEMBERS = 6  # from this many members, the products of columns are worth making

Derive = Callable[..., Derivatives]  # of (y, *eta), as `Likelihood.derivatives`
Pair = tuple[int, int]  # of predictors


class SecondOrder(NamedTuple):
    """An objective and its first two derivatives. Minus a log-likelihood's Hessian is its information."""

    value: Array  # (members,)
    gradient: Array  # (members, coefficients)
    negative_hessian: Array  # (members, coefficients, coefficients)


Evaluate = Callable[[Array, Index], SecondOrder]  # at `x`, which has a row for each of the given members


class Tile(NamedTuple):
    """Some rows of some members. `part` places them among the members that were asked for."""

    part: slice
    rows: slice
    y: Response
    weights: Array | None


class Objective:
    """The log-likelihood of each member of a batch, as a function of its coefficients."""

    def __init__(self, problem: Problem, batch: Batch) -> None:
        self.problem = problem
        self.batch = batch
        rows = len(problem.y)
        widest = max(len(predictor.columns) for predictor in problem.predictors)
        self._shared = len(batch) >= SHARING_MEMBERS and widest**2 * TILE_ROWS <= 2 * PRODUCT_CELLS
        if problem.mean.columns.is_sparse:
            self._shared, tiles = False, 1
            self._members_at_once = 1 + UNSHARED_CELLS // rows
        elif self._shared:
            tiles = ceil(rows / TILE_ROWS)
            self._members_at_once = max(LEAST_TILE_MEMBERS, TILE_CELLS * tiles // rows)
        else:
            tiles = ceil(rows / max(TILE_ROWS, UNSHARED_CELLS // (widest + 4)))
            self._members_at_once = 1 + UNSHARED_CELLS // (rows * widest + 1)
        self._row_tiles = [slice(rows * i // tiles, rows * (i + 1) // tiles) for i in range(tiles)]
        self._responses = [problem.y.take(rows) for rows in self._row_tiles]
        self._crosses: dict[Pair, Cross] = {}
        self._packings: dict[tuple[Pair, ...], tuple[list[Cross], Index]] = {}

    @cached_property
    def partial(self) -> "PartialLikelihood | None":
        """What takes the place of the sums over rows, for a family whose likelihood compares them."""
        if self.problem.likelihood.family.has_row_distribution:
            return None
        from glmflow.engine.partial_likelihood import PartialLikelihood

        return PartialLikelihood(self.problem, self.batch)

    def cross(self, k: int, j: int) -> Cross:
        """What makes X_k' W X_j, for the model matrices of predictors `k` and `j`."""
        if (k, j) not in self._crosses:
            predictors = self.problem.predictors
            self._crosses[k, j] = predictors[k].columns.cross(predictors[j].columns, self._shared)
        return self._crosses[k, j]

    def tiles(self, members: Index) -> Iterator[Tile]:
        """Pieces that cover every row of every one of `members` once."""
        for rows, y in zip(self._row_tiles, self._responses, strict=True):
            for part in slices(len(members), self._members_at_once):
                yield Tile(part, rows, *own_rows(self.problem, self.batch, members[part], y, rows))

    def evaluate(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        """At coefficients `x`, which has a row for each of `members`.

        With l a row's log density, the gradient's block k is X_k' dl/deta_k, and the Hessian's block (k, j)
        is X_k' diag(d2l/deta_k deta_j) X_j. `derive` replaces the likelihood's own derivatives of l.
        """
        value, gradient = np.zeros(len(x)), np.zeros(x.shape)
        if not len(x):
            return SecondOrder(value, gradient, np.zeros((0, x.shape[1], x.shape[1])))
        if self.partial is not None:
            return self.partial.evaluate(x, members)
        derive = derive or self.problem.likelihood.derivatives
        packed = np.zeros((0, 0))  # the Hessian's distinct entries, after a zero for its empty blocks
        for tile in self.tiles(members):
            loglik, first, second = derive(tile.y, *self.problem.etas(x[tile.part], tile.rows))
            self._add_first_order(value, gradient, tile, loglik, first)
            crosses, position = self._packing(tuple(second))
            blocks = [
                cross.packed(weighted(derivative, tile, loglik.shape), tile.rows)
                for cross, derivative in zip(crosses, second.values(), strict=True)
            ]
            if not len(packed):
                packed = np.zeros((len(x), 1 + sum(cross.width for cross in crosses)))
            packed[tile.part, 1:] -= np.concatenate(blocks, axis=1)
        negative_hessian = np.ascontiguousarray(packed.T)[position].transpose(2, 0, 1)
        return SecondOrder(value, gradient, negative_hessian)

    def value_and_gradient(self, x: Array, members: Index) -> tuple[Array, Array]:
        """As `evaluate`, without the Hessian, for a likelihood that is a sum over the rows."""
        problem = self.problem
        value, gradient = np.zeros(len(x)), np.zeros(x.shape)
        for tile in self.tiles(members):
            loglik, first, _ = problem.likelihood.derivatives(tile.y, *problem.etas(x[tile.part], tile.rows))
            self._add_first_order(value, gradient, tile, loglik, first)
        return value, gradient

    def _add_first_order(
        self, value: Array, gradient: Array, tile: Tile, loglik: Array, first: list[Array]
    ) -> None:
        value[tile.part] += weighted(loglik, tile, loglik.shape).sum(axis=1)
        for predictor, score in zip(self.problem.predictors, first, strict=True):
            scores = weighted(score, tile, loglik.shape)
            gradient[tile.part, predictor.slots] += predictor.columns.transposed_times(scores, tile.rows)

    def for_step(self, x: Array, members: Index, derive: Derive | None = None) -> SecondOrder:
        """As `evaluate`, for a search: the Hessian need only be near enough to step by."""
        if self.partial is not None and len(x):
            return self.partial.evaluate(x, members, rough=True)
        return self.evaluate(x, members, derive)

    def _packing(self, pairs: tuple[Pair, ...]) -> tuple[list[Cross], Index]:
        """The pairs' crosses, and the place of each entry of the Hessian among their sums, counted from 1."""
        if pairs not in self._packings:
            crosses = [self.cross(*pair) for pair in pairs]
            slots = [predictor.slots for predictor in self.problem.predictors]
            position = np.zeros((self.problem.fixed_size, self.problem.fixed_size), np.intp)
            first = 1
            for (k, j), cross in zip(pairs, crosses, strict=True):
                position[slots[j], slots[k]] = first + cross.position.T
                position[slots[k], slots[j]] = first + cross.position
                first += cross.width
            self._packings[pairs] = crosses, position
        return self._packings[pairs]

    def total(self, of_rows: Callable[..., Array], x: Array, members: Index) -> Array:
        """The weighted sum of `of_rows(y, *eta)` for each member."""
        total = np.zeros(len(x))
        # A factored matrix is read in few long runs, since each costs a look-up for every smooth.
        is_factored = self.problem.mean.columns.is_factored
        for tile in self._long_tiles(members) if is_factored else self.tiles(members):
            eta = self.problem.etas(x[tile.part], tile.rows)
            total[tile.part] += weighted(of_rows(tile.y, *eta), tile, eta[0].shape).sum(axis=1)
        return total

    def _long_tiles(self, members: Index) -> Iterator[Tile]:
        for rows in slices(len(self.problem.y), TILE_CELLS):
            y = self.problem.y.take(rows)
            for part in slices(len(members), 1):
                yield Tile(part, rows, *own_rows(self.problem, self.batch, members[part], y, rows))

    @cached_property
    def scale(self) -> float:
        """Multiplies every tolerance. Under 1 where tiny weights or values shrink the whole objective."""
        problem = self.problem
        scale = 1.0 if problem.weights is None else float(problem.weights.mean())
        if not problem.likelihood.family.has_likelihood:  # so nothing normalises it
            scale *= float(problem.y.values.sum()) or 1.0
        return min(1.0, scale)

    @cached_property
    def rows_used(self) -> Array:
        """(members,): how many rows each has not left out."""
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
    if batch.precisions is not None:
        y = replace(y, precision=batch.precisions[members, rows])
    return y if batch.responses is None else y.with_values(batch.responses[members, rows]), weights


def member_problem(problem: Problem, lone: Batch) -> Problem:
    """With the response and the weights of a batch's only member."""
    y, weights = own_rows(problem, lone, np.arange(1), problem.y, slice(None))
    y = replace(y, values=y.values.ravel(), precision=None if y.precision is None else y.precision.ravel())
    return replace(problem, y=y, weights=None if weights is None else weights.ravel())


def weighted(values: Array, tile: Tile, shape: tuple[int, ...]) -> Array:
    """`values` times the tile's weights, broadcast to `shape`, which is (members, rows)."""
    if tile.weights is not None:
        # A row that is left out may lie outside the link's range, and 0 times NaN is not 0.
        values = values * tile.weights
        if not np.isfinite(values.sum()):
            values = np.where(tile.weights == 0, 0, values)
    return values if values.shape == shape else np.full(shape, values)
