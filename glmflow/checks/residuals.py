"""Rows of the response beside the distributions that a model gives them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from glmflow.arrays import Array, Index
from glmflow.checks.quasi import stand_in_interval
from glmflow.families.base import Family
from glmflow.families.likelihood import Likelihood
from glmflow.families.response import Response

TINY = float(np.finfo(float).tiny)
STEP = 1e-6


@dataclass(frozen=True, eq=False)
class Residuals:
    """`etas` are the linear predictors. `inflation` multiplies the variance of a model with no likelihood."""

    likelihood: Likelihood
    y: Response
    etas: list[Array]
    inflation: float | None = None
    has_even_variance: ClassVar[bool] = True  # whether `standardised` has a variance near 1 in every row

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Index) -> "Residuals":
        etas = [eta[rows] if len(eta) == len(self) else eta for eta in self.etas]
        return replace(self, y=self.y.take(rows), etas=etas)

    def shifted(self, shift: Array) -> "Residuals":
        """With `shift` added to the mean's predictor, as far as the link allows."""
        mean = self.likelihood.inside(self.etas[0] + shift, self.y)
        return replace(self, etas=[mean, *self.etas[1:]])

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @cached_property
    def scales(self) -> list[Array]:
        return self.likelihood.scales(*self.etas)

    @cached_property
    def mean(self) -> Array:
        return self.family.row_mean(self.y, *self.scales)

    @cached_property
    def variance(self) -> Array:
        return np.maximum(self.family.variance(self.y, *self.scales), TINY)

    @cached_property
    def normal_values(self) -> Array | None:
        """The values that the family takes to be normal, if it does: the response, or its logarithm."""
        return self.family.least_squares_target(self.y)

    @property
    def is_binary(self) -> bool:
        return self.family.weights_are == "trials" and bool(self.family.classes(self.y))

    @property
    def is_count(self) -> bool:
        return self.family.support.measure == "probability" and self.family.scale == "log"

    @cached_property
    def standardised(self) -> Array:
        """Each row's distance from its mean, in the family's standard deviations."""
        if self.normal_values is not None:
            return np.asarray((self.normal_values - self.scales[0]) * np.sqrt(self._information))
        return np.asarray((self.y.observed - self.mean) / np.sqrt(self.variance))

    @cached_property
    def unit_dispersion(self) -> Array:
        """What a GLM's Pearson residuals leave out of the variance: sigma squared, or 1 / shape."""
        own = self.scales[1:]
        is_constant = all(len(values) == 1 for values in own)
        return self.family.dispersion(*own) if is_constant else np.ones(1)

    @cached_property
    def _information(self) -> Array:
        return self.family.information(self.y, *self.scales)

    @cached_property
    def working_weights(self) -> Array:
        """Each row's information about the mean's predictor: (d mean / d eta)² / variance."""
        if self.family.has_deviance and self.likelihood.link.name == self.family.scale:
            return np.broadcast_to(self._information, len(self))
        step = STEP * (np.abs(self.etas[0]) if self.likelihood.side else self.likelihood.unit(self.y))
        up, down = (self.likelihood.scales(self.etas[0] + move, *self.etas[1:]) for move in (step, -step))
        if self.family.has_deviance:
            weights = self._information * ((up[0] - down[0]) / (2 * step)) ** 2
        else:
            rise = self.family.row_mean(self.y, *up) - self.family.row_mean(self.y, *down)
            weights = (rise / (2 * step)) ** 2 / self.variance
        weights = np.nan_to_num(weights, posinf=0)
        return weights if weights.any() else np.ones(len(self))  # a t distribution may have no variance

    @cached_property
    def interval(self) -> tuple[Array, Array]:
        """P(Y < y) and P(Y <= y)."""
        if self.inflation is not None and not self.is_binary:
            return stand_in_interval(self.y, self.mean, self.inflation, bounded=not self.is_count)
        if self.is_binary:
            failure = 1 - self.mean
            return failure * self.y.values, np.maximum(failure, self.y.values)
        upper = self.family.cdf(self.y, *self.scales)
        if self.family.support.measure == "density":
            return upper, upper
        return self.family.cdf_below(self.y, *self.scales), upper

    def quantiles(self, rng: np.random.Generator) -> Array:
        """Randomised quantile residuals, uniform under a true model.

        Dunn & Smyth (1996), Journal of Computational and Graphical Statistics 5, 236-244.
        """
        return between(*self.interval, rng)

    def marginal_quantiles(self, spread: Array, draws: int, rng: np.random.Generator) -> Array:
        """The same, over new random effects, which add noise with sd `spread` to the mean's predictor."""
        if self.normal_values is not None and self.likelihood.link.name == "identity":
            residuals = self.normal_values - self.scales[0]
            return np.asarray(ndtr(residuals / np.sqrt(spread**2 + 1 / self._information)))
        # One draw from each of equally likely slices is far steadier than independent draws.
        places = (np.arange(draws)[:, None] + rng.random((draws, len(self)))) / draws
        lower, upper = self.shifted(spread * ndtri(places)).interval
        return between(lower.mean(axis=0), upper.mean(axis=0), rng)


def between(lower: Array, upper: Array, rng: np.random.Generator) -> Array:
    return np.clip(lower + (upper - lower) * rng.random(len(upper)), 0, 1)
