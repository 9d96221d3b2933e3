"""From the chosen smoothness to a fit: its likelihood, covariance, degrees of freedom and ending."""

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.conclude import MOVES, VANISHED, split_limits
from glmflow.engine.fits import EffectiveDf, Ending, Fits
from glmflow.engine.gam.penalised import DIFFERENCE, PenalisedObjective
from glmflow.engine.gam.restricted import LEAST_GAIN, Point, Restricted, log_precision_slopes
from glmflow.engine.linalg import inverse_root
from glmflow.engine.maximum import ascend
from glmflow.engine.newton import Optimum
from glmflow.engine.objective import Sums
from glmflow.families.base import Glm
from glmflow.families.response import Response

LEAST_RESIDUAL_DF = 0.5  # with fewer, the curves pass through every row
LOG_PRECISION_PRIOR = 0.1  # a precision, as in mgcv: it bounds the variance where the criterion is flat


def conclude_smooth(criterion: Restricted, optimum: Optimum) -> Fits:
    """The fits in working columns, with their roots and limits."""
    objective, mean, rest = criterion.objective, criterion.mean, criterion.rest
    problem, everyone, own = objective.problem, np.arange(len(optimum.x)), slice(mean.stop, None)
    point = criterion.at(optimum.x, everyone)
    curvature = np.nan_to_num(criterion.exact_curvature(optimum.x, point, everyone))
    precisions = criterion.precisions(optimum.x, everyone)
    objective.precisions[:, mean] = precisions.sum(axis=1)
    x, converged = point.x.copy(), optimum.converged & np.isfinite(point.value)
    released = np.flatnonzero(criterion.ridge.any(axis=1))
    floor = np.zeros(len(x))
    if len(released):
        mode = ascend(objective, x[released], released)
        x[released], floor[released] = mode.x, mode.floor * mode.drifting
        converged[released] &= mode.converged

    bare = objective.bare_sums(x, everyone, problem.likelihood.expected if problem.plain else None)
    roots, limits = np.zeros((2, *bare.information.shape))
    roots[:, mean, mean], limits[:, mean, mean], definite = _mean_roots(criterion, bare, x, floor)
    if own.start < problem.size:
        roots[:, own, own], limits[:, own, own], _ = split_limits(
            np.eye(problem.size - own.start),
            curvature[:, rest, rest],
            criterion.masks[:, rest],
            np.where(optimum.drifting, VANISHED * LEAST_GAIN, 0),
        )
    df = _degrees_of_freedom(criterion, optimum.x, point, curvature, roots, bare.information[:, mean, mean])
    if not problem.plain:
        roots[:, mean, own] = point.sensitivity[:, :, rest] @ roots[:, own, own]
    loglik = bare.value
    if problem.estimates_dispersion:
        roots[:, mean] *= np.sqrt(_dispersion_ratio(objective, x, df.mean))[:, None, None]
        loglik = _at_likeliest_sigma(criterion, x, bare)

    moved = np.abs(limits).max(axis=2) > MOVES
    endings = np.select(
        [~(converged & definite), moved[:, mean].any(axis=1), moved.any(axis=1)],
        [Ending.NOT_CONVERGED, Ending.SEPARATED, Ending.BOUNDARY],
        Ending.CONVERGED,
    )
    masks = np.hstack([criterion.free, criterion.masks[:, rest]])
    loglik = np.where(np.isfinite(loglik), loglik, np.nan)
    fits = Fits(masks, x, np.zeros(x.shape), loglik, endings, roots, limits, effective_df=df)
    _mark_perfect_fits(criterion, fits, df)
    return fits


def _mark_perfect_fits(criterion: Restricted, fits: Fits, df: EffectiveDf) -> None:
    """Where curves can predict every row, the penalty vanishes, and the likelihood has no maximum."""
    objective = criterion.objective
    if objective.problem.likelihood.family.support.measure == "density":
        exact = objective.rows_used - df.mean < LEAST_RESIDUAL_DF
        fits.endings[exact], fits.loglik[exact] = Ending.EXACT, np.nan
        return
    assert fits.roots is not None and fits.limits is not None
    perfect = criterion.perfect
    fits.endings[perfect], fits.loglik[perfect], fits.roots[perfect] = Ending.SEPARATED, 0, 0
    fits.limits[perfect] = fits.masks[perfect, :, None] * np.eye(objective.problem.size)
    df.total[perfect] = fits.masks[perfect].sum(axis=1)
    df.mean[perfect] = criterion.free[perfect].sum(axis=1)
    df.smooths[perfect] = criterion.ranks[perfect]


