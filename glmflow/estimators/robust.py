"""Huber's M-estimate of a linear model, by statsmodels' RLM, tuned and with errors as in `MASS::rlm`.

Huber (1981), Robust Statistics, sections 7.6 and 7.8.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from glmflow.arrays import Array
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.base import Citation, Estimator, Fittable

HUBER = 1.345  # residuals past this many scales lose weight; 95% efficient for normal errors
NORMAL_MAD = 0.6745  # the median of a standard normal's absolute value, as MASS rounds it
TOLERANCE = 1e-9  # on the change in the coefficients of orthonormal columns, in scales
MAX_ITERATIONS = 100
MAX_RESCALINGS = 10
ROUNDING = 1e-14  # a scale under this share of the largest response is zero


class HuberFit(NamedTuple):
    """On orthonormal columns, whose coefficients all have one standard error."""

    coefficients: Array
    ending: Ending
    scale: float = np.nan
    std_error: float = np.nan


def fit_robust(problem: Problem, batch: Batch, *, roots: bool = False) -> Fits:
    """The coefficients are the mean's, then the log of the scale. There is no likelihood."""
    mean = problem.mean
    fits = Fits.blank(len(batch), problem.size, roots)
    fits.coefficients[:] = batch.fixed_values()
    root_weights = 1 if problem.y.precision is None else np.sqrt(problem.y.precision)
    for member, coefficients in enumerate(fits.coefficients):
        y = problem.y.values if batch.responses is None else batch.responses[member]
        counts = 1 if batch.weights is None else np.ceil(batch.weights[member]).astype(np.intp)
        rows = np.repeat(np.arange(len(y)), counts)
        free = np.flatnonzero(batch.masks[member, mean.slots])
        columns = (mean.columns.values[free] * root_weights)[:, rows]
        kept = ModelMatrix(columns).independent(np.arange(len(free)))
        free = free[kept]

        q, r = np.linalg.qr(columns[kept].T)
        found = _huber(q, ((y - mean.at(coefficients)) * root_weights)[rows])
        r_inverse = np.linalg.inv(r)

        coefficients[free] = r_inverse @ found.coefficients
        coefficients[-1] = np.log(found.scale)
        fits.endings[member] = found.ending
        fits.masks[member, [*free, -1]] = True
        fits.variances[member, free] = found.std_error**2 * np.sum(r_inverse**2, axis=1)
        if fits.roots is not None:
            fits.roots[member, free, : len(free)] = found.std_error * r_inverse
    return fits


def _huber(q: Array, y: Array) -> HuberFit:
    """From least squares, on the orthonormal columns `q`.

    RLM's tolerance is absolute, so it is given residuals in units of their scale. Gross outliers inflate the
    first scale, and it is then run again in the smaller unit.
    """
    coefficients = q.T @ y
    residuals = y - q @ coefficients
    unit = np.inf
    settled = False
    for _ in range(MAX_RESCALINGS + 1):
        scale = float(np.median(np.abs(residuals))) / NORMAL_MAD
        if scale <= ROUNDING * np.abs(y).max():
            return HuberFit(coefficients, Ending.EXACT)
        if not len(coefficients) or (settled and scale > unit / 10):
            std_error = _std_error(residuals, scale, len(coefficients))
            return HuberFit(coefficients, Ending.CONVERGED, scale, std_error)
        unit = scale
        step, settled = _rlm(q, residuals / unit)
        coefficients = coefficients + unit * step
        residuals = residuals - unit * (q @ step)
    return HuberFit(coefficients, Ending.NOT_CONVERGED)


def _rlm(q: Array, y: Array) -> tuple[Array, bool]:
    """The coefficients, by iteratively reweighted least squares from zero, and whether they settled."""
    from statsmodels.robust.norms import HuberT
    from statsmodels.robust.robust_linear_model import RLM
    from statsmodels.tools.sm_exceptions import ConvergenceWarning

    # statsmodels does not round the MAD's constant. This puts Huber's threshold where MASS has it.
    norm = HuberT(HUBER * ndtri(0.75) / NORMAL_MAD)
    start = np.zeros(q.shape[1])
    # A scale of zero is the caller's to report.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), np.errstate(all="ignore"):
        found = RLM(y, q, norm, hasconst=False).fit(
            MAX_ITERATIONS, TOLERANCE, conv="coefs", start_params=start
        )
    return found.params, found.fit_history["iteration"] < MAX_ITERATIONS


def _std_error(residuals: Array, scale: float, size: int) -> float:
    """With Huber's correction kappa. RLM's own divides the variance of psi' by n, where MASS has n - 1."""
    n = len(residuals)
    psi = np.clip(residuals, -HUBER * scale, HUBER * scale)
    mean_slope = np.mean(psi == residuals)
    kappa = 1 + size * (1 - mean_slope) / ((n - 1) * mean_slope)
    return float(np.sqrt(psi @ psi / (n - size)) * kappa / mean_slope)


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
    for_random_effects = "`family: student` with `method: ml`"
    resists_outliers = True

    def fit(self, block: Fittable, batch: Batch, *, roots: bool = False) -> Fits:
        return fit_robust(block.problem, batch, roots=roots)

    def note(self, fits: Fits, member: int) -> str | None:
        if fits.endings[member] == Ending.EXACT:
            return "Half of the rows or more are fitted exactly, so the robust scale is zero."
        return None
