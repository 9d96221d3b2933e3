"""Linear models, which need only the cross-products of their model matrix, and no iteration."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.linalg import inverse_root, solve
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch
from glmflow.families.base import Derivatives
from glmflow.families.response import Response

# A residual sum of squares is zero if it is under the sum of these two shares, which rounding could make.
ROUNDING = 1e-26  # of the response's own sum of squares
CANCELLATION = 1e-12  # of the sum of squares from which it was found by subtraction


class NormalEquations(NamedTuple):
    """Weighted sums about some coefficients, whose residuals are r. Members may share one row of them."""

    squares: Array  # r'r
    overlap: Array  # X'r
    gram: Array  # X'X


class LeastSquares:
    """The coefficients are the mean's, then log sigma.

    Sums of squares are taken about an anchor, the whole pool's fit, where they lose no digits to the mean.
    """

    def __init__(self, objective: Objective) -> None:
        problem, batch = objective.problem, objective.batch
        self.objective = objective
        self.family = problem.likelihood.family
        self.mean = problem.mean.slots
        whole = Objective(problem, Batch(np.ones((1, problem.size), bool)))
        only = np.arange(1)
        at_zero = self._normal_equations(whole, np.zeros((1, problem.size)), only)
        self.anchor = np.zeros((1, problem.size))
        self.anchor[0, self.mean] = np.linalg.lstsq(at_zero.gram[0], at_zero.overlap[0], rcond=1e-12)[0]
        self.rounding = ROUNDING * at_zero.squares
        shares_rows = batch.weights is None and batch.responses is None
        self._shared_totals = self._totals(whole, self.anchor, only) if shares_rows else None

    def fit(self, members: Index) -> Fits:
        """With sigma at its maximum-likelihood value, and the covariance that `lm` gives."""
        batch = self.objective.batch.take(members)
        mean, own = self.mean, slice(self.mean.stop, None)
        anchors, rounding = self._anchors(members)
        totals = self._shared_totals or self._totals(self.objective, anchors, members)
        (squares, overlap, gram), constant, count = totals

        x, masks = batch.fixed_values(), batch.masks[:, mean]
        mean_roots = inverse_root(gram, masks)[0]
        shift = np.where(masks, 0, x[:, mean] - anchors[:, mean])
        shift += solve(mean_roots, overlap - _times(gram, shift))
        x[:, mean] = np.where(masks, anchors[:, mean] + shift, x[:, mean])
        rss = np.maximum(squares + np.einsum("mi,mi->m", shift, _times(gram, shift) - 2 * overlap), 0)

        estimates_sigma = batch.masks[:, own].any(axis=1)
        log_sigma = np.where(estimates_sigma, np.log(rss / count) / 2, x[:, own].sum(axis=1))
        x[:, own] = log_sigma[:, None]
        loglik = constant - count * log_sigma - rss * np.exp(-2 * log_sigma) / 2
        exact = estimates_sigma & (rss <= CANCELLATION * squares + rounding)

        df = self.objective.rows_used[members] - masks.sum(axis=1)
        roots = np.zeros((x.shape[1], x.shape[1], len(x))).transpose(2, 1, 0)  # members last in memory
        roots[:, mean, mean] = mean_roots * np.sqrt(rss / np.where(df > 0, df, np.nan))[:, None, None]
        roots[:, own, own] = (estimates_sigma / np.sqrt(2 * count))[:, None, None]
        return Fits(
            masks=batch.masks,
            coefficients=x,
            variances=np.zeros(x.shape),
            loglik=np.where(exact, np.nan, loglik),
            endings=np.where(exact, Ending.EXACT, Ending.CONVERGED),
            roots=roots,
        )

    def _anchors(self, members: Index) -> tuple[Array, Array]:
        """Coefficients near each member's, and the sum of squares that its rounding errors could make."""
        batch = self.objective.batch
        anchors = np.repeat(self.anchor, len(members), axis=0)
        if batch.responses is None:
            return anchors, self.rounding
        at_zero = self._normal_equations(self.objective, np.zeros(anchors.shape), members)
        roots = inverse_root(at_zero.gram, batch.masks[members, self.mean])[0]
        anchors[:, self.mean] = solve(roots, at_zero.overlap)
        return anchors, ROUNDING * at_zero.squares

    def _totals(self, objective: Objective, x: Array, members: Index) -> tuple[NormalEquations, Array, Array]:
        """The normal equations about `x`, the log-likelihood's constant, and the weighted count of rows."""
        constant = objective.total(self._loglik_of_exact_fit, x, members)
        count = objective.total(lambda *_: np.ones(1), x, members)
        return self._normal_equations(objective, x, members), constant, count

    def _normal_equations(self, objective: Objective, x: Array, members: Index) -> NormalEquations:
        squares, overlap, gram = objective.evaluate(x, members, self._squared_residuals)
        return NormalEquations(squares, overlap[:, self.mean], gram[:, self.mean, self.mean])

    def _squared_residuals(self, y: Response, mu: Array, _: Array) -> Derivatives:
        """Each row's deviance, with the derivatives of its log density at a sigma of 1."""
        log_sigma = np.zeros(1)
        score = self.family.derivatives(y, mu, log_sigma).first[0]
        second = {(0, 0): -self.family.information(y, mu, log_sigma)}
        return Derivatives(self.family.unit_deviance(y, mu, log_sigma), [score, np.zeros(1)], second)

    def _loglik_of_exact_fit(self, y: Response, *_: Array) -> Array:
        target = self.family.least_squares_target(y)
        assert target is not None
        return self.family.loglik(y, target, np.zeros(1))


def _times(gram: Array, vectors: Array) -> Array:
    return np.asarray(vectors @ gram[0] if len(gram) == 1 else np.einsum("mij,mj->mi", gram, vectors))