def _mean_roots(criterion: Restricted, bare: Sums, x: Array, floor: Array) -> tuple[Array, Array, Mask]:
    """The Bayesian covariance's roots, the limits of members with a `floor`, and who is at a maximum."""
    objective, mean = criterion.objective, criterion.mean
    information = objective.penalise(bare, x, np.arange(len(x))).information[:, mean, mean]
    roots, definite = inverse_root(information, criterion.free)
    limits = np.zeros(roots.shape)
    if floor.any():
        columns = objective.problem.mean.columns.values / objective.unit
        gram = columns @ columns.T
        for one in np.flatnonzero(floor)[:, None]:
            roots[one], limits[one], definite[one] = split_limits(
                gram + np.diag(objective.precisions[one[0], mean]),
                information[one],
                criterion.free[one],
                VANISHED * floor[one],
            )
    return roots, limits, definite


def _degrees_of_freedom(
    criterion: Restricted, outer: Array, point: Point, curvature: Array, roots: Array, information: Array
) -> EffectiveDf:
    """The effective df, and for `df` those that allow for the smoothness having been estimated.

    Wood, Pya & Säfken (2016), Smoothing parameter and model selection for general smooth models,
    J. Am. Statist. Assoc. 111, 1548-1563, sections 4 and 5. The second-order term depends on which root
    of the covariance is differentiated; the symmetric one makes it the same for every form of the basis.
    """
    mean, smooths, rest = criterion.mean, criterion.smooths, criterion.rest
    own = slice(mean.stop, None)
    precisions = criterion.precisions(outer, np.arange(len(outer)))
    covariance = roots[:, mean, mean] @ roots[:, mean, mean].mT
    edf = np.maximum(criterion.ranks - np.einsum("mji,mii->mj", precisions, covariance), 0)
    columns = criterion.free.sum(axis=1)
    mean_df = columns - (criterion.ranks - edf).sum(axis=1)
    most = columns - (precisions @ covariance**2 @ precisions.mT).sum(axis=(1, 2))

    # The other parameters follow the smoothness; their own uncertainty is counted once, as a df each.
    follow = -roots[:, own, own] @ roots[:, own, own].mT @ curvature[:, rest, smooths]
    of_smoothness = curvature[:, smooths, smooths] + curvature[:, smooths, rest] @ follow
    moves = point.sensitivity[:, :, smooths] + point.sensitivity[:, :, rest] @ follow
    present = criterion.masks[:, smooths]
    spread = moves @ inverse_root(of_smoothness, present)[0]
    first = np.einsum("mij,mij->m", spread, information @ spread) / point.dispersion

    slopes = log_precision_slopes(outer[:, smooths])[:, :, None]
    bounded = of_smoothness + LOG_PRECISION_PRIOR * slopes**2 * np.eye(present.shape[1])
    spread = precisions.mT @ (slopes * inverse_root(bounded, present)[0])
    second = (
        np.sum((spread @ spread.mT) * covariance * (covariance @ information @ covariance), axis=(1, 2)) / 4
    )
    df = np.fmin(mean_df + first + second, most) + criterion.masks[:, rest].sum(axis=1)
    return EffectiveDf(total=df, mean=mean_df, smooths=edf)


def _dispersion_ratio(objective: PenalisedObjective, x: Array, mean_df: Array) -> Array:
    """The dispersion by which `gam` scales its covariance, over the fitted one.

    Fletcher (2012), Estimating overdispersion when fitting a generalized linear model to sparse data,
    Biometrika 99, 230-237.
    """
    problem = objective.problem
    likelihood, family = problem.likelihood, problem.likelihood.family
    assert isinstance(family, Glm)
    everyone: Index = np.arange(len(x))

    def skew(y: Response, *eta: Array) -> Array:
        """(y - mu) V'(mu) / V(mu)."""
        s, *own = likelihood.scales(*eta)
        above, below = s + DIFFERENCE, s - DIFFERENCE
        rise = np.log(family.variance(y, above, *own) / family.variance(y, below, *own))
        run = family.mean(above, *own) - family.mean(below, *own)
        return np.where(np.isfinite(rise / run), (y.observed - family.mean(s, *own)) * rise / run, 0)

    chisq = objective.total(lambda y, *eta: likelihood.pearson(y, *eta) ** 2, x, everyone)
    if family.least_squares_target(problem.y) is None:
        count = objective.total(lambda *_: np.ones(1), x, everyone)
        chisq /= 1 + np.maximum(objective.total(skew, x, everyone) / count, -0.9)
    df = objective.rows_used - mean_df
    fitted = family.dispersion(*(own.at(x) for own in problem.predictors[1:]))[..., 0]
    return np.asarray(chisq / np.where(df > 0, df, np.nan) / fitted)


def _at_likeliest_sigma(criterion: Restricted, x: Array, bare: Sums) -> Array:
    """The log-likelihood. A normal model's is at a variance of RSS / n, which is also written into `x`."""
    problem = criterion.objective.problem
    family = problem.likelihood.family
    if not isinstance(family, Glm) or family.least_squares_target(problem.y) is None:
        return bare.value
    squares = bare.information[:, -1, -1] / 2
    count = squares - bare.gradient[:, -1]
    shift = np.where(criterion.masks[:, -1], np.log(squares / count) / 2, 0)
    x[:, -1] += shift
    return np.asarray(bare.value - count * shift - squares * np.expm1(-2 * shift) / 2)
