"""Linear models, which need only the cross-products of their columns, and no iteration."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.linalg import inverse_root, solve
from glmflow.engine.objective import Objective, Sums
from glmflow.engine.problem import Batch, Problem
from glmflow.families.base import Derivatives, Glm
from glmflow.families.response import Response

ROUNDING = 1e-26  # of the response's own sum of squares


def is_linear(problem: Problem) -> bool:
    return problem.plain and problem.likelihood.is_normal(problem.y)


class LeastSquares:
    """The coefficients are the mean's, then log sigma."""

    def __init__(self, objective: Objective) -> None:
        problem, batch = objective.problem, objective.batch
        assert isinstance(problem.likelihood.family, Glm)
        self.family, self.objective, self.mean = problem.likelihood.family, objective, problem.mean.slots
        whole, only = Objective(problem, Batch(np.ones((1, problem.size), bool))), np.arange(1)
        # Sums of squares are taken about the whole pool's fit, where they lose no digits to the mean.
        at_zero = whole.sums(np.zeros((1, problem.size)), only, self._squares)
        self.anchor = np.zeros((1, problem.size))
        gram = at_zero.information[0, self.mean, self.mean]
        self.anchor[0, self.mean] = np.linalg.lstsq(gram, at_zero.gradient[0, self.mean], rcond=1e-12)[0]
        self.rounding = ROUNDING * at_zero.value
        self._shared = (
            self._totals(whole, self.anchor, only)
            if batch.weights is None and batch.responses is None
            else None
        )

    def _squares(self, y: Response, mu: Array, _: Array) -> Derivatives:
        unit = np.zeros(1)
        first = self.family.derivatives(y, mu, unit).first[0]
        curvature = -self.family.information(y, mu, unit)
        return Derivatives(self.family.unit_deviance(y, mu, unit), [first, unit], {(0, 0): curvature})

    def _constant(self, y: Response, *_: Array) -> Array:
        target = self.family.least_squares_target(y)
        assert target is not None
        return self.family.loglik(y, target, np.zeros(1))

    def _totals(self, objective: Objective, x: Array, members: Index) -> tuple[Sums, Array, Array]:
        count = objective.total(lambda *_: np.ones(1), x, members)
        return objective.sums(x, members, self._squares), objective.total(self._constant, x, members), count

    def _anchors(self, members: Index) -> tuple[Array, Array]:
        """Coefficients near each member's, and the sum of squares that its rounding errors could make."""
        anchors = np.repeat(self.anchor, len(members), axis=0)
        if self.objective.batch.responses is None:
            return anchors, self.rounding
        at_zero = self.objective.sums(0 * anchors, members, self._squares)
        roots = inverse_root(
            at_zero.information[:, self.mean, self.mean], self.objective.batch.masks[members, self.mean]
        )[0]
        anchors[:, self.mean] = solve(roots, at_zero.gradient[:, self.mean])
        return anchors, ROUNDING * at_zero.value

    def fit(self, members: Index) -> Fits:
        batch, mean, last = self.objective.batch.take(members), self.mean, self.mean.stop
        anchors, rounding = self._anchors(members)
        (squares, overlap, gram), constant, count = self._shared or self._totals(
            self.objective, anchors, members
        )
        overlap, gram, masks = overlap[:, mean], gram[:, mean, mean], batch.masks[:, mean]
        x = batch.fixed_values()
        roots = inverse_root(gram, masks)[0]
        shift = np.where(masks, 0, x[:, mean] - anchors[:, mean])
        shift += solve(roots, overlap - _times(gram, shift))
        residual = np.maximum(squares + np.einsum("mi,mi->m", shift, _times(gram, shift) - 2 * overlap), 0)
        x[:, mean] = np.where(masks, anchors[:, mean] + shift, x[:, mean])
        estimates_sigma = batch.masks[:, last:].any(axis=1)
        log_sigma = np.where(estimates_sigma, np.log(residual / count) / 2, x[:, last:].sum(axis=1))
        x[:, last:] = log_sigma[:, None]
        loglik = constant - count * log_sigma - residual * np.exp(-2 * log_sigma) / 2
        exact = estimates_sigma & (residual <= 1e-12 * squares + rounding)
        df = self.objective.rows_used[members] - masks.sum(axis=1)
        all_roots = np.zeros((x.shape[1], x.shape[1], len(x))).transpose(2, 1, 0)
        all_roots[:, mean, mean] = roots * np.sqrt(residual / np.where(df > 0, df, np.nan))[:, None, None]
        all_roots[:, last:, last:] = (estimates_sigma / np.sqrt(2 * count))[:, None, None]
        endings = np.where(exact, Ending.EXACT, Ending.CONVERGED)
        return Fits(batch.masks, x, np.zeros(x.shape), np.where(exact, np.nan, loglik), endings, all_roots)


def _times(gram: Array, vectors: Array) -> Array:
    return np.asarray(vectors @ gram[0] if len(gram) == 1 else np.einsum("mij,mj->mi", gram, vectors))
