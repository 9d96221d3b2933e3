"""Huber's M-estimate of a linear model, with the tuning and standard errors of `MASS::rlm`.

Huber (1981), Robust Statistics, sections 7.6 and 7.8.
"""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.base import Citation, Estimator, Fittable

HUBER = 1.345  # residuals past this many scales lose weight; 95% efficient for normal errors
NORMAL_MEDIAN = 0.6745  # of a standard normal's absolute value
TOLERANCE = 1e-9  # on the change in any residual, in scales
MAX_ITERATIONS = 1000
ROUNDING = 1e-14


def fit_robust(problem: Problem, batch: Batch, *, roots: bool = False) -> Fits:
    """The coefficients are the mean's, then the log of the scale. There is no likelihood."""
    fits, mean = Fits.blank(len(batch), problem.size, roots), problem.mean
    fits.coefficients[:] = batch.fixed_values()
    spread = 1 if problem.y.precision is None else np.sqrt(problem.y.precision)
    for member, (mask, x) in enumerate(zip(batch.masks, fits.coefficients, strict=True)):
        y = problem.y.values if batch.responses is None else batch.responses[member]
        counts = 1 if batch.weights is None else np.ceil(batch.weights[member]).astype(np.intp)
        rows, free = np.repeat(np.arange(len(y)), counts), np.flatnonzero(mask[mean.slots])
        columns = (mean.columns.values[free] * spread)[:, rows]
        kept = ModelMatrix(columns).independent(np.arange(len(free)))
        basis, triangle = np.linalg.qr(columns[kept].T)
        estimate, scale, std_error, fits.endings[member] = _huber(basis, ((y - mean.at(x)) * spread)[rows])
        free, inverse = free[kept], np.linalg.inv(triangle)
        x[free], x[-1] = inverse @ estimate, np.log(scale)
        fits.masks[member, [*free, -1]] = True
        fits.variances[member, free] = std_error**2 * np.sum(inverse**2, axis=1)
        if fits.roots is not None:
            fits.roots[member, free, : len(free)] = std_error * inverse
    return fits


def _huber(basis: Array, y: Array) -> tuple[Array, float, float, Ending]:
    """By reweighted least squares: the coefficients of orthonormal columns, the scale, and their error."""
    start = basis.T @ y
    residuals = first = y - basis @ start
    shift, noise = 0 * start, ROUNDING * np.abs(y).max()
    for _ in range(MAX_ITERATIONS):
        scale = float(np.median(np.abs(residuals))) / NORMAL_MEDIAN
        if scale <= noise:
            return start + shift, np.nan, np.nan, Ending.EXACT
        weighted = basis.T / np.maximum(np.abs(residuals) / (HUBER * scale), 1)
        shift = np.asarray(np.linalg.solve(weighted @ basis, weighted @ first), float)
        previous, residuals = residuals, first - basis @ shift
        if np.abs(residuals - previous).max() < TOLERANCE * scale:
            return start + shift, scale, _std_error(residuals, scale, len(start)), Ending.CONVERGED
    return start + shift, np.nan, np.nan, Ending.NOT_CONVERGED


def _std_error(residuals: Array, scale: float, size: int) -> float:
    clipped = np.clip(residuals, -HUBER * scale, HUBER * scale)
    n, share = len(residuals), np.mean(clipped == residuals)
    small_sample = 1 + size * (1 - share) / ((n - 1) * share)
    return float(np.sqrt(clipped @ clipped / (n - size)) * small_sample / share)


class Huber(Estimator):
    name = "robust"
    label = "robust"
    phrase = "robust M-estimation with Huber's weights"
    citation = Citation(
        "Huber 1964",
        "Huber, P. J. (1964). Robust estimation of a location parameter. Annals of Mathematical Statistics,"
        " 35, 73–101.",
    )
    family_and_link = ("gaussian", "identity")
    for_random_effects = "`family: student`"
    resists_outliers = True

    def fit(self, block: Fittable, batch: Batch, *, roots: bool = False) -> Fits:
        return fit_robust(block.problem, batch, roots=roots)

    def note(self, fits: Fits, member: int) -> str | None:
        if fits.endings[member] == Ending.EXACT:
            return "Half of the rows or more are fitted exactly, so the robust scale is zero."
        return None
