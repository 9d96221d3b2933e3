"""The `terms` table: what a model loses when each term is dropped in turn, as in R's `drop1`."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from glmflow.arrays import Array, Index, Mask
from glmflow.candidates.costs import refit_seconds
from glmflow.candidates.goodness import deviance, pearson_dispersion, residual_df
from glmflow.candidates.lattice import margins_among
from glmflow.candidates.reported import allows_for_variances, conventions_of
from glmflow.engine.chord import fit_nearby
from glmflow.engine.fits import Ending, Fits, Integration
from glmflow.engine.least_squares import is_linear
from glmflow.engine.problem import Batch
from glmflow.inference.frames import stacked
from glmflow.inference.hypotheses import FTest, Hypothesis, f_test, selecting
from glmflow.inference.refitting import has_likelihood_ratios, refit
from glmflow.model.fitted import FittedModel
from glmflow.model.study import Study, Tables
from glmflow.terms.design import CodedTerm

Columns = dict[str, Any]
COLUMNS = ("chisq", "f", "p_value", "test", "df_denominator")
MANY_ROWS = 10_000  # from here a pass over the rows costs more than the calls around it


class DroppedTerm(NamedTuple):
    """A term of the formula `part`, and the coefficients of the model without it."""

    part: str
    coded: CodedTerm
    mask: Mask


def droppable(model: FittedModel) -> list[DroppedTerm]:
    """The terms of each formula that lie in no interaction or higher power. Smooths have their own tests."""
    block = model.block
    dropped = []
    for part, named in block.predictors.items():
        if named.design is None:
            continue
        layout = block.members.layout(model.member) if part == "mean" else named.layout
        terms = {coded.term: coded for coded in layout if coded.term and coded.is_parametric}
        is_margin = np.asarray(margins_among(list(terms)).any(axis=0))
        for coded in (coded for coded, kept in zip(terms.values(), is_margin, strict=True) if not kept):
            mask = model.mask.copy()
            mask[named.slots] = named.design.mask_of(tuple(other for other in layout if other is not coded))
            mask[block.absorbed] = False
            dropped.append(DroppedTerm(part, coded, mask))
    return dropped


def term_seconds(study: Study, model: FittedModel) -> float:
    if not has_likelihood_ratios(model) or is_linear(model.problem):
        return refit_seconds(model.block, 0)
    masks = np.array([one.mask for one in droppable(model)])
    return refit_seconds(model.block, int(np.sum(_already_fitted(study, model, masks)[1] < 0)))


def term_tables(study: Study, model: FittedModel) -> Tables:
    terms = droppable(model)
    if not terms or not model.uncertainty.has_p_values:
        return Tables()
    masks = np.array([one.mask for one in terms])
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
            tests = _refitted_tests(study, model, masks, df)
    rows = {
        "model": model.name,
        "part": [one.part for one in terms],
        "term": [one.coded.label for one in terms],
        "df": df,
        **{name: tests.get(name, np.nan) for name in COLUMNS},
    }
    return Tables({"terms": stacked([rows])})


def _already_fitted(study: Study, model: FittedModel, masks: Mask) -> tuple[Fits, Index]:
    """The ranked fits of the model's block, and the one that has each of `masks`, or -1."""
    fits = study.ranking.fits[study.comparison.locate(model.number)[0]]
    near = np.flatnonzero(fits.usable & ~fits.masks[:, ~model.mask].any(axis=1))
    matches = (near[(fits.masks[near] == mask).all(axis=1)] for mask in masks)
    return fits, np.array([same[0] if len(same) else -1 for same in matches], np.intp)


def _reduced_fits(study: Study, model: FittedModel, masks: Mask) -> Fits:
    fitted, members = _already_fitted(study, model, masks)
    fits = Fits.blank(len(masks), model.problem.size, roots=False)
    fits = replace(fits, integration=Integration.exact(len(masks)))
    fits.put(members >= 0, fitted.take(members[members >= 0]))
    new = np.flatnonzero(members < 0)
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
    is_simple = problem.plain and problem.likelihood.unimodal and not problem.estimates_dispersion
    is_regular = model.fit.endings[0] == Ending.CONVERGED and not (masks & ~model.mask).any()
    return bool(len(problem.y) >= MANY_ROWS and is_simple and is_regular)


def _refitted_tests(study: Study, model: FittedModel, masks: Mask, df: Array) -> Columns:
    fits = _reduced_fits(study, model, masks)
    tested = fits.usable & (df > 0)
    unshared = (model.fit.laplace_correction - fits.laplace_correction) * (
        model.fit.is_laplace | fits.is_laplace
    )
    gain = np.maximum(2 * (model.fit.loglik - fits.loglik - unshared), 0)
    chisq = np.where(tested, gain / study.ranking.variance_factor, np.nan)
    if model.problem.estimates_dispersion:
        return _deviance_tests(model, fits, np.where(tested, df, np.nan), chisq)
    if not allows_for_variances(model.block):
        return {"chisq": chisq, "p_value": chdtrc(df, chisq), "test": "chi-square"}
    tests = [_f_test(model, *row) for row in zip(masks, df, chisq, strict=True)]
    f, df_denominator, p_value = np.transpose([test[:3] for test in tests])
    names = [test.test for test in tests]
    return {"chisq": chisq, "f": f, "p_value": p_value, "test": names, "df_denominator": df_denominator}


def _f_test(model: FittedModel, mask: Mask, df: float, chisq: float) -> FTest:
    lacks = model.mask & ~mask
    is_of_mean = lacks[model.block.mean].sum() == lacks.sum() == df > 0
    hypothesis = Hypothesis(lacks, df, chisq, selecting(lacks) if is_of_mean else None)
    return f_test(model.problem, Batch(model.fit.masks), model.uncertainty, hypothesis)


def _deviance_tests(model: FittedModel, fits: Fits, df: Array, chisq: Array) -> Columns:
    """Over Pearson's dispersion. `drop1` takes the deviance's, which sparse counts make far too small."""
    block = model.block
    whole = deviance(block, model.fit)
    df_residual = float(residual_df(block, model.fit)[0])
    is_pearsons = conventions_of(block).small_sample
    dispersion = pearson_dispersion(block, model.fit) if is_pearsons else whole / df_residual
    f = np.maximum(deviance(block, fits) - whole, 0) / df / dispersion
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


def _joint_tests(model: FittedModel, masks: Mask, df: Array) -> tuple[Array, Array, Array]:
    """Wald's chi-square, the denominator's df and the p-value of each term that has `df`."""
    tests = [model.uncertainty.joint_test(selecting(model.mask & ~mask)) for mask in masks]
    chisq, _, df_denominator, p_value = np.where(df > 0, np.transpose(tests), np.nan)
    return chisq, df_denominator, p_value


def _linear_tests(model: FittedModel, masks: Mask, df: Array) -> Columns:
    """In a linear model the Wald statistic gives the rise in the residual sum of squares exactly."""
    wald, df_denominator, p_value = _joint_tests(model, masks, df)
    chisq = model.block.design.rows * np.log1p(wald / df_denominator)
    return {"chisq": chisq, "f": wald / df, "p_value": p_value, "test": "F", "df_denominator": df_denominator}


def _wald_tests(model: FittedModel, masks: Mask, df: Array) -> Columns:
    wald, df_denominator, p_value = _joint_tests(model, masks, df)
    by_f = np.isfinite(df_denominator)
    return {
        "chisq": np.where(by_f, np.nan, wald),
        "f": np.where(by_f, wald / df, np.nan),
        "p_value": p_value,
        "test": "Wald",
        "df_denominator": np.where(by_f, df_denominator, np.nan),
    }
