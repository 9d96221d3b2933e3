"""A GLM's deviance and Pearson dispersion, for many fits of one block."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from glmflow.arrays import Array
from glmflow.candidates.block import Block
from glmflow.engine.fits import Fits
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch
from glmflow.estimators.ml import maximum_likelihood
from glmflow.families.base import Glm
from glmflow.families.response import Response


def residual_df(block: Block, fits: Fits) -> Array:
    """As in R, the family's own parameters are not taken off."""
    return block.design.rows - fits.mean_df(block.mean)


def pearson_dispersion(block: Block, fits: Fits) -> Array:
    df = residual_df(block, fits)
    chisq = _total(block, fits, lambda y, *eta: block.problem.likelihood.pearson(y, *eta) ** 2)
    return chisq / np.where(df > 0, df, np.nan)


def deviance(block: Block, fits: Fits) -> Array:
    likelihood = block.problem.likelihood

    def unit_deviance(y: Response, *eta: Array) -> Array:
        assert isinstance(likelihood.family, Glm)
        return likelihood.family.unit_deviance(y, *likelihood.scales(*eta))

    return np.maximum(_total(block, fits, unit_deviance), 0)


def null_deviance(block: Block, fits: Fits) -> Array:
    """Of the intercept, where the model has one, and the offset. As in `glm.nb`, theta keeps its value."""
    intercept = np.zeros(block.problem.size, bool)
    intercept[block.design.intercept.columns] = True
    held = np.zeros(fits.masks.shape)
    if not block.problem.estimates_dispersion:
        held[:, block.mean.stop :] = np.nan_to_num(fits.coefficients[:, block.mean.stop :])
    masks, responses = fits.masks & intercept, fits.responses
    fingerprints = [] if responses is None else [responses @ np.sqrt(np.arange(2, responses.shape[1] + 2))]
    _, first, position = np.unique(np.column_stack([masks, held, *fingerprints]), True, True, axis=0)
    batch = Batch(masks, held=held, responses=responses).take(first)
    nulls = maximum_likelihood(block.problem, batch, errors=False)
    nulls = replace(nulls, responses=batch.responses)
    return np.where(fits.usable, deviance(block, nulls)[position.ravel()], np.nan)


def _total(block: Block, fits: Fits, of_rows: Callable[..., Array]) -> Array:
    with np.errstate(all="ignore"):
        total = Objective(block.problem, Batch(fits.masks, responses=fits.responses)).total(
            of_rows, fits.coefficients, np.arange(len(fits))
        )
    return np.where(fits.usable, total, np.nan)
