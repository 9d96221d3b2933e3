"""A GLM's deviance and Pearson dispersion, for many fits of one block."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmflow.arrays import Array
from glmflow.candidates.block import Block
from glmflow.engine.conclude import least_dispersion
from glmflow.engine.fits import Fits
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem
from glmflow.estimators.ml import maximum_likelihood


def residual_df(block: Block, fits: Fits) -> Array:
    """As in R, the family's own parameters are not taken off."""
    return block.design.rows - fits.mean_df(block.mean)


def pearson_dispersion(block: Block, fits: Fits) -> Array:
    df = residual_df(block, fits)
    chisq = _total(block.problem, fits, lambda y, *eta: block.problem.likelihood.pearson(y, *eta) ** 2)
    return np.maximum(chisq / np.where(df > 0, df, np.nan), least_dispersion(block.problem))


def deviance(block: Block, fits: Fits) -> Array:
    return np.maximum(_total(block.problem, fits, block.likelihood.unit_deviance), 0)


def null_deviance(block: Block, fits: Fits) -> Array:
    """Of the intercept, where the model has one, and the offset. As in `glm.nb`, theta keeps its value."""
    held = np.zeros(fits.masks.shape)
    if not block.problem.estimates_dispersion:
        held[:, block.mean.stop :] = np.nan_to_num(fits.coefficients[:, block.mean.stop :])
    responses = fits.responses
    problem, batch = block.with_null_mean(Batch(fits.masks, held=held, responses=responses))
    fingerprints = [] if responses is None else [responses @ np.sqrt(np.arange(2, responses.shape[1] + 2))]
    distinctions = np.column_stack([batch.masks, held, *fingerprints])
    _, first, position = np.unique(distinctions, return_index=True, return_inverse=True, axis=0)
    batch = batch.take(first)
    nulls = maximum_likelihood(problem, batch, errors=False)
    nulls = replace(nulls, responses=batch.responses)
    deviances = np.maximum(_total(problem, nulls, problem.likelihood.unit_deviance), 0)
    return np.where(fits.usable, deviances[position.ravel()], np.nan)


def _total(problem: Problem, fits: Fits, of_rows: Callable[..., Array]) -> Array:
    with np.errstate(all="ignore"):
        objective = Objective(problem, Batch(fits.masks, responses=fits.responses))
        total = objective.total(of_rows, fits.coefficients, np.arange(len(fits)))
    return np.where(fits.usable, total, np.nan)
