"""Counts with less scatter than a Poisson's, or more: the Conway-Maxwell-Poisson, by its exact mean.

Huang (2017), Statistical Modelling 17, 359-380.
"""

import numpy as np

from glmflow.arrays import Array
from glmflow.families import compois_sums
from glmflow.families.base import COUNTS, Derivatives, Family
from glmflow.families.counts import Poisson
from glmflow.families.response import Response
from glmflow.families.special import least_count
from glmflow.families.words import Advice, FamilyWords

# Past these ends a count is zero for certain, or its log factorial has no digits to spare.
LOG_MEANS = (-100, 25)
LOG_NUS = (-40, 12)


class ConwayMaxwellPoisson(Family):
    """P(y) is in proportion to rate^y / (y!)^nu, at the rate that gives the mean. Agrees with `glmmTMB`."""

    name = "compois"
    mistaken_names = ("com_poisson", "cmp")
    links = unimodal_links = ("log",)
    scale = "log"
    support = COUNTS
    parameters = ("nu",)
    special_case = "poisson"
    words = FamilyWords(
        "Conway–Maxwell–Poisson",
        "COM-Poisson",
        "μν",
        "The mean is μ, and the variance about μ/ν, so that ν above 1 means less scatter than a Poisson's.",
        dispersion_symbol="ν",
    )
    advice = Advice(for_more_scatter="negbin", for_other_shape="negbin")

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        """At a fixed mean, the score of nu is minus what is left of log y! by its regression on y."""
        mu, nu = _natural(*s)
        at = compois_sums.moments(mu, nu)
        deviation = y.values - mu
        standardised = deviation / at.variance
        by_mu = mu * standardised
        by_nu = nu * (at.log_factorial + at.slope * deviation - y.log_factorial)
        information = mu * (mu / at.variance)
        return Derivatives(
            y.values * at.log_rate - nu * y.log_factorial - at.log_total,
            [by_mu, by_nu],
            {
                (0, 0): by_mu - information * (1 + standardised * (at.third / at.variance)),
                (0, 1): nu * by_mu * (at.square_by_residual / at.variance),
                (1, 1): by_nu - nu**2 * (at.residual_variance + standardised * at.residual_square_by_count),
            },
        )

    def variance(self, y: Response, /, *s: Array) -> Array:
        return compois_sums.moments(*_natural(*s)).variance

    def cdf(self, y: Response, /, *s: Array) -> Array:
        arrays = np.broadcast_arrays(y.values, *_solved(*s))
        return compois_sums.cumulative(*(own.ravel() for own in arrays)).reshape(arrays[0].shape)

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        arrays = np.broadcast_arrays(*_solved(*s))
        mu, nu, *_ = solved = [own.ravel() for own in arrays]
        low, high = compois_sums.count_range(mu, nu)
        counts = least_count(
            lambda rows, counts: compois_sums.cumulative(counts, *(own[rows] for own in solved)),
            rng.uniform(size=len(mu)),
            short=low - 1,
            enough=high,
        )
        return counts.reshape(arrays[0].shape)

    def rough_means(self, y: Response) -> Array:
        return Poisson().rough_means(y)

    def own_starts(self, y: Response) -> list[Array]:
        """The scatter about the overall mean is too large, so nu starts at 1 unless that is larger still."""
        mean = self.rough_means(y).mean(axis=-1, keepdims=True)
        return [np.log(np.maximum(mean / (y.values.var(axis=-1, keepdims=True) + 0.1), 1))]

    def boundary_clause(self, name: str, *, rises: bool) -> str | None:
        if rises:
            return super().boundary_clause(name, rises=rises)
        return "`nu` runs to 0, the most scatter that this family allows (`negbin` allows more)"


def _natural(log_mu: Array, log_nu: Array) -> tuple[Array, Array]:
    """A mean past its upper end is NaN, so that a search steps back from it."""
    mu = np.exp(np.where(log_mu > LOG_MEANS[1], np.nan, np.maximum(log_mu, LOG_MEANS[0])))
    return mu, np.exp(np.clip(log_nu, *LOG_NUS))


def _solved(*s: Array) -> tuple[Array, Array, Array, Array]:
    mu, nu = _natural(*s)
    at = compois_sums.moments(mu, nu)
    return mu, nu, at.log_rate, at.log_total
