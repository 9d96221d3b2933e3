"""How far each row can pull the fit, and how far it does."""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.fits import Ending
from glmflow.engine.linalg import inverse_triangles
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.model.fitted import FittedModel

FITTED_EXACTLY = 1 - 1e-8
DEPENDENT = 1e-9
INDEPENDENT = 1e-3
LEAST_SQUARE = 1e-280  # of a column's length: a curve's slope in a parameter that has run away can underflow


def mean_columns(model: FittedModel) -> Index:
    """The positions of the mean's columns that span its fitted values."""
    return model.block.spanning_columns(model.mask)


def mean_df(model: FittedModel) -> float:
    effective = model.fit.effective_df
    return float(len(mean_columns(model)) if effective is None else effective.mean[0])


def whitening(columns: Array) -> Array:
    """The (rank, columns) matrix that makes (columns, rows) orthonormal."""
    used = np.vecdot(columns, columns) > LEAST_SQUARE
    if not used.any():
        return np.zeros((0, len(columns)))
    pool = ModelMatrix.of(columns if used.all() else columns[used])
    factor = pool.factor / pool.lengths
    if np.abs(factor.diagonal()).min() > INDEPENDENT:  # the usual case, and many times quicker when wide
        rows = inverse_triangles(factor.T[None])[0]
    else:
        _, values, directions = np.linalg.svd(factor)
        rows = directions[values > DEPENDENT] / values[values > DEPENDENT, None]
    whole = np.zeros((len(rows), len(columns)))
    whole[:, used] = rows / pool.lengths
    return whole


def orthonormal(columns: Array) -> Array:
    return ModelMatrix.of(columns).times(whitening(columns))


def leverage(model: FittedModel, weights: Array) -> Array:
    """The diagonal of the weighted hat matrix of a model without random effects.

    Pregibon (1981), Annals of Statistics 9, 705-724.
    """
    used = mean_columns(model)
    columns = model.problem.mean.columns
    is_regular = model.block.estimator.maximises_likelihood and model.fit.endings[0] <= Ending.BOUNDARY
    # The fit's covariance already holds (X'WX + penalty)⁻¹, up to a factor.
    reuses_fit = (model.problem.plain and is_regular) or bool(
        np.isin(used, np.flatnonzero(model.block.design.shrunk)).any()
    )
    root = model.root[used] if reuses_fit else whitening(columns.block(used) * np.sqrt(weights)).T
    hat = columns.squared_lengths(used, root) * weights
    if reuses_fit and hat.any():
        hat *= mean_df(model) / hat.sum()
    return np.minimum(hat, 1)


def cooks_distance(standardised: Array, hat: Array, coefficient_hat: Array, parameters: float) -> Array:
    """How far the coefficients move without each row, in one step. A row that is fitted exactly has none.

    A row's pull on its own group's effect is in `hat` and not in `coefficient_hat`: it moves no coefficient.
    Cook (1977), Technometrics 19, 15-18; Williams (1987), Applied Statistics 36, 181-191; Christensen,
    Pearson & Johnson (1992), Technometrics 34, 38-45.
    """
    distance = (standardised / (1 - hat)) ** 2 * coefficient_hat / parameters
    return np.where(hat < FITTED_EXACTLY, distance, np.nan)
