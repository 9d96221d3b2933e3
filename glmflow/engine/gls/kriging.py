"""What the rows fitted say of others: the best linear predictor of their random effects and residuals.

Goldberger (1962), Journal of the American Statistical Association 57, 369-375.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from glmflow.arrays import Array, Index, slices
from glmflow.engine.correlation import Kriging, Sites
from glmflow.engine.covariance import CorrelatedCovariance
from glmflow.engine.gls.conditional import EffectsGivenRows
from glmflow.engine.gls.rows import marginal_residuals, residual_sds, row_sds
from glmflow.engine.problem import Predictor, Problem
from glmflow.engine.random_effect import NewEffect
from glmflow.families.response import Response

WEIGHT_CELLS = 2**22  # new rows times fitted ones, of dense weights that are held at once


class NewResiduals(NamedTuple):
    """Where some new rows lie, and what gives their standard deviations."""

    sites: Sites
    spread: Predictor
    y: Response

    def take(self, rows: Index) -> "NewResiduals":
        return NewResiduals(self.sites.take(rows), self.spread.take(rows), self.y.take(rows))


def conditional_at(
    problem: Problem, x: Array, effects: Sequence[NewEffect], residuals: NewResiduals | None
) -> tuple[Array, Array]:
    """The mean and the variance, each (points, new rows), of their `effects` plus any `residuals`.

    The coefficients `x` (points, size) are taken as known.
    """
    assert problem.correlation is not None
    structure = problem.correlation.structure
    count = len(effects[0].codes) if residuals is None else len(residuals.y)
    variances, which = np.unique(x[:, problem.mean.slots.stop :], axis=0, return_inverse=True)
    alike = [np.flatnonzero(which.ravel() == j) for j in range(len(variances))]
    given = [EffectsGivenRows(problem, x[points[0]]) if problem.random else None for points in alike]
    is_sparse = residuals is None or structure.has_sparse_kriging
    mean, variance = np.zeros((2, len(x), count))
    for run in slices(count, count if is_sparse else WEIGHT_CELLS // len(problem.y)):
        new = residuals and residuals.take(np.arange(count)[run])
        kriging_at = cache(partial(structure.kriging, sites=new.sites)) if new else None
        for points, own in zip(alike, given, strict=True):
            kriging = kriging_at(problem.correlation.t_of(x[points[0]])) if kriging_at else None
            combinations, unexplained = None, np.zeros(1)
            if own is not None:
                some = [effect.take(np.arange(count)[run]) for effect in effects]
                combinations, unexplained = _combinations(problem, x[points[0]], own, some)
            sds = row_sds(new.spread, new.y, x[points[0]]) if new else np.zeros(1)
            mean[points, run], variance[points, run] = _moments(
                problem, x[points], sds=sds, kriging=kriging, given=own, combinations=combinations
            )
            variance[points, run] += unexplained
    return mean, variance


def _combinations(
    problem: Problem, x: Array, given: EffectsGivenRows, effects: Sequence[NewEffect]
) -> tuple[sparse.csr_array, Array]:
    """The new rows' Z', and the variance that is left of any structure in the formula."""
    plain = [own.columns * (own.sites is None) for own in effects]
    combinations = given.columns.on([own.codes for own in effects], plain)
    unexplained = np.zeros(combinations.shape[1])
    for term, (new, effect, slots) in enumerate(
        zip(effects, problem.random, problem.random_slots, strict=True)
    ):
        if new.sites is not None and isinstance(covariance := effect.covariance, CorrelatedCovariance):
            weights, variance = covariance.correlation.kriging(float(covariance.t(x[slots])), new.sites)
            places = sparse.eye_array(given.columns.size, effect.levels, k=-given.columns.spans[term].start)
            combinations = sparse.csr_array(combinations + places @ weights.T * new.columns[0])
            unexplained += variance * new.columns[0] * x[slots][0] ** 2
    return combinations, unexplained


def _moments(
    problem: Problem,
    x: Array,
    *,
    sds: Array,
    kriging: Kriging | None,
    given: EffectsGivenRows | None,
    combinations: sparse.csr_array | None,
) -> tuple[Array, Array]:
    """For points `x` that differ only in the mean's coefficients. `combinations` is the new rows' Z'."""
    assert problem.correlation is not None
    left = np.array([marginal_residuals(problem, own) for own in x])
    mean: Array = np.zeros(1)
    variance: Array = np.zeros(1)
    if kriging is not None:
        standard = (left / residual_sds(problem, x[0]))[:, problem.correlation.rows]
        mean, variance = (kriging.weights @ standard.T).T * sds, kriging.variance * sds**2
    if given is None or combinations is None:
        return mean, variance
    if kriging is not None:  # an error in b moves the neighbours' residuals the other way
        combinations = sparse.csr_array(combinations - given.columns.transposed @ kriging.weights.T * sds)
    return mean + (combinations.T @ given.modes(left)).T, variance + given.variances(combinations)
