"""The log-likelihood of a nonlinear mean, as that of a model with a linear predictor for each parameter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.nonlinear.cells import RowCells
from glmflow.engine.nonlinear.predictor import NonlinearPredictor
from glmflow.engine.objective import Derive, Objective, SecondOrder, Tile, weighted
from glmflow.engine.problem import Batch, Predictor, Problem
from glmflow.families.base import Derivatives
from glmflow.families.response import Response

LONGEST_OWN_STEP = 3  # on a working scale: a longer one may leap to where the likelihood is flat


@dataclass(frozen=True, eq=False)
class Inputs(Predictor):
    """Hands the mean function its inputs, as (inputs, rows), in the place of a linear predictor."""

    def at(self, x: Array, rows: slice | Index = slice(None)) -> Array:
        return self.columns.values[:, rows]


def mean_of(problem: Problem) -> NonlinearPredictor:
    assert isinstance(problem.mean, NonlinearPredictor)
    return problem.mean


def by_parameter(problem: Problem) -> Problem:
    """With the same coefficients, and these predictors: the inputs, each parameter, then the family's own."""
    mean = mean_of(problem)
    inputs = Inputs(ModelMatrix(mean.inputs), constant=True)
    return replace(problem, predictors=(inputs, *mean.parameters, *problem.predictors[1:]))


def linear_coefficients(problem: Problem) -> Mask:
    """(coefficients,): those in which the mean is jointly linear."""
    mean = mean_of(problem)
    linear = np.zeros(problem.size, bool)
    for j in mean.function.linear:
        linear[mean.parameters[j].slots] = True
    return linear


def own_units(problem: Problem) -> Array:
    """(coefficients,): a large change in each that lies on one of the family's scales; else infinite."""
    units = np.full(problem.size, np.inf)
    for own in problem.predictors[1:]:
        reach = np.abs(own.columns.extremes).max(axis=0)
        units[own.slots] = 1 / np.where(reach > 0, reach, 1)
    return units


def row_derivatives(problem: Problem, exact: bool, y: Response, inputs: Array, *etas: Array) -> Derivatives:
    """Each row's log density, with its derivatives by the predictors of `by_parameter`, which are `etas`.

    Unless they are `exact`, the second derivatives are those of Fisher scoring, which for a normal response
    is the Gauss-Newton method: the mean's own curvature is left out.
    """
    mean = mean_of(problem)
    count = len(mean.widths)
    eta = mean.on_scale(mean.function.where_precise(etas[:count], list(inputs), 1 + exact), 1 + exact)
    derive = problem.likelihood.derivatives if exact else problem.likelihood.expected
    loglik, (score, *own_scores), curvature = derive(y, eta.value, *etas[count:])
    if (is_impossible := mean.is_impossible(eta.value, score)).any():
        loglik = np.where(is_impossible, np.nan, loglik)
    slopes: Sequence[Array] = [eta.first[j] for j in range(count)]
    weighted = [curvature[0, 0] * slope for slope in slopes]
    second = {}
    for j, k in combinations_with_replacement(range(count), 2):
        second[1 + j, 1 + k] = weighted[j] * slopes[k]
        if (j, k) in eta.second:
            second[1 + j, 1 + k] = second[1 + j, 1 + k] + score * eta.second[j, k]
    for (a, b), values in curvature.items():
        if a:
            second[count + a, count + b] = values
        elif b:
            second |= {(1 + j, count + b): values * slope for j, slope in enumerate(slopes)}
    return Derivatives(loglik, [np.zeros(1), *(score * slope for slope in slopes), *own_scores], second)


class NonlinearObjective:
    """Of each member of a batch without random effects."""

    def __init__(self, problem: Problem, batch: Batch) -> None:
        self.problem = problem
        self.parts = Objective(by_parameter(problem), batch)

    def scoring(self, x: Array, members: Index) -> SecondOrder:
        """With the expected information in place of minus the Hessian."""
        return self._evaluate(x, members, partial(row_derivatives, self.problem, False))

    def exact(self, x: Array, members: Index) -> SecondOrder:
        return self._evaluate(x, members, partial(row_derivatives, self.problem, True))

    def _evaluate(self, x: Array, members: Index, derive: Derive) -> SecondOrder:
        cells = mean_of(self.problem).cells
        if cells is None or not all(own.constant for own in self.problem.predictors[1:]):
            return self.parts.evaluate(x, members, derive)
        predictors = self.parts.problem.predictors
        columns = [predictor.columns.values[:, cells.firsts] for predictor in predictors]
        value, gradient, hessian = np.zeros(len(x)), np.zeros(x.shape), np.zeros((*x.shape, x.shape[1]))
        for tile in self.parts.tiles(members):
            loglik, first, second = derive(tile.y, *self.parts.problem.etas(x[tile.part], tile.rows))
            value[tile.part] += weighted(loglik, tile, loglik.shape).sum(axis=1)
            by_cell = partial(_by_cell, tile, loglik.shape, cells)
            for k in range(1, len(predictors)):
                gradient[tile.part, predictors[k].slots] += by_cell(first[k]) @ columns[k].T
            for (k, j), curvature in second.items():
                block = (columns[k] * by_cell(curvature)[:, None]) @ columns[j].T
                hessian[tile.part, predictors[k].slots, predictors[j].slots] += block
        return SecondOrder(value, gradient, -(np.triu(hessian) + np.triu(hessian, 1).mT))


def _by_cell(tile: Tile, shape: tuple[int, ...], cells: RowCells, values: Array) -> Array:
    """(members, cells): the weighted sums of `values`, which broadcast to the tile's `shape`."""
    codes = cells.codes[tile.rows]
    return np.array([np.bincount(codes, own, len(cells.firsts)) for own in weighted(values, tile, shape)])
