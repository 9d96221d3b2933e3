"""From maximum-likelihood fits to the estimates, errors and degrees of freedom that are reported.

Maximum likelihood understates a variance, and z takes it as known. REML on the working linear model mends
the first, and Satterthwaite's df the second. A normal linear model is its own working model. With
independent rows and a constant dispersion, the two come to sqrt(n / (n - p)) and t(n - p), with no refit.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fit import fit
from glmflow.engine.fits import Ending, Fits, Satterthwaite
from glmflow.engine.objective import member_problem
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.small_sample.design_df import design_df, mean_to_coefficients, row_df

NO_VARIANCE = 1e-9  # of the largest singular value of a root whose rows have unit length


class Conventions(NamedTuple):
    """A model's keys `reml` and `inference`."""

    reml: bool
    small_sample: bool


def estimates_variance(problem: Problem) -> bool:
    """Whether the likelihood holds a variance or a dispersion that Pearson's does not replace."""
    own = problem.predictors[problem.likelihood.family.own]
    has_one = not problem.rows_are_independent or any(len(predictor.columns) for predictor in own)
    return has_one and not problem.estimates_dispersion


def has_working_model(problem: Problem) -> bool:
    """Whether rows differ in variance, or covary, by amounts that are estimated."""
    own = problem.predictors[problem.likelihood.family.own]
    return not (problem.rows_are_independent and all(predictor.constant for predictor in own))


def corrected(problem: Problem, batch: Batch, fits: Fits, asked: Conventions, *, refit: bool = True) -> Fits:
    """`fits` of `batch`, as they are reported. The log-likelihood stays that of maximum likelihood.

    Without `refit`, those that need one are marked `provisional`, and can be passed in again.
    """
    if not estimates_variance(problem):
        return fits
    is_normal = problem.is_normal_linear
    has_lmer_df = is_normal and problem.predictors[1].constant and not problem.correlation
    if not (asked.small_sample or (is_normal and asked.reml)):
        return fits if has_lmer_df else replace(fits, satterthwaite=None)
    with np.errstate(all="ignore"):
        if not has_working_model(problem):
            return _on_residual_df(problem, batch, fits)
        fits = _prepared(problem, batch, fits, is_normal and not problem.rows_are_independent, asked)
        assert fits.provisional is not None
        members = np.flatnonzero(fits.provisional)
        if refit and len(members):
            correct = _put_reml if is_normal and asked.reml else _put_working_reml
            correct(problem, batch.take(members), fits, members)
            fits.provisional[:] = False
        if not (asked.small_sample or has_lmer_df):
            return replace(fits, satterthwaite=None)
        _bound_df(problem, batch, fits)
    return fits


def _is_parametric(problem: Problem, fits: Fits) -> Mask:
    """The others have smooths, and so come from the restricted likelihood already."""
    penalised = np.concatenate([np.zeros(0, np.intp), *problem.penalised])
    return np.asarray(~fits.masks[:, penalised].any(axis=1))


def _on_residual_df(problem: Problem, batch: Batch, fits: Fits) -> Fits:
    rows, df = row_df(problem, batch, fits)
    factor = np.where(_is_parametric(problem, fits)[:, None], rows / df, 1)
    for own in problem.predictors[problem.likelihood.family.own]:
        factor[:, own.slots] = 1
    roots = None if fits.roots is None else fits.roots * np.sqrt(factor)[..., None]
    return replace(fits, variances=fits.variances * factor, roots=roots, satterthwaite=Satterthwaite(df))


def _prepared(problem: Problem, batch: Batch, fits: Fits, has_own_df: bool, asked: Conventions) -> Fits:
    """A copy with room for Satterthwaite's df, in which those that need a refit are provisional."""
    fits = fits.take(np.arange(len(fits)))
    is_parametric = _is_parametric(problem, fits)
    needs_refit = fits.usable & fits.masks[:, : problem.thresholds.stop].any(axis=1)
    if has_own_df:
        return replace(fits, provisional=needs_refit & is_parametric & asked.reml)
    if not problem.integrates_effects:
        needs_refit &= is_parametric
    slopes = roots = None
    if fits.roots is not None:
        count = problem.size - len(problem.mean.columns) + len(problem.penalised) + 1
        slopes = np.zeros((len(fits), count, problem.size, problem.size))
        roots = np.zeros(fits.roots.shape)
    unknown = Satterthwaite(np.full(fits.masks.shape, np.nan), slopes, roots)
    return replace(fits, satterthwaite=unknown, provisional=needs_refit)


def _bound_df(problem: Problem, batch: Batch, fits: Fits) -> None:
    """In place: no df passes the rows, and the design's stand in for any that are unknown."""
    assert fits.satterthwaite is not None
    df = fits.satterthwaite.df
    rows, residual = row_df(problem, batch, fits)
    if np.isnan(df).any():
        df[:] = np.where(np.isnan(df), design_df(problem, batch, fits).df, df)
    # A normal model's own df, under `reml: false`, can lie between the two.
    is_own = np.isfinite(df) & problem.likelihood.is_normal(problem.y)
    df[:] = np.minimum(df, np.where(is_own, rows, residual))


