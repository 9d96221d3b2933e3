"""How much of the response a model accounts for: the R² measures, and the ROC curve with its area."""

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.goodness import deviance, null_deviance, residual_df
from glmflow.engine.fits import Fits
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Batch, Predictor
from glmflow.estimators.ml import maximum_likelihood
from glmflow.model.fitted import FittedModel

ROC_POINTS = 200
TIE_DECIMALS = 10  # fitted probabilities that agree this far differ by rounding alone


class Discrimination(NamedTuple):
    r2_tjur: float
    auc: float
    false_positive: Array
    true_positive: Array


def null_loglik(block: Block) -> float:
    null = null_fit(block)
    return float(null.loglik[0]) if null.usable[0] else np.nan


def null_fit(block: Block) -> Fits:
    """With only a constant in each part, the offsets and the random effects."""
    if block not in _NULL_FITS:
        _NULL_FITS[block] = _fitted_null(block)
    return _NULL_FITS[block]


_NULL_FITS: WeakKeyDictionary[Block, Fits] = WeakKeyDictionary()  # several tables ask for each


def is_null_in_pool(block: Block) -> bool:
    """Whether it is fitted as one of the block's own models, and so shares their factorisations."""
    whole = block.problem
    shares = whole.correlation or (whole.random and whole.is_normal_linear and not whole.penalties)
    is_plain = all(own.constant for own in whole.predictors[1:])
    return bool(shares and is_plain and block.design.intercept.names)


def null_mask(block: Block) -> Mask:
    """(1, coefficients), where the null model is in the pool."""
    mask = block.masks(np.zeros(1, np.intp))
    mask[0, block.mean] = np.isin(np.arange(block.mean.stop), block.design.intercept.columns)
    return mask


def _fitted_null(block: Block) -> Fits:
    whole = block.problem
    if is_null_in_pool(block):
        return maximum_likelihood(whole, Batch(null_mask(block)), errors=False)
    y = whole.y
    weights = whole.weights
    alike = y.trials is None and y.precision is None and all(one.offset is None for one in whole.predictors)
    if (
        alike
        and weights is None
        and block.rows_are_independent
        and block.family.support.measure == "probability"
    ):
        distinct, counts = np.unique(y.values, return_counts=True)
        y = y.with_values(distinct)
        weights = counts.astype(float)
    ones = ModelMatrix(np.ones((1, len(y))))
    predictors = tuple(
        replace(Predictor(ones, k, one.offset), constant=k > 0 and one.offset is None)
        for k, one in enumerate(whole.predictors)
    )
    problem = replace(
        whole, y=y, predictors=predictors, weights=weights, penalties=(), random=block.null_effects
    )
    mask = np.ones((1, problem.size), bool)
    mask[0, : len(predictors)] = np.isin([one.first for one in whole.predictors], block.absorbed, invert=True)
    mask[0, 1:2] &= not block.candidate.has_known_variances
    return maximum_likelihood(problem, Batch(mask), errors=False)


def listed_null_loglik(block: Block, fits: Fits) -> float | None:
    """The same, if a member is that very model: a mixed one would be slow to fit again."""
    if any(part.design and not part.design.intercept.names for part in block.parts):
        return None
    has_intercept = fits.masks[:, block.design.intercept.columns].any(axis=1)
    nulls = np.flatnonzero(block.without_terms & has_intercept & fits.usable)
    return float(fits.loglik[nulls[0]]) if len(nulls) else None


def is_only_an_offset(model: FittedModel) -> bool:
    """Each R² leaves the offset in its null model, and so would say 0 of one that may predict well."""
    return bool(model.block.without_terms[model.member] and model.block.design.offsets)


def explained(model: FittedModel, null: float) -> dict[str, float]:
    """The measures that compare the model with a null one, whose log-likelihood is `null`."""
    block = model.block
    rows = block.design.rows
    measures = {}
    with np.errstate(all="ignore"):
        if model.problem.plain:
            own = deviance(block, model.fit)
            # With no parameter of its own, a family's deviance follows its likelihood, which saves a refit.
            follows = model.candidate.terms.intercept and not model.family.parameters
            whole = own + 2 * (model.fit.loglik - null) if follows else null_deviance(block, model.fit)
            unexplained = (own / whole)[0]
            measures["r2_deviance"] = 1 - unexplained
            if model.problem.is_least_squares:
                df_residual = residual_df(block, model.fit)[0]
                measures["r2"] = 1 - unexplained
                measures["r2_adjusted"] = (
                    1 - unexplained * (rows - model.candidate.terms.intercept) / df_residual
                )
        if model.family.has_likelihood:
            measures["r2_lr"] = -np.expm1(2 * (null - model.fit.loglik[0]) / rows)
    return {
        name: round(float(value), 14) + 0.0 if np.isfinite(value) else np.nan
        for name, value in measures.items()
    }


def discrimination(model: FittedModel) -> Discrimination | None:
    """Tjur's (2009) R² and the ROC curve, where each trial is a success or a failure.

    Random effects are left out: fitted to the very outcomes, they would lend any predictor their credit.
    """
    y = model.problem.y
    weights = model.problem.weights
    if model.family.weights_are != "trials" or (y.values != np.round(y.values)).any():
        return None
    with np.errstate(all="ignore"):
        scales = model.problem.likelihood.scales(*model.problem.etas(model.x))
    fitted = np.broadcast_to(model.family.row_mean(y, *scales), len(y)).round(TIE_DECIMALS)
    counts = np.array([y.size - y.values, y.values]) * (1 if weights is None else weights)
    totals = counts.sum(axis=1)
    if not totals.all():
        return None
    order = np.argsort(fitted)[::-1]
    ends = np.flatnonzero(np.diff(fitted[order], append=-1))
    false, true = (
        np.r_[0, own[order].cumsum()[ends] / total] for own, total in zip(counts, totals, strict=True)
    )
    shown = np.unique(np.searchsorted(false + true, np.linspace(0, 2, ROC_POINTS)).clip(max=len(ends)))
    among_failures, among_successes = counts @ fitted / totals
    area = np.diff(false) @ (true[1:] + true[:-1]) / 2
    return Discrimination(float(among_successes - among_failures), float(area), false[shown], true[shown])
