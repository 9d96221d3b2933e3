"""From the chosen smoothness to a fit: its likelihood, covariance, degrees of freedom and ending."""

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.ascent import ascend
from glmflow.engine.fits import EffectiveDf, Ending, Fits
from glmflow.engine.gam.degrees_of_freedom import degrees_of_freedom
from glmflow.engine.gam.penalised import DIFFERENCE, PenalisedObjective
from glmflow.engine.gam.reml import RestrictedLikelihood
from glmflow.engine.gam.search import RESOLUTION
from glmflow.engine.limits import VANISHED, SplitInformation, ran_away, split_limits
from glmflow.engine.linalg import inverse_root
from glmflow.engine.newton import Optimum
from glmflow.engine.objective import SecondOrder
from glmflow.engine.penalties import shares_of
from glmflow.families.response import Response

LEAST_RESIDUAL_DF = 0.5  # with fewer, the curves pass through every row
LEAST_SKEW = -0.9  # Fletcher's correction is held here, as in mgcv, so that the dispersion stays positive


def conclude_smooth(reml: RestrictedLikelihood, optimum: Optimum) -> Fits:
    """The fits in working coefficients, with their roots and limits, at the `optimum` of `reml`."""
    objective, problem = reml.objective, reml.objective.problem
    mean, own, rest = reml.mean, reml.own, reml.rest
    everyone = np.arange(len(optimum.x))
    point = reml.at(optimum.x, everyone)
    exact = np.nan_to_num(reml.exact_negative_hessian(optimum.x, point, everyone))
    point = point._replace(negative_hessian=exact)
    x, at_mode, drift_resolution = _without_ridge(reml, optimum.x, point.x)

    bare = objective.in_full(x, everyone, problem.likelihood.expected if problem.plain else None)
    roots, limits = np.zeros((2, *bare.negative_hessian.shape))
    of_mean = _mean_roots(reml, bare, x, drift_resolution)
    roots[:, mean, mean] = of_mean.roots
    limits[:, mean, mean] = of_mean.limits
    if own.start < problem.size:
        least = np.where(optimum.drifting, VANISHED * RESOLUTION, 0)
        identity = np.eye(problem.size - own.start)
        of_rest = split_limits(identity, exact[:, rest, rest], reml.masks[:, rest], least)
        roots[:, own, own] = of_rest.roots
        limits[:, own, own] = of_rest.limits
    df = degrees_of_freedom(
        reml, optimum.x, point, roots=roots, information=bare.negative_hessian[:, mean, mean]
    )
    if not problem.plain:
        roots[:, mean, own] = point.mode_jacobian[:, :, rest] @ roots[:, own, own]
    loglik = bare.value
    if problem.estimates_dispersion:
        roots[:, mean] *= np.sqrt(_dispersion_ratio(objective, x, df.mean))[:, None, None]
        loglik = _at_likeliest_sigma(reml, x, bare)

    converged = optimum.converged & np.isfinite(point.value) & at_mode & of_mean.is_maximum
    moved = ran_away(limits)
    endings = np.select(
        [~converged, moved[:, mean].any(axis=1), moved.any(axis=1)],
        [Ending.NOT_CONVERGED, Ending.SEPARATED, Ending.BOUNDARY],
        Ending.CONVERGED,
    )
    fits = Fits(
        masks=np.hstack([reml.mean_masks, reml.masks[:, rest]]),
        coefficients=x,
        variances=np.zeros(x.shape),
        loglik=np.where(np.isfinite(loglik), loglik, np.nan),
        endings=endings,
        roots=roots,
        limits=limits,
        effective_df=df,
    )
    _mark_perfect_fits(reml, fits, df)
    return fits