def _put_reml(problem: Problem, batch: Batch, fits: Fits, members: Index) -> None:
    from glmflow.engine.small_sample.reml import fit_reml

    again = replace(batch, masks=fits.masks[members], start=fits.coefficients[members])
    found = fit_reml(problem, again, closely=True)
    found = replace(found, loglik=fits.loglik[members], satterthwaite=_df_from(problem, fits, found))
    fits.put(members[found.usable], found.take(found.usable))


def _put_working_reml(problem: Problem, batch: Batch, fits: Fits, members: Index) -> None:
    """Add what REML adds to the working model's covariance, and take its df. The estimates stay.

    So the errors tend to those of maximum likelihood as the groups grow many, however it was integrated.
    """
    from glmflow.engine.small_sample.linearised import linearised
    from glmflow.engine.small_sample.reml import fit_reml

    if not problem.mean.is_linear:  # each member has a model matrix of its own
        for place, member in enumerate(members):
            own = batch.take(np.r_[place])
            tangent = member_problem(problem, own).tangent(fits.coefficients[member])
            tangent = replace(tangent, y=problem.y, weights=problem.weights)
            _put_working_reml(tangent, own, fits, np.r_[member])
        return
    working, own = linearised(problem, batch, fits.take(members))
    if own.weights is not None:  # where no row has any weight, there is no working model
        has_rows = np.flatnonzero(own.weights.any(axis=1))
        own, members = own.take(has_rows), members[has_rows]
    is_parametric = _is_parametric(problem, fits)[members]
    if not is_parametric.all():
        _put_df(problem, fits, members[~is_parametric], fit(working, own.take(~is_parametric), roots=True))
    own, members = own.take(is_parametric), members[is_parametric]
    if not len(members):
        return
    by_ml = fit(replace(working, penalties=()), own, roots=True)
    start = np.where(by_ml.usable[:, None], by_ml.coefficients, own.start)  # type: ignore[arg-type]
    by_reml = fit_reml(working, replace(own, masks=by_ml.masks, start=start))
    by_reml.endings[~by_ml.usable] = Ending.NOT_CONVERGED
    _put_df(problem, fits, members, by_reml)
    mean, found = problem.mean.slots, by_reml.usable
    assert by_ml.roots is not None and by_reml.roots is not None
    added = mean_to_coefficients(problem) @ _excess(by_reml.roots[found, mean], by_ml.roots[found, mean])
    members = members[found]
    fits.variances[members] += np.vecdot(added, added)
    if fits.roots is not None:
        both = np.concatenate([np.nan_to_num(fits.roots[members]), added], axis=2)
        fits.roots[members] = np.asarray(np.linalg.qr(both.mT, mode="r")).mT


def _excess(larger: Array, smaller: Array) -> Array:
    """A root of what one covariance has over another, from their roots, where it has more."""
    sizes = np.linalg.norm(larger, axis=2, keepdims=True)
    sizes[sizes == 0] = 1
    whitened = np.linalg.pinv(np.nan_to_num(larger / sizes), rtol=NO_VARIANCE) @ np.nan_to_num(
        smaller / sizes
    )
    shares, axes = np.linalg.eigh(whitened @ whitened.mT)
    return np.asarray(larger @ axes * np.sqrt(np.maximum(1 - shares, 0))[:, None])


def _put_df(problem: Problem, fits: Fits, members: Index, working: Fits) -> None:
    assert fits.satterthwaite is not None
    fits.satterthwaite.put(members[working.usable], _df_from(problem, fits, working).take(working.usable))


def _df_from(problem: Problem, fits: Fits, working: Fits) -> Satterthwaite:
    """The df of `working` fits, for the coefficients of `problem`, in the shapes that `fits` holds."""
    ours, theirs = fits.satterthwaite, working.satterthwaite
    assert ours is not None and theirs is not None
    assert theirs.covariance_slopes is not None and working.roots is not None
    mean, back = problem.mean.slots, mean_to_coefficients(problem)
    df = np.where(back.any(axis=1), theirs.df[:, np.abs(back).argmax(axis=1)], np.inf)
    if ours.covariance_slopes is None:
        return Satterthwaite(df)
    slopes = np.zeros((len(working), *ours.covariance_slopes.shape[1:]))
    slopes[:, : theirs.covariance_slopes.shape[1]] = back @ theirs.covariance_slopes[..., mean, mean] @ back.T
    roots = np.zeros((len(working), problem.size, problem.size))
    triangle = np.asarray(np.linalg.qr(np.nan_to_num(working.roots[:, mean]).mT, mode="r")).mT
    roots[..., mean] = back @ triangle
    return Satterthwaite(df, slopes, roots)
