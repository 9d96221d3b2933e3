"""Test each term of a model on simulated data, as the tables of a real analysis would."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, fdtrc

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fits import Fits
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.ml import maximum_likelihood
from glmflow.model.fitted import FittedModel
from glmflow.terms.design import CodedTerm, columns_of
from glmflow.validation.ledger import Ledger
from glmflow.validation.smooths import smooth_p_values


def _parametric(model: FittedModel) -> list[CodedTerm]:
    return [one for one in model.block.parametric_terms(model.member) if model.mask[one.columns].any()]


def tested_labels(model: FittedModel) -> list[str]:
    smooths = [smooth.label for coded in model.layout for smooth, _ in coded.smooths]
    return [coded.label for coded in _parametric(model)] + smooths


def p_values(
    model: FittedModel, pool: Problem, taken: Mask, responses: Array, start: Array, ledger: Ledger
) -> Array:
    """(data sets, terms), NaN where there is no test. Each data set takes some rows of `pool`."""
    found = []
    count = len(taken)
    if _parametric(model):
        masks, (larger, smaller) = _comparisons(model)
        draws, which = np.divmod(np.arange(count * len(masks)), len(masks))
        batch = Batch(masks[which], start=np.repeat(start, len(draws), axis=0))
        if count == 1:
            pool = replace(pool, y=pool.y.with_values(responses[0]))
        else:
            batch = replace(batch, weights=taken[draws].astype(float), responses=responses[draws])
        fits = maximum_likelihood(pool, batch, errors=False)
        ledger.note_fits(np.full(len(fits), model.number), fits)
        firsts = np.arange(count)[:, None] * len(masks)
        found.append(_ratio_tests(pool, batch, fits, firsts + larger, firsts + smaller))
    if not model.block.is_parametric(model.member):
        own = (
            replace(pool, y=pool.y.with_values(values)).take(np.flatnonzero(rows))
            for rows, values in zip(taken, responses, strict=True)
        )
        found.append(np.array([smooth_p_values(model, problem, ledger) for problem in own]))
    return np.hstack(found)


def _comparisons(model: FittedModel) -> tuple[Mask, Index]:
    """Distinct models, and the two that test each term: with and without it, less the terms above it."""
    masks = []
    terms = _parametric(model)
    for coded in terms:
        assert coded.term is not None
        above = tuple(other for other in terms if other.term and other.term.key > coded.term.key)
        larger = model.mask.copy()
        smaller = model.mask.copy()
        larger[columns_of(above)] = smaller[columns_of((*above, coded))] = False
        masks += [larger, smaller]
    distinct, position = np.unique(masks, axis=0, return_inverse=True)
    return distinct, position.reshape(-1, 2).T


def _ratio_tests(problem: Problem, batch: Batch, fits: Fits, larger: Index, smaller: Index) -> Array:
    """As `drop1`: F where a GLM estimates its dispersion, else the likelihood ratio. NaN with no test."""
    df = fits.masks[larger].sum(axis=-1) - fits.masks[smaller].sum(axis=-1)
    df = np.where(fits.usable[larger] & fits.usable[smaller], df, np.nan)
    df = np.where(df > 0, df, np.nan)
    if not problem.estimates_dispersion:
        return np.asarray(chdtrc(df, np.maximum(2 * (fits.loglik[larger] - fits.loglik[smaller]), 0)))
    objective = Objective(problem, batch)
    spare = objective.rows_used - fits.mean_df(problem.mean.slots)
    with np.errstate(all="ignore"):
        deviance = objective.total(problem.likelihood.unit_deviance, fits.coefficients, np.arange(len(fits)))
        f = np.maximum(deviance[smaller] - deviance[larger], 0) / df / (deviance / spare)[larger]
        return np.asarray(fdtrc(df, spare[larger], f))
