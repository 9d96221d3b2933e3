"""The degrees of freedom that a design leaves, by counting: the between-within rule.

Pinheiro & Bates (2000), Mixed-Effects Models in S and S-PLUS, section 2.4.2. They serve where Satterthwaite's
cannot be had, and bound those from above.
"""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.fits import Fits
from glmflow.engine.problem import Batch, Problem
from glmflow.engine.random_effect import RandomEffect

WITHIN_SHARE = 1e-10  # of a column's length: what rounding leaves within the levels


class DesignDf(NamedTuple):
    """For each (member, coefficient): the units that replicate it, and the df that the mean leaves them."""

    units: Array
    df: Array


def design_df(problem: Problem, batch: Batch, fits: Fits) -> DesignDf:
    """A coefficient is replicated by the levels of a random effect that could mimic it, or else by rows."""
    units, df = row_df(problem, batch, fits)
    spanning = spanning_masks(problem, fits.masks)
    for columns in problem.penalised:
        spanning[:, columns] = False
    for position, effect in enumerate(problem.random):
        levels = _levels_used(effect, batch)[:, None]
        for column in effect.columns:
            is_outer = are_outer(problem.mean.columns.values, column, effect.codes)
            is_outer &= problem.mean.shares_with(position)
            left = np.maximum(levels - np.sum(spanning & is_outer, axis=1, keepdims=True), 1)
            is_coarser = (is_outer @ mean_to_coefficients(problem).T != 0) & (left < df)
            units = np.where(is_coarser, levels, units)
            df = np.where(is_coarser, left, df)
    return DesignDf(units, df)


def row_df(problem: Problem, batch: Batch, fits: Fits) -> DesignDf:
    """With no regard to groups. The zeros under a hurdle inform the zero part alone."""
    values = problem.y.values if batch.responses is None else batch.responses
    is_used = np.ones(len(problem.y), bool) if batch.weights is None else batch.weights > 0
    family = problem.likelihood.family
    counted = is_used & family.informs_dispersion(values)
    rows = np.zeros(fits.masks.shape) + np.maximum(counted.sum(axis=-1, keepdims=True), 1)
    if family.zero_words and family.zero_words.claims_every_zero:
        zero_part = problem.predictors[family.position("zero")]
        rows[:, : zero_part.first] = np.sum(is_used & (values != 0), axis=-1, keepdims=True)
        rows[:, zero_part.slots.stop :] = rows[:, :1]
    return DesignDf(rows, np.maximum(rows - fits.mean_df(problem.mean.slots)[:, None], 1))


def spanning_masks(problem: Problem, masks: Mask) -> Mask:
    """(members, the mean's columns): those in use, with the intercept for which thresholds stand."""
    return np.asarray(masks @ np.abs(mean_to_coefficients(problem)) > 0)


def mean_to_coefficients(problem: Problem) -> Array:
    """(coefficients, the mean's columns): how each moves with the mean. Thresholds fall as it rises."""
    mean = problem.mean
    matrix = np.eye(problem.size, len(mean.columns))
    if problem.likelihood.family.intercepts:
        matrix[mean.columns.intercept] = 0
        matrix[problem.thresholds, mean.columns.intercept] = -1
    return matrix


def _levels_used(effect: RandomEffect, batch: Batch) -> Array:
    if batch.weights is None:
        return np.array([float(effect.levels)])
    return np.array([np.count_nonzero(np.bincount(effect.codes, own)) for own in batch.weights], float)


def are_outer(columns: Array, effect_column: Array, codes: Index) -> Mask:
    """Which `columns` are, within every level, a multiple of the random effect's."""
    sizes = np.bincount(codes, effect_column**2)
    overlaps = np.array([np.bincount(codes, column * effect_column) for column in columns])
    multiples = overlaps.reshape(len(columns), len(sizes)) / np.where(sizes > 0, sizes, 1)
    within = [
        np.sum((column - own[codes] * effect_column) ** 2) <= WITHIN_SHARE**2 * (column @ column)
        for column, own in zip(columns, multiples, strict=True)
    ]
    return np.array(within, bool)
