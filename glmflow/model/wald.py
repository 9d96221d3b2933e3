"""Wald's tests and limits, and the delta method, with t for finite `df` and z for infinite.

A fit arrives with its errors corrected for small samples (`engine/small_sample`). Its degrees of freedom are
read here and nowhere else: a coefficient's in `coefficient_df`, and a combination's in `WaldUncertainty._df`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit

from glmflow.arrays import Array, Index
from glmflow.candidates.block import Block
from glmflow.candidates.goodness import residual_df
from glmflow.engine.fits import Ending, Fits
from glmflow.model.estimands import Estimand
from glmflow.model.gaps import Gap, deepest, gap_where
from glmflow.model.uncertainty import Adjustment, Estimates, JointTest, RowTests, Uncertainty

DELTA_STEP = 1e-4  # of the delta method's central difference, in standard errors
SPENT = 1e-5  # a slope in an infinite coefficient, under which it has had all its effect
RUNS_AWAY = 1e-3  # a value that moves this much along a direction that is infinite has no standard error
DEGENERATE = 1e6  # an error so many times over or under the predictor's unit


def critical_value(confidence: float, df: Array | float) -> Array:
    tail = (1 + confidence) / 2
    distinct = np.unique(df)  # the t quantile is slow, and df takes few values
    values = np.where(np.isinf(distinct), ndtri(tail), stdtrit(distinct, tail))
    return np.asarray(values[np.searchsorted(distinct, df)])


def two_sided_p(statistic: Array, df: Array | float) -> Array:
    return np.asarray(2 * np.where(np.isinf(df), ndtr(-np.abs(statistic)), stdtr(df, -np.abs(statistic))))


def uses_pearson_dispersion(block: Block) -> bool:
    """Whether the scatter is estimated from the residuals, on their df, as by `lm` and `glm`."""
    return block.problem.estimates_dispersion and block.estimator.maximises_likelihood


def coefficient_df(block: Block, fits: Fits) -> Array:
    """(fits, coefficients): the degrees of freedom of t statistics; infinite where R uses z."""
    if fits.satterthwaite is not None:
        return fits.satterthwaite.df
    df = residual_df(block, fits)[:, None] if uses_pearson_dispersion(block) else np.inf
    return np.broadcast_to(df, fits.masks.shape)


def wald_columns(estimate: Array, std_error: Array, df: Array | float, confidence: float) -> dict[str, Array]:
    with np.errstate(all="ignore"):
        statistic = estimate / std_error
    margin = critical_value(confidence, df) * std_error
    return {
        "estimate": estimate,
        "std_error": std_error,
        "statistic": statistic,
        "p_value": two_sided_p(statistic, df),
        "conf_low": estimate - margin,
        "conf_high": estimate + margin,
    }


class Unadjusted:
    """Each statistic is read on its own."""

    def p_value(self, statistic: Array, df: Array) -> Array:
        return two_sided_p(statistic, df)

    def critical_value(self, confidence: float, df: Array) -> Array:
        return critical_value(confidence, df)


@dataclass(frozen=True, eq=False)
class WaldEstimates(Estimates):
    def take(self, rows: Index) -> "WaldEstimates":
        value, std_error, df = (own[..., rows] for own in (self.value, self.std_error, self.df))
        return WaldEstimates(value, std_error, df, self.gaps[..., rows])

    @np.errstate(all="ignore")
    def limits(self, confidence: float) -> Array:
        margin = critical_value(confidence, self.df) * self.std_error
        return np.array([self.value - margin, self.value + margin])

    def tests(self, confidence: float, adjustment: Adjustment | None = None) -> RowTests:
        adjustment = adjustment or Unadjusted()
        estimate = np.where(np.isnan(self.std_error), np.nan, self.value)
        # What the model holds at exactly zero, as the difference of two cells that it pools, has no test.
        statistic = estimate / np.where(self.std_error > 0, self.std_error, np.nan)
        margin = adjustment.critical_value(confidence, self.df) * self.std_error
        return RowTests(
            estimate=estimate,
            std_error=self.std_error,
            df=self.df,
            statistic=statistic,
            p_value=adjustment.p_value(statistic, self.df),
            conf_low=estimate - margin,
            conf_high=estimate + margin,
            gaps=deepest(self.gaps, gap_where(self.std_error == 0, Gap.FIXED)),
        )

    @np.errstate(all="ignore")
    def moments(self, function: Callable[[Array], Array]) -> tuple[Array, Array]:
        step = DELTA_STEP * self.std_error
        rise = function(self.value + step) - function(self.value - step)
        return function(self.value), np.abs(rise) / (2 * DELTA_STEP)

    @np.errstate(all="ignore")
    def cdf(self, values: Array) -> Array:
        statistic = (values - self.value) / self.std_error
        return np.asarray(ndtr(statistic) if np.isinf(self.df).all() else stdtr(self.df, statistic))


class WaldUncertainty(Uncertainty):
    """The estimates are taken to be normal, about the truth, with the covariance of the fit."""

    has_p_values = True

    @property
    def points(self) -> Array:
        return self.x[..., None, :]

    @cached_property
    def _coefficient_df(self) -> Array:
        return np.asarray(coefficient_df(self.block, self.fits)[self.position])

    def coefficients(self) -> WaldEstimates:
        variances = self.fits.variances[self.position]
        std_error = np.sqrt(np.where(np.isinf(variances), np.nan, variances))
        return WaldEstimates(
            self.x, std_error, self._coefficient_df, gap_where(np.isinf(variances), Gap.INFINITE)
        )

    @np.errstate(all="ignore")  # a fit at a limit has infinite parts
    def of(self, estimand: Estimand) -> WaldEstimates:
        value = np.where(estimand.estimable(), estimand.at(self.x), np.nan)
        jacobian = estimand.jacobian(self.x)
        root = jacobian @ self.root
        std_error = np.sqrt(np.vecdot(root, root))
        vanishes, explodes = self._degenerate(std_error)
        runs_away = self._runs_away(jacobian)
        if (is_separated := self.fits.endings[self.position] == Ending.SEPARATED).any():
            runs_away = runs_away | (is_separated[..., None] & estimand.is_saturated(self.x))
        # On its log or logit scale, a curve's mean of zero lies infinitely far out.
        at_end = (self.fits.endings[self.position] == Ending.EDGE)[..., None] & (std_error > self._vast_error)
        own_gaps = [
            gap_where(at_end, Gap.ON_EDGE),
            gap_where(runs_away, Gap.INFINITE),
            gap_where(vanishes | explodes, Gap.UNDETERMINED),
            gap_where((self._coefficient_df <= 0).all(axis=-1, keepdims=True), Gap.NO_ROWS_TO_SPARE),
        ]
        value = np.where(explodes, np.nan, value)
        std_error = np.where(np.isfinite(value) & ~(runs_away | vanishes | at_end), std_error, np.nan)
        gaps = self._gaps(estimand, value, std_error, *own_gaps)
        # A row that an infinite coefficient no longer moves owes it no df.
        is_spent = np.isinf(self.fits.variances[self.position])[..., None, :] & (np.abs(jacobian) < SPENT)
        return WaldEstimates(value, std_error, self._df(np.where(is_spent, 0, jacobian)), gaps)

    def _runs_away(self, jacobian: Array) -> np.ndarray:
        """Which rows move along a direction in which the fit ran to infinity."""
        directions = self.fits.limits
        if directions is None or not directions.any():
            return np.zeros(1, bool)
        return np.asarray(np.abs(jacobian @ directions[self.position]).max(axis=-1, initial=0) > RUNS_AWAY)

    @cached_property
    def _is_open(self) -> np.ndarray:
        """Which fits have a mean that ran to infinity in no known direction."""
        is_open = np.isinf(self.fits.variances[self.position][..., self.block.mean]).any(axis=-1)
        if self.fits.limits is not None:
            is_open = is_open & ~self.fits.limits[self.position].any(axis=(-2, -1))
        return np.asarray(is_open)

    @cached_property
    def _vast_error(self) -> float:
        return max(self.block.likelihood.unit(self.block.problem.y), 1) * DEGENERATE

    def _degenerate(self, std_error: Array) -> tuple[np.ndarray, np.ndarray]:
        """Which errors of an open fit vanish, and which explode.

        A curve that has become a step, or lost a parameter, has slopes that say nothing of its doubt.
        """
        if not self._is_open.any():
            return np.zeros(1, bool), np.zeros(1, bool)
        unit = self.block.likelihood.unit(self.block.problem.y)
        vanishes = ~(std_error >= min(unit, 1) / DEGENERATE)
        explodes = std_error > self._vast_error
        return self._is_open[..., None] & vanishes, self._is_open[..., None] & explodes

    def _df(self, jacobian: Array) -> Array:
        """Satterthwaite's (1946), for the mean's share of each row; else the least of those involved."""
        least = self._least_df(jacobian != 0)
        satterthwaite = self.fits.satterthwaite
        if satterthwaite is None or satterthwaite.covariance_slopes is None:
            return least
        root = self._working_root(jacobian)
        slopes = satterthwaite.covariance_slopes[self.position]
        variance_slopes = np.vecdot(jacobian[..., None, :, :] @ slopes, jacobian[..., None, :, :])
        df = 2 * np.vecdot(root, root) ** 2 / np.sum(variance_slopes**2, axis=-2)
        most = np.maximum(self._coefficient_df.max(axis=-1, keepdims=True), 1)
        return np.where(np.isfinite(df) & (df > 0), np.clip(df, 1, most), least)

    def _working_root(self, weights: Array) -> Array:
        """Of the covariance that Satterthwaite's slopes belong to, for the combinations `weights`."""
        satterthwaite = self.fits.satterthwaite
        if satterthwaite is not None and satterthwaite.roots is not None:
            return np.asarray(weights @ satterthwaite.roots[self.position])
        mean = self.block.mean
        return weights[..., mean] @ self.root[..., mean, :]

    @np.errstate(all="ignore")
    def _joint_df(self, weights: Array) -> float:
        """The F whose mean is that of the independent t² into which the test falls (Fai & Cornelius 1996)."""
        root = np.nan_to_num(self._working_root(weights)) if self.fits.satterthwaite else weights
        df = self._df(np.linalg.svd(root, full_matrices=False)[0].T @ weights)
        if np.ptp(df) == 0 or df.min() <= 2 or np.isinf(df).any():
            return float(df.min())
        expected = np.sum(df / (df - 2))
        return float(2 * expected / (expected - len(df)))

    def _least_df(self, involved: np.ndarray) -> Array:
        """(..., rows), from the (..., rows, coefficients) that each row involves."""
        involved = involved & self.fits.masks[self.position][..., None, :]
        df = np.where(involved, self._coefficient_df[..., None, :], np.inf)
        return np.asarray(df.min(axis=-1, initial=np.inf))

    def joint_test(self, weights: Array) -> JointTest:
        df = len(weights)
        if not df:
            return JointTest(np.nan, df, np.inf, np.nan)
        df_denominator = self._joint_df(weights)
        chisq = float(np.sum(self._whitened_step(weights) ** 2))
        p_value = chdtrc(df, chisq) if np.isinf(df_denominator) else fdtrc(df, df_denominator, chisq / df)
        return JointTest(chisq, df, df_denominator, float(p_value))

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        normals = rng.standard_normal((*self.root.shape[:-2], count, self.root.shape[-1]))
        return self.points + normals @ self.root.mT

    def group_effects(self) -> list[tuple[Array, Array]]:
        from glmflow.engine.mixed.modes import conditional_modes

        return conditional_modes(self.block.problem.tangent(self.x), self.fits.take(np.r_[self.position]))
