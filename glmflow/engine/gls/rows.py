"""One fit's residuals, row by row."""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.problem import Predictor, Problem
from glmflow.families.response import Response


def residual_sds(problem: Problem, x: Array) -> Array:
    """S, over the rows. A tree's own variances are in R."""
    return row_sds(problem.predictors[1], problem.y, x)


def row_sds(spread: Predictor, y: Response, x: Array) -> Array:
    log_variance = y.plus_log_precision(2 * spread.at(x), power=-1)
    return np.asarray(np.broadcast_to(np.exp(log_variance / 2), len(y)))


def marginal_residuals(problem: Problem, x: Array) -> Array:
    """What the fixed effects leave of the response, or of its logarithm."""
    target = problem.likelihood.family.least_squares_target(problem.y)
    assert target is not None
    return np.asarray(target - problem.mean.at(x))


def drawn_responses(problem: Problem, x: Array, means: Array, rng: np.random.Generator) -> Array:
    """(draws, rows), about `means` of that shape, for coefficients `x` (draws, size)."""
    correlation = problem.correlation
    assert correlation is not None
    pairs = zip(x, rng.standard_normal(means.shape), strict=True)
    noise = [
        residual_sds(problem, own) * correlation.coloured(correlation.t_of(own), white)
        for own, white in pairs
    ]
    return np.asarray(np.exp(means + noise) if problem.likelihood.family.models_logarithm else means + noise)
