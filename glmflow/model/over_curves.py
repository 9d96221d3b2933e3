"""The mean over groups whose random effects move the parameters of a nonlinear mean."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from glmflow.arrays import Array, Index, Mask, slices
from glmflow.engine.nonlinear.objective import mean_of
from glmflow.engine.nonlinear.quadrature import normal_rule
from glmflow.engine.problem import Problem
from glmflow.model.estimands import STEP, Estimand
from glmflow.model.gaps import Gap, deepest, gap_where

NODES = {1: 21, 2: 9, 3: 5, 4: 4}  # along each effect, by their number
CELLS_AT_ONCE = 2**20  # nodes times rows times coefficients
GROUPS = 512  # that stand for all in a prediction's limits
LATTICE = (1, 189, 393, 37, 337)  # the powers of 189, modulo GROUPS
LEAST_SHARE = 0.99  # of the groups must have a mean in range, for there to be a mean over them


def group_moves(problem: Problem) -> Array:
    """(effects, coefficients, coefficients): a group with standard normal effects z has (I + z @ these) x."""
    moves = np.zeros((len(problem.random), problem.size, problem.size))
    mean = mean_of(problem)
    for move, j, slots in zip(moves, mean.varying, problem.random_slots, strict=True):
        columns = mean.parameters[j].columns
        if columns.intercept is None:
            constant = np.linalg.lstsq(columns.values.T, np.ones(columns.values.shape[1]))[0]
        else:
            constant = np.eye(len(columns))[columns.intercept] / columns.values[columns.intercept, 0]
        move[mean.parameters[j].slots, slots.start] = constant
    return moves


def scattered_groups(problem: Problem, x: Array) -> tuple[Array, Array]:
    """The coefficients (groups, size) of equally likely groups, and one more standard normal for each."""
    moves = group_moves(problem)
    # A rank-1 lattice: every margin is evenly spaced, and pairs of them fill their square.
    z = ndtri((np.outer(np.arange(GROUPS), LATTICE[: len(moves) + 1]) % GROUPS + 0.5) / GROUPS)
    return x + z[:, :-1] @ np.matvec(moves, x), z[:, -1]


@dataclass(frozen=True, eq=False)
class OverCurves(Estimand):
    """`forward` of the mean of `back` of what holds `within` a group, in the rows that are of a `new` one.

    `unit` is a large change in `within`.
    """

    within: Estimand
    problem: Problem
    new: Mask
    back: Callable[[Array], Array]
    forward: Callable[[Array], Array]
    unit: float

    def _nodes(self, x: Array) -> Iterator[tuple[Array, Array, Array]]:
        """In runs: each node's weight and matrix, and its coefficients, with the nodes' axis first."""
        moves = group_moves(self.problem)
        z, log_weights = normal_rule(NODES[len(moves)], len(moves))
        for run in slices(len(z), CELLS_AT_ONCE // (x.size * len(self.new))):
            shape = (-1, *[1] * (x.ndim - 1))
            matrices = np.eye(x.shape[-1]) + np.tensordot(z[run], moves, 1)
            matrices = matrices.reshape(*shape, *moves.shape[1:])
            yield np.exp(log_weights[run]).reshape(*shape, 1), matrices, np.matvec(matrices, x)

    def _slope(self, values: Array) -> Array:
        step = STEP * self.unit
        return (self.back(values + step) - self.back(values - step)) / (2 * step)

    def _mean(self, x: Array) -> tuple[Array, Array]:
        """With the share of the groups that have one."""
        total = share = np.zeros(1)
        for weights, _, moved in self._nodes(x):
            values = self.back(self.within.at(moved))
            total = total + np.nansum(weights * values, axis=0)
            share = share + np.sum(weights * ~np.isnan(values), axis=0)
        return self.forward(np.where(share > LEAST_SHARE, total / share, np.nan)), share

    def at(self, x: Array) -> Array:
        within = self.within.at(x)
        # The nodes' axis must come before any that `within` adds, as for a known group's own doubt.
        return np.where(self.new, self._mean(np.array(x, ndmin=within.ndim))[0], within)

    def jacobian(self, x: Array) -> Array:
        total = np.zeros(1)
        for weights, matrices, moved in self._nodes(x):
            slopes = weights * self._slope(self.within.at(moved))
            total = total + np.nansum(slopes[..., None] * (self.within.jacobian(moved) @ matrices), axis=0)
        mean, share = self._mean(x)
        return np.where(
            self.new[:, None], total / (share * self._slope(mean))[..., None], self.within.jacobian(x)
        )

    def estimable(self) -> Mask:
        return self.within.estimable()

    def gaps(self, x: Array) -> Index:
        return deepest(self.within.gaps(x), gap_where(np.isnan(self.at(x)), Gap.NO_MEAN_OVER_GROUPS))
