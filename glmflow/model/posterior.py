"""Limits and moments from a posterior's draws, which pass through any function as they are."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from glmflow.arrays import Array, Index
from glmflow.estimators.bayes.draws import group_draws, posterior_of
from glmflow.model.estimands import Estimand
from glmflow.model.gaps import Gap, gap_where
from glmflow.model.uncertainty import Adjustment, Estimates, JointTest, RowTests, Uncertainty


@dataclass(frozen=True, eq=False)
class PosteriorEstimates(Estimates):
    draws: Array  # (..., draws, rows)

    @staticmethod
    @np.errstate(all="ignore")
    def by_mean(draws: Array) -> "PosteriorEstimates":
        mean = draws.mean(axis=-2)
        return PosteriorEstimates._about(mean, draws.std(axis=-2, ddof=1), draws)

    @staticmethod
    @np.errstate(all="ignore")
    def by_median(draws: Array) -> "PosteriorEstimates":
        """With half the central 68% as its error. A few draws far in a tail would decide a mean or an sd."""
        low, median, high = np.quantile(draws, ndtr([-1, 0, 1]), axis=-2)
        return PosteriorEstimates._about(median, (high - low) / 2, draws)

    @staticmethod
    def _about(value: Array, std_error: Array, draws: Array) -> "PosteriorEstimates":
        df, gaps = np.full(value.shape, np.inf), np.zeros(value.shape, np.intp)
        return PosteriorEstimates(value, std_error, df, gaps, draws)

    def take(self, rows: Index) -> "PosteriorEstimates":
        value, std_error, df = (own[..., rows] for own in (self.value, self.std_error, self.df))
        return PosteriorEstimates(value, std_error, df, self.gaps[..., rows], self.draws[..., rows])

    @np.errstate(all="ignore")
    def limits(self, confidence: float) -> Array:
        return np.quantile(self.draws, [(1 - confidence) / 2, (1 + confidence) / 2], axis=-2)

    def tests(self, confidence: float, adjustment: Adjustment | None = None) -> RowTests:
        """A posterior has no p-values, and needs no adjustment."""
        low, high = self.limits(confidence)
        return RowTests(
            estimate=self.value,
            std_error=self.std_error,
            df=self.df,
            statistic=np.full(low.shape, np.nan),
            p_value=np.full(low.shape, np.nan),
            conf_low=low,
            conf_high=high,
            gaps=self.gaps,
        )

    @np.errstate(all="ignore")
    def moments(self, function: Callable[[Array], Array]) -> tuple[Array, Array]:
        transformed = self.by_median(function(self.draws))
        return transformed.value, transformed.std_error

    def cdf(self, values: Array) -> Array:
        return np.asarray((self.draws <= values[..., None, :]).mean(axis=-2))


class PosteriorUncertainty(Uncertainty):
    has_p_values = False

    @property
    def points(self) -> Array:
        return np.asarray(posterior_of(self.fits).draws[self.position])

    def coefficients(self) -> PosteriorEstimates:
        return PosteriorEstimates.by_mean(self.points)

    @np.errstate(all="ignore")
    def of(self, estimand: Estimand) -> PosteriorEstimates:
        return self.of_draws(estimand, estimand.at(self.points))

    @np.errstate(all="ignore")
    def of_draws(self, estimand: Estimand, draws: Array) -> PosteriorEstimates:
        """From the estimand's value in each draw, as (..., draws, rows)."""
        is_known = estimand.estimable() & np.isfinite(estimand.at(self.x))
        found = PosteriorEstimates.by_median(np.where(is_known[..., None, :], draws, np.nan))
        some_lack_it = gap_where(is_known & np.isnan(found.value), Gap.OUT_OF_RANGE)
        return replace(found, gaps=self._gaps(estimand, found.value, found.std_error, some_lack_it))

    def linear(self, weights: Array) -> PosteriorEstimates:
        """By the mean, as the coefficients themselves are."""
        return PosteriorEstimates.by_mean(self.points @ weights.T)

    def joint_test(self, weights: Array) -> JointTest:
        return JointTest(np.nan, len(weights), np.inf, np.nan)

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        return rng.choice(self.points, count, axis=-2)

    def group_effects(self) -> list[tuple[Array, Array]]:
        effects = group_draws(self.block.problem, posterior_of(self.fits).effect_draws[self.position])
        return [(draws.mean(axis=0), draws.std(axis=0, ddof=1)) for draws in effects]
