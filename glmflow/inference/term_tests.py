"""The `terms` table: what a model loses when each term is dropped in turn, as in R's `drop1`."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc

from glmflow.arrays import Array, Mask
from glmflow.candidates.costs import refit_seconds
from glmflow.candidates.goodness import deviance, residual_df
from glmflow.engine.fits import Ending
from glmflow.engine.least_squares import is_linear
from glmflow.engine.problem import Batch
from glmflow.inference.frames import stacked
from glmflow.inference.refitting import has_likelihood_ratios, refit
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.terms.design import CodedTerm

Columns = dict[str, Any]


def droppable(model: FittedModel) -> list[CodedTerm]:
    """The terms of the mean that lie in no interaction. Smooths have tests of their own."""
    terms = {coded.term.key: coded for coded in model.block.parametric_terms(model.member) if coded.term}
    return [coded for key, coded in terms.items() if not any(key < other for other in terms)]


def term_seconds(study: Study, model: FittedModel) -> float:
    is_refitted = has_likelihood_ratios(model) and not is_linear(model.problem)
    return refit_seconds(model.block, len(droppable(model)) if is_refitted else 0)


def term_tables(study: Study, model: FittedModel) -> Tables:
    terms = droppable(model)
    if not terms or not model.uncertainty.has_p_values:
        return Tables()
    masks = np.array([_without(model, coded) for coded in terms])
    df = (model.mask.sum() - masks.sum(axis=1)).astype(float)
    # A column that was aliased can stand in for the dropped term, which only a refit shows.
    stands_in = (masks & ~model.mask).any(axis=1)
    wald_fails = bool(stands_in.any()) or model.fit.endings[0] in (Ending.SEPARATED, Ending.EDGE)
    with np.errstate(all="ignore"):
        if not has_likelihood_ratios(model):
            tests = _wald_tests(model, masks, np.where(stands_in, np.nan, df))
        elif is_linear(model.problem) and not wald_fails:
            tests = _linear_tests(model, masks, df)
        else:
            tests = _refitted_tests(model, masks, df, study.ranking.variance_factor)
    rows = {"model": model.name, "term": [coded.label for coded in terms], "df": df, **tests}
    return Tables({"terms": stacked([rows])})


def _without(model: FittedModel, dropped: CodedTerm) -> Mask:
    design = model.block.design
    mask = model.mask.copy()
    whole = model.block.members.layout(model.member)
    mask[model.block.mean] = design.mask_of(tuple(coded for coded in whole if coded is not dropped))
    mask[model.block.absorbed] = False
    return mask


def _refitted_tests(model: FittedModel, masks: Mask, df: Array, variance_factor: float) -> Columns:
    is_regular = model.fit.endings[0] <= Ending.BOUNDARY
    start = np.array([_nearest_without(model, mask) for mask in masks]) if is_regular else None
    fits = refit(model, Batch(masks, start=start))
    tested = fits.usable & (df > 0)
    chisq = np.where(tested, np.maximum(2 * (model.fit.loglik - fits.loglik), 0) / variance_factor, np.nan)
    if not model.problem.estimates_dispersion:
        return {"chisq": chisq, "f": np.nan, "p_value": chdtrc(df, chisq), "test": "chi-square"}
    whole = deviance(model.block, model.fit)
    df_residual = residual_df(model.block, model.fit)
    rise = np.maximum(deviance(model.block, fits) - whole, 0)
    dispersion = whole / df_residual
    f = np.where(tested, rise / df / dispersion, np.nan)
    chisq = chisq if model.family.has_likelihood else np.full(len(df), np.nan)
    return {"chisq": chisq, "f": f, "p_value": fdtrc(df, df_residual, f), "test": "F"}


def _dropped(model: FittedModel, mask: Mask) -> Array:
    """(dropped, coefficients): the combinations that the smaller model `mask` sets to zero."""
    return np.asarray(np.arange(len(mask)) == np.flatnonzero(model.mask & ~mask)[:, None], dtype=float)


def _nearest_without(model: FittedModel, mask: Mask) -> Array:
    """The maximum of the likelihood's quadratic approximation, with the dropped coefficients at zero."""
    return np.where(mask, model.uncertainty.nearest_null(_dropped(model, mask)), 0)


def _joint_tests(model: FittedModel, masks: Mask, df: Array) -> tuple[Array, Array, Array]:
    """Wald's chi-square, the denominator's df and the p-value of each term that has `df`."""
    tests = [model.uncertainty.joint_test(_dropped(model, mask)) for mask in masks]
    chisq, _, df_denominator, p_value = np.where(df > 0, np.transpose(tests), np.nan)
    return chisq, df_denominator, p_value


def _linear_tests(model: FittedModel, masks: Mask, df: Array) -> Columns:
    """In a linear model the Wald statistic gives the rise in the residual sum of squares exactly."""
    wald, df_denominator, p_value = _joint_tests(model, masks, df)
    chisq = model.block.design.rows * np.log1p(wald / df_denominator)
    return {"chisq": chisq, "f": wald / df, "p_value": p_value, "test": "F"}


def _wald_tests(model: FittedModel, masks: Mask, df: Array) -> Columns:
    wald, df_denominator, p_value = _joint_tests(model, masks, df)
    by_f = np.isfinite(df_denominator)
    return {
        "chisq": np.where(by_f, np.nan, wald),
        "f": np.where(by_f, wald / df, np.nan),
        "p_value": p_value,
        "test": "Wald",
    }
