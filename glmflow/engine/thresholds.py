"""A mean whose intercept is played by thresholds, or by a baseline hazard: its centring and its aliasing."""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.problem import Problem


def implied_intercept(problem: Problem) -> Array:
    """(1, rows) ones where the family plays an intercept that comes before all columns; else (0, rows)."""
    return np.ones((0 if problem.likelihood.family.has_intercept else 1, len(problem.y)))


def centred_on_thresholds(
    working: Problem, to_original: Array, *, estimated: bool, orthogonal: Mask
) -> tuple[Problem, Array]:
    """`working` with its mean's columns centred where they lie far from zero, and the matching `to_original`.

    Centring moves the thresholds, so nothing changes unless all of them are `estimated`. The
    `orthogonal` columns are also made so, to each other and to a constant, which they may nearly span.
    """
    if working.likelihood.family.has_intercept or not estimated:
        return working, to_original
    mean, columns = working.mean, working.mean.columns
    is_far = (columns.lengths > 2 * columns.spreads) & (columns.spreads > 0)
    centres = np.where(is_far | orthogonal, columns.means, 0)
    centred = columns.values - centres[:, None]
    mixture = np.eye(len(columns))
    mixture[np.ix_(orthogonal, orthogonal)] = np.linalg.inv(np.linalg.qr(centred[orthogonal].T, "r"))
    mixture /= np.where(is_far | orthogonal, np.abs(mixture.T @ centred).max(axis=1), 1)
    change = np.eye(len(to_original))
    change[mean.slots, mean.slots] = mixture
    change[working.thresholds, mean.slots] = centres @ mixture
    mean = replace(mean, columns=ModelMatrix(mixture.T @ centred))
    return replace(working, predictors=(mean, *working.predictors[1:])), to_original @ change
