"""The log-likelihood's sums over the rows, where the mean's model matrix has a grouped form."""

from collections.abc import Iterator

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.grouped_rows import GroupedRows
from glmflow.engine.objective import Derive, Objective, SecondOrder, Tile, own_rows, weighted


def grouped_members(
    objective: Objective, grouped: GroupedRows, x: Array, members: Index
) -> Iterator[tuple[int, Tile, list[Array]]]:
    """Each of `members` in turn, by its place: a tile of all its rows, and its linear predictors."""
    problem, whole = objective.problem, slice(None)
    mean, *others = problem.predictors
    for i in range(len(members)):
        part = slice(i, i + 1)
        tile = Tile(part, whole, *own_rows(problem, objective.batch, members[part], problem.y, whole))
        eta = grouped.times(x[i, mean.slots])[None]
        yield (
            i,
            tile,
            [eta if mean.offset is None else eta + mean.offset, *(own.at(x[part]) for own in others)],
        )


def grouped_sums(
    objective: Objective, grouped: GroupedRows, x: Array, members: Index, derive: Derive
) -> SecondOrder:
    """As `Objective.evaluate`."""
    predictors = objective.problem.predictors
    value, gradient, hessian = np.zeros(len(x)), np.zeros(x.shape), np.zeros((*x.shape, x.shape[1]))

    def transposed_times(k: int, values: Array) -> Array:
        """X_k' times each of `values` (any, rows)."""
        if k:
            return np.asarray(values @ predictors[k].columns.values.T)
        return np.reshape(
            [grouped.transposed_times(own) for own in values], (len(values), len(predictors[0].columns))
        )

    for i, tile, etas in grouped_members(objective, grouped, x, members):
        loglik, first, second = derive(tile.y, *etas)
        shape = etas[0].shape
        value[i] = weighted(loglik, tile, shape).sum()
        for k, score in enumerate(first):
            gradient[i, predictors[k].slots] = transposed_times(k, weighted(score, tile, shape))[0]
        for (k, j), derivative in second.items():
            weights = -weighted(derivative, tile, shape)[0]
            ours, theirs = predictors[k].slots, predictors[j].slots
            if j == 0:
                hessian[i, ours, ours] = grouped.gram(weights)
            else:
                hessian[i, theirs, ours] = block = transposed_times(k, predictors[j].columns.values * weights)
                hessian[i, ours, theirs] = block.T
    return SecondOrder(value, gradient, hessian)
