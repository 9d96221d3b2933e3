"""The log density and the expected value of rows that a refit did not see."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Problem
from glmflow.families.response import Response


def held_out(problem: Problem, fits: Fits, unseen: Index) -> tuple[Array, Array]:
    """Each is (fits, `unseen` rows). A mean past the edge of its range stops there, if that is finite."""
    if not problem.likelihood.family.has_row_distribution:
        return _of_partial_likelihood(problem, fits, unseen)
    etas = [predictor.at(fits.coefficients, unseen) for predictor in problem.predictors]
    if _has_finite_edge(problem):
        etas[0] = problem.likelihood.inside(etas[0], problem.y)
    return density_and_mean(problem, problem.y.take(unseen), etas)


def _has_finite_edge(problem: Problem) -> bool:
    likelihood = problem.likelihood
    return bool(likelihood.side and np.isfinite(likelihood.link.inverse(np.zeros(1))[0]))


def rows_past_edge(problem: Problem, fits: Fits, unseen: Index) -> Index:
    """For each fit, how many of the rows `held_out` stops at the edge."""
    if not _has_finite_edge(problem):
        return np.zeros(len(fits), np.intp)
    is_past = problem.likelihood.side * problem.mean.at(fits.coefficients, unseen) < 0
    return np.asarray(is_past.sum(axis=1))


def _of_partial_likelihood(problem: Problem, fits: Fits, unseen: Index) -> tuple[Array, Array]:
    """The rows' shares of the likelihood of all the rows, at the refit's coefficients.

    To first order they add up to the score of Verweij & van Houwelingen (1993), Stat. Med. 12, 2305-2314.
    """
    from glmflow.engine.partial_likelihood import at_estimates

    partial, risks = at_estimates(problem, fits.coefficients)
    return partial.row_terms(risks)[unseen].T, np.exp(problem.mean.at(fits.coefficients, unseen))


def density_and_mean(problem: Problem, y: Response, etas: list[Array]) -> tuple[Array, Array]:
    likelihood = problem.likelihood
    scales = likelihood.scales(*etas)
    outside = np.where(likelihood.side * etas[0] < 0, np.nan, 0)
    return likelihood.family.loglik(y, *scales) + outside, likelihood.family.row_mean(y, *scales) + outside
