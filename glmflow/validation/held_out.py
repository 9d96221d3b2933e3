"""The log density and the expected value of rows that a refit did not see."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Problem
from glmflow.families.response import Response


def held_out(problem: Problem, fits: Fits, unseen: Index) -> tuple[Array, Array]:
    """Each is (fits, `unseen` rows). NaN where a mean leaves its range."""
    etas = [predictor.at(fits.coefficients, unseen) for predictor in problem.predictors]
    return density_and_mean(problem, problem.y.take(unseen), etas)


def density_and_mean(problem: Problem, y: Response, etas: list[Array]) -> tuple[Array, Array]:
    likelihood = problem.likelihood
    scales = likelihood.scales(*etas)
    outside = np.where(likelihood.side * etas[0] < 0, np.nan, 0)
    return likelihood.family.loglik(y, *scales) + outside, likelihood.family.row_mean(y, *scales) + outside
