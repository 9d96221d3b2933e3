"""The `terms` table: what a model loses when each term is dropped in turn, as in R's `drop1`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.costs import refit_seconds
from glmflow.candidates.goodness import deviance, pearson_dispersion, residual_df
from glmflow.candidates.reported import allows_for_variances, conventions_of
from glmflow.engine.chord import fit_nearby
from glmflow.engine.conclude import least_dispersion
from glmflow.engine.fits import Ending, Fits, Integration
from glmflow.engine.model_matrix import distinct_rows
from glmflow.engine.problem import Batch
from glmflow.inference.dropped_terms import DroppedTerm, droppable, formulas_of
from glmflow.inference.frames import stacked
from glmflow.inference.hypotheses import FTest, Hypothesis, f_test, selecting, undefined_statistic
from glmflow.inference.r_squared import is_null_in_pool, null_fit, null_mask
from glmflow.inference.refitting import has_likelihood_ratios, refit
from glmflow.model.fitted import FittedModel
from glmflow.model.gaps import NO_GAPS, Gap, deepest, gap_where, notes_of
from glmflow.model.study import Study, Tables
from glmflow.model.uncertainty import JointTest

Columns = dict[str, Any]
COLUMNS = ("chisq", "f", "p_value", "test", "df_denominator", "note")
MANY_ROWS = 10_000  # from here a pass over the rows costs more than the calls around it


def anova_seconds(study: Study, model: FittedModel) -> float:
    is_refitted = has_likelihood_ratios(model) and not model.problem.is_least_squares
    return refit_seconds(model.block, 2 * sum(len(layout) for _, layout in formulas_of(model)) * is_refitted)


def term_seconds(study: Study, model: FittedModel) -> float:
    if not has_likelihood_ratios(model) or model.problem.is_least_squares:
        return refit_seconds(model.block, 0)
    masks = np.array([one.mask for one in droppable(model)])
    return refit_seconds(model.block, int(np.sum(_already_fitted(study, model, masks)[1] < 0)))


def term_tables(study: Study, model: FittedModel) -> Tables:
    terms = droppable(model)
    if not terms or not model.uncertainty.has_p_values:
        return Tables()
    tests = tests_of(study, model, terms, model.block)
    rows = {
        "model": model.name,
        "part": [one.part for one in terms],
        "term": [one.coded.label for one in terms],
        "df": np.array([one.df for one in terms], float),
        **{name: tests.get(name, np.nan) for name in COLUMNS},
    }
    return Tables({"terms": stacked([rows])})


@np.errstate(all="ignore")
def tests_of(study: Study, model: FittedModel, terms: Sequence[DroppedTerm], coding: Block) -> Columns:
    """Some of `COLUMNS`. The masks are over `coding`: the model's block, or one with its factors recoded."""
    df = np.array([one.df or np.nan for one in terms], float)
    wald_fails = model.fit.endings[0] in (Ending.SEPARATED, Ending.EDGE)
    unfitted = NO_GAPS
    if not has_likelihood_ratios(model):
        tests = _wald_tests(model, terms, df)
    elif model.problem.is_least_squares and not wald_fails and all(one.weights is not None for one in terms):
        tests = _linear_tests(model, terms, df)
    else:
        larger, smaller = _fits_compared(study, model, terms, coding)
        unfitted = np.select([~smaller.usable, ~larger.usable], [Gap.SMALLER_UNFITTED, Gap.LARGER_UNFITTED])
        tests = _ratio_tests(study, model, terms, np.where(unfitted, np.nan, df), coding, larger, smaller)
    lacks_p = np.isnan(tests["p_value"])
    gaps = gap_where(lacks_p, deepest(np.array([one.untestable for one in terms]), unfitted))
    if (is_undefined := lacks_p & (gaps == Gap.NONE)).any():
        gaps[is_undefined] = undefined_statistic(model.block, model.fit)
    return tests | {"note": notes_of(gaps)}


def _already_fitted(study: Study, model: FittedModel, masks: Mask) -> tuple[Fits, Index]:
    """The ranked fits of the model's block, and the one that has each of `masks`, or -1."""
    fits = study.ranking.fits[study.comparison.locate(model.number)[0]]
    sizes = np.einsum("mi->m", fits.masks, dtype=np.intp)
    near = np.flatnonzero(fits.usable & np.isin(sizes, [mask.sum() for mask in masks]))
    near = near[~fits.masks[near][:, ~model.mask].any(axis=1)]
    matches = (near[(fits.masks[near] == mask).all(axis=1)] for mask in masks)
    return fits, np.array([same[0] if len(same) else -1 for same in matches], np.intp)


def _reduced_fits(study: Study, model: FittedModel, masks: Mask) -> Fits:
    fitted, members = _already_fitted(study, model, masks)
    fits = Fits.blank(len(masks), model.problem.size, roots=False)
    fits = replace(fits, integration=Integration.exact(len(masks)))
    fits.put(members >= 0, fitted.take(members[members >= 0]))
    new = np.flatnonzero(members < 0)
    if is_null_in_pool(model.block):  # which R² needs in any case
        is_null = (masks[new] == null_mask(model.block)).all(axis=1)
        if is_null.any():
            fits.put(new[is_null], null_fit(model.block))
            new = new[~is_null]
    start = None
    if len(new) and model.fit.endings[0] <= Ending.BOUNDARY:
        start = np.array([_nearest_without(model, mask) for mask in masks[new]])
    if start is not None and _keeps_its_hessian(model, masks[new]):
        root = model.root[model.mask] / np.sqrt(study.ranking.variance_factor)
        hessian = np.eye(len(model.mask))
        hessian[np.ix_(model.mask, model.mask)] = np.linalg.inv(root @ root.T)
        near = fit_nearby(model.problem, Batch(masks[new], start=start), hessian, model.fit.loglik[0])
        fits.put(new, near)
        new, start = new[~near.usable], near.coefficients[~near.usable]
    if len(new):
        fits.put(new, refit(model, Batch(masks[new], start=start)))
    return fits


