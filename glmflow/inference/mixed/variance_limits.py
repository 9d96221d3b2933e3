"""Limits for the variances of random effects, which stay sound at and near zero.

In a balanced design an estimated variance is a mean square, which is chi-square, less a part c that comes
from the scatter within groups (Williams 1962, Biometrika 49, 278-281). Here any design's is taken to be so:
the mean square's df are counted from the levels, and c follows from the variance's standard error.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from glmflow.arrays import Array
from glmflow.engine.random_effect import RandomEffect
from glmflow.engine.small_sample.design_df import are_outer, spanning_masks
from glmflow.model.fitted import FittedModel
from glmflow.model.wald import critical_value

STEP = 1e-3  # standard errors, in a central difference
TRIAL_SD = 1e-3  # of the predictor's unit: given to an effect whose variance is zero, to see what rows tell
FIRST_ROWS = 2000  # in which most columns already show that they vary within groups


class Replication(NamedTuple):
    """A mean square has `df`. Its estimate divides by `units`, which under REML are the same."""

    units: float
    df: float


def mean_square_limits(value: float, known: Replication, confidence: float) -> Array:
    """(2,): for the expectation of a mean square."""
    quantiles = chdtri(known.df, np.array([1 - confidence, 1 + confidence]) / 2)
    return np.asarray(known.units / quantiles * value)


class TermVariance:
    """Of one random term of a fit by likelihood."""

    def __init__(self, model: FittedModel, position: int) -> None:
        self.model = model = model.on(model.problem.tangent(model.x))
        self.position = position
        self.effect = model.problem.random[position]
        self.slots = model.problem.random_slots[position]
        factor = self.effect.factor(model.x[self.slots])
        self.covariance = factor @ factor.T
        steps = STEP * model.root[self.slots].T
        self._steps = model.x[self.slots] + np.array([steps, -steps])

    def limits(self, weights: Array, confidence: float) -> Array:
        """(2,): for the variance of effects whose columns have the mean products `weights`."""
        value = float(np.sum(self.covariance * weights))
        factors = self.effect.factor(self._steps)
        above, below = np.sum(factors @ factors.mT * weights, axis=(-2, -1))
        used = np.flatnonzero(weights.diagonal()).tolist()
        known = min(self._replication(self.position, k) for k in used)
        mean_square = max(np.linalg.norm(above - below) / (2 * STEP) * np.sqrt(known.units / 2), value)
        unseen = [weights[k, k] * self._within(k) for k in used if self.covariance[k, k] == 0]
        mean_square = float(np.linalg.norm([mean_square, *unseen]))
        if np.isinf(mean_square):  # the rows say nothing of the effect, as of a parameter at its limit
            return np.array([0, np.inf])
        low, high = mean_square_limits(mean_square, known, confidence) - (mean_square - value)
        return np.array([np.clip(low, 0, value), high])

    def reported_limits(self, confidence: float) -> Array:
        """(2, parameters), as `Covariance.reported` has them. A correlation's are by Fisher's z."""
        covariance = self.effect.covariance
        with np.errstate(all="ignore"):
            above, below = np.arctanh(covariance.reported(self._steps))
            z = np.arctanh(covariance.reported(self.model.x[self.slots]))
            std_error = np.linalg.norm(above - below, axis=0) / (2 * STEP)
        df = min(self._replication(self.position, k).df for k in range(len(self.covariance)))
        margin = critical_value(confidence, df) * np.where(std_error > 0, std_error, np.nan)
        limits = np.tanh([z - margin, z + margin])
        for parameter, (k, j) in enumerate(zip(*self.effect.entries, strict=True)):
            if k == j:
                own = np.diag(np.arange(len(self.covariance)) == k).astype(float)
                limits[:, parameter] = np.sqrt(self.limits(own, confidence))
        return limits

    def _replication(self, position: int, k: int) -> Replication:
        """The levels, less the coefficients that are constant within them and the coarser factors' df."""
        from glmflow.engine.mixed.structure import is_nested

        model = self.model
        effect = model.problem.random[position]
        column = effect.columns[k]
        units = float(effect.levels)
        df = units - _outer_coefficients(model, effect, column)
        for place, other in enumerate(model.problem.random):
            alike = np.flatnonzero((other.columns == column).all(axis=1))
            if (
                not other.correlation
                and other.levels < effect.levels
                and len(alike)
                and is_nested(effect, other)
            ):
                coarser = self._replication(place, int(alike[0]))
                units, df = units - coarser.units, df - coarser.df
        is_normal = model.problem.likelihood.is_normal(model.problem.y)
        is_restricted = (is_normal and model.candidate.reml) or not model.block.is_parametric(model.member)
        return Replication(max(df if is_restricted else units, 1), max(df, 1))

    def _within(self, k: int) -> float:
        """c for an effect whose variance is zero: how well its rows would measure a group's effect."""
        from glmflow.engine.mixed.modes import conditional_modes

        model = self.model
        problem = model.problem
        sds = np.sqrt(self.covariance.diagonal())
        sds[k] = TRIAL_SD * problem.likelihood.unit(problem.y) / np.sqrt(np.mean(self.effect.columns[k] ** 2))
        x = model.x.copy()
        x[self.slots] = np.diag(sds)[*self.effect.entries]
        left = conditional_modes(problem, replace(model.fit, coefficients=x[None]))[self.position][1][:, k]
        precisions = (1 - (left / sds[k]) ** 2) / sds[k] ** 2
        with np.errstate(divide="ignore", over="ignore"):
            return float(1 / np.sqrt(np.mean(precisions**2)))


def _outer_coefficients(model: FittedModel, effect: RandomEffect, column: Array) -> int:
    is_free = spanning_masks(model.problem, model.fit.masks)[0]
    is_free[np.flatnonzero(model.block.design.shrunk)] = False
    columns = model.problem.mean.columns.values
    first = slice(FIRST_ROWS)
    likely = is_free & are_outer(columns[:, first], column[first], effect.codes[first])
    return int(are_outer(columns[likely], column, effect.codes).sum())