def _without_ridge(reml: RestrictedLikelihood, outer: Array, x: Array) -> tuple[Array, Mask, Array]:
    """Take away the ridge that held separated members still, and let their coefficients `x` run.

    Returns the coefficients, who is at a mode, and the resolution of those that drift (0 for the others).
    """
    x = x.copy()
    reml.objective.precisions[:, reml.mean] = reml.precisions(outer, np.arange(len(x))).sum(axis=1)
    at_mode = np.ones(len(x), bool)
    drift_resolution = np.zeros(len(x))
    released = np.flatnonzero(reml.ridge.any(axis=1))
    if len(released):
        mode = ascend(reml.objective, x[released], released)
        x[released] = mode.x
        at_mode[released] = mode.converged
        drift_resolution[released] = np.where(mode.drifting, mode.resolution, 0)
    return x, at_mode, drift_resolution


def _mark_perfect_fits(reml: RestrictedLikelihood, fits: Fits, df: EffectiveDf) -> None:
    """Where curves can predict every row, the penalty vanishes, and the likelihood has no maximum."""
    objective = reml.objective
    if objective.problem.likelihood.family.support.measure == "density":
        exact = objective.rows_used - df.mean < LEAST_RESIDUAL_DF
        fits.endings[exact] = Ending.EXACT
        fits.loglik[exact] = np.nan
        return
    assert fits.roots is not None and fits.limits is not None
    perfect = reml.perfect
    fits.endings[perfect] = Ending.SEPARATED
    fits.loglik[perfect] = 0
    fits.roots[perfect] = 0
    fits.limits[perfect] = fits.masks[perfect, :, None] * np.eye(objective.problem.size)
    df.total[perfect] = fits.masks[perfect].sum(axis=1)
    df.mean[perfect] = reml.mean_masks[perfect].sum(axis=1)
    df.smooths[perfect] = shares_of(reml.penalties[perfect]).sum(axis=2)


def _mean_roots(
    reml: RestrictedLikelihood, bare: SecondOrder, x: Array, drift_resolution: Array
) -> SplitInformation:
    """The roots of the mean's Bayesian covariance, H^-1, and the limits of the members that drift."""
    objective, mean = reml.objective, reml.mean
    information = objective.penalise(bare, x, np.arange(len(x))).negative_hessian[:, mean, mean]
    roots, definite = inverse_root(information, reml.mean_masks)
    limits = np.zeros(roots.shape)
    if drift_resolution.any():
        columns = objective.problem.mean.columns.values / objective.unit
        gram = columns @ columns.T
        for one in np.flatnonzero(drift_resolution)[:, None]:
            penalised_gram = gram + np.diag(objective.precisions[one[0], mean])
            least = VANISHED * drift_resolution[one]
            split = split_limits(penalised_gram, information[one], reml.mean_masks[one], least)
            roots[one], limits[one], definite[one] = split
    return SplitInformation(roots, limits, definite)


def _dispersion_ratio(objective: PenalisedObjective, x: Array, mean_df: Array) -> Array:
    """The dispersion by which `gam` scales its covariance, over the fitted one.

    Fletcher (2012), Estimating overdispersion when fitting a generalized linear model to sparse data,
    Biometrika 99, 230-237.
    """
    problem = objective.problem
    likelihood, family = problem.likelihood, problem.likelihood.family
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
        chisq /= 1 + np.maximum(objective.total(skew, x, everyone) / count, LEAST_SKEW)
    df = objective.rows_used - mean_df
    fitted = family.dispersion(*(own.at(x) for own in problem.predictors[family.own]))[..., 0]
    return np.asarray(chisq / np.where(df > 0, df, np.nan) / fitted)


def _at_likeliest_sigma(reml: RestrictedLikelihood, x: Array, bare: SecondOrder) -> Array:
    """The log-likelihood. A normal model's is at a variance of RSS / n, which is also written into `x`."""
    problem = reml.objective.problem
    family = problem.likelihood.family
    if family.least_squares_target(problem.y) is None:
        return bare.value
    # By log sigma, the second derivative is -2 RSS / sigma^2, and the first RSS / sigma^2 - n.
    squares = bare.negative_hessian[:, -1, -1] / 2
    count = squares - bare.gradient[:, -1]
    shift = np.where(reml.masks[:, -1], np.log(squares / count) / 2, 0)
    x[:, -1] += shift
    return np.asarray(bare.value - count * shift - squares * np.expm1(-2 * shift) / 2)