def _keeps_its_hessian(model: FittedModel, masks: Mask) -> bool:
    """Whether the chord method will pay, and find the one maximum of each reduced model."""
    problem = model.problem
    is_simple = problem.plain and problem.unimodal and not problem.estimates_dispersion
    is_regular = model.fit.endings[0] == Ending.CONVERGED and not (masks & ~model.mask).any()
    return bool(len(problem.y) >= MANY_ROWS and is_simple and is_regular)


def _fits_compared(
    study: Study, model: FittedModel, terms: Sequence[DroppedTerm], coding: Block
) -> tuple[Fits, Fits]:
    """With each term, and without it."""
    masks, position = distinct_rows(
        np.array([(one.larger, one.mask) for one in terms]).reshape(2 * len(terms), -1)
    )
    if coding is model.block:
        fits = _reduced_fits(study, model, masks)
    else:
        fits = refit(replace(model, block=coding), Batch(masks))
    larger, smaller = (fits.take(own) for own in position.reshape(-1, 2).T)
    return larger, smaller


def _ratio_tests(
    study: Study,
    model: FittedModel,
    terms: Sequence[DroppedTerm],
    df: Array,
    coding: Block,
    larger: Fits,
    smaller: Fits,
) -> Columns:
    unshared = (larger.laplace_correction - smaller.laplace_correction) * (
        larger.is_laplace | smaller.is_laplace
    )
    gain = np.maximum(2 * (larger.loglik - smaller.loglik - unshared), 0)
    chisq = np.where(df > 0, gain / study.ranking.variance_factor, np.nan)
    if model.problem.estimates_dispersion:
        with_term = deviance(model.block, model.fit) if _is_whole(model, terms) else deviance(coding, larger)
        return _deviance_tests(model, deviance(coding, smaller) - with_term, df, chisq)
    if not allows_for_variances(model.block):
        return {"chisq": chisq, "p_value": chdtrc(df, chisq), "test": "chi-square"}
    tests = [_f_test(model, *row) for row in zip(terms, chisq, strict=True)]
    f, df_denominator, p_value = np.transpose([test[:3] for test in tests])
    names = [test.test for test in tests]
    return {"chisq": chisq, "f": f, "p_value": p_value, "test": names, "df_denominator": df_denominator}


def _is_whole(model: FittedModel, terms: Sequence[DroppedTerm]) -> bool:
    """Whether each is dropped from the model itself, so that one pass over the rows serves them all."""
    return all((one.larger == model.mask).all() for one in terms)


def _f_test(model: FittedModel, term: DroppedTerm, chisq: float) -> FTest:
    lacks = term.larger & ~term.mask
    is_of_mean = term.df > 0 and lacks[model.block.mean].sum() == lacks.sum()
    hypothesis = Hypothesis(lacks, term.df, chisq, term.weights if is_of_mean else None)
    return f_test(model.problem, Batch(model.fit.masks), model.uncertainty, hypothesis)


def _deviance_tests(model: FittedModel, rise: Array, df: Array, chisq: Array) -> Columns:
    """Over Pearson's dispersion. `drop1` takes the deviance's, which sparse counts make far too small."""
    block = model.block
    df_residual = float(residual_df(block, model.fit)[0])
    is_pearsons = conventions_of(block).small_sample
    dispersion = (
        pearson_dispersion(block, model.fit) if is_pearsons else deviance(block, model.fit) / df_residual
    )
    f = np.maximum(rise, 0) / df / np.maximum(dispersion, least_dispersion(model.problem))
    return {
        "chisq": chisq if model.family.has_likelihood else np.nan,
        "f": f,
        "p_value": fdtrc(df, df_residual, f),
        "test": "F",
        "df_denominator": df_residual,
    }


def _nearest_without(model: FittedModel, mask: Mask) -> Array:
    """The maximum of the likelihood's quadratic approximation, with the dropped coefficients at zero."""
    return np.where(mask, model.uncertainty.nearest_null(selecting(model.mask & ~mask)), 0)


def _joint_tests(model: FittedModel, terms: Sequence[DroppedTerm], df: Array) -> tuple[Array, Array, Array]:
    """Wald's chi-square, the denominator's df and the p-value of each term that has `df` and weights."""
    unknown = JointTest(np.nan, 0, np.nan, np.nan)
    tests = [unknown if one.weights is None else model.uncertainty.joint_test(one.weights) for one in terms]
    chisq, _, df_denominator, p_value = np.where(df > 0, np.transpose(tests), np.nan)
    return chisq, df_denominator, p_value


def _linear_tests(model: FittedModel, terms: Sequence[DroppedTerm], df: Array) -> Columns:
    """In a linear model the Wald statistic gives the rise in the residual sum of squares exactly."""
    wald, df_denominator, p_value = _joint_tests(model, terms, df)
    chisq = model.block.design.rows * np.log1p(wald / df_denominator)
    return {"chisq": chisq, "f": wald / df, "p_value": p_value, "test": "F", "df_denominator": df_denominator}


def _wald_tests(model: FittedModel, terms: Sequence[DroppedTerm], df: Array) -> Columns:
    wald, df_denominator, p_value = _joint_tests(model, terms, df)
    by_f = np.isfinite(df_denominator)
    return {
        "chisq": np.where(by_f, np.nan, wald),
        "f": np.where(by_f, wald / df, np.nan),
        "p_value": p_value,
        "test": "Wald",
        "df_denominator": np.where(by_f, df_denominator, np.nan),
    }
