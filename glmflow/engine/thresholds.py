"""Centring for a mean whose intercept is played by thresholds."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Predictor, Problem


def centred_on_thresholds(
    mean: Predictor, thresholds: slice, to_original: Array, mixable: Mask
) -> tuple[Predictor, Array]:
    """The working mean with its columns that lie far from zero centred, and the matching change of basis.

    All the `thresholds` must be estimated. The `mixable` columns are also made orthogonal to each other and
    to a constant, which they may nearly span.
    """
    columns = mean.columns
    is_far = (columns.lengths > 2 * columns.spreads) & (columns.spreads > 0)
    centres = np.where(is_far | mixable, columns.means, 0)
    centred, own = columns.values - centres[:, None], np.eye(len(columns))
    own[np.ix_(mixable, mixable)] = np.linalg.inv(np.linalg.qr(centred[mixable].T, "r"))
    own /= np.where(is_far | mixable, np.abs(own.T @ centred).max(axis=1), 1)
    change = np.eye(len(to_original))
    change[mean.slots, mean.slots] = own
    change[thresholds, mean.slots] = centres @ own
    return replace(mean, columns=ModelMatrix(own.T @ centred)), to_original @ change


def implied_intercept(problem: Problem) -> Array:
    """(1, rows) ones where thresholds play an intercept that comes before all columns; else (0, rows)."""
    return np.ones((int(problem.likelihood.family.has_thresholds), len(problem.y)))
