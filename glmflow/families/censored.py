"""Censoring around any location-scale family: some rows are known only to lie past a limit.

Kalbfleisch & Prentice (2002), The Statistical Analysis of Failure Time Data, 2nd ed., chapter 3.
"""

from dataclasses import replace

import numpy as np

from glmflow.arrays import Array
from glmflow.families.base import Derivatives, Family, Quantity
from glmflow.families.links import Link
from glmflow.families.location_scale import LocationScale
from glmflow.families.response import Response
from glmflow.families.words import Advice, Objection


class Censored(Family):
    """The distribution of what is recorded: the value of `base`, or the row's limit if it passes that.

    A row with no limit, as a new one is, follows `base`. The mean and variance are always its.
    """

    def __init__(self, base: LocationScale) -> None:
        self.base = base
        self.name = base.name
        self.links = base.links
        self.unimodal_links = base.unimodal_links
        self.scale = base.scale
        self.parameters = base.parameters
        self.weights_are = base.weights_are
        self.models_logarithm = base.models_logarithm
        self.has_linked_mean = base.has_linked_mean
        self.words = base.words
        self.advice = Advice(for_other_shape="weibull" if base.models_logarithm else "lognormal")
        mend = (
            "Correct the cell. A censored row holds its limit, such as the last visit or the detection limit."
        )
        self.support = replace(base.support, measure="mixed", advice=mend)

    @property
    def uncensored(self) -> Family:
        return self.base

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        seen = self.base.derivatives(y, *s)
        if y.limits is None:
            return seen
        z, inverse_spread = self.base.standardise(y, *s)
        log_tail = self.base.errors.log_tails(z)[y.side > 0]
        log_density, log_density_slope = self.base.errors.log_density(z)
        slope = -y.side * np.exp(log_density - log_tail)
        past = self.base.chained((log_tail, slope, slope * (log_density_slope - slope)), z, inverse_spread)
        return Derivatives(
            np.where(y.is_censored, past.loglik, seen.loglik),
            [np.where(y.is_censored, *pair) for pair in zip(past.first, seen.first, strict=True)],
            {pair: np.where(y.is_censored, own, seen.second[pair]) for pair, own in past.second.items()},
        )

    def mean(self, *s: Array) -> Array:
        return self.base.mean(*s)

    def arithmetic_mean(self, *s: Array) -> Array:
        return self.base.arithmetic_mean(*s)

    def variance(self, y: Response, /, *s: Array) -> Array:
        return self.base.variance(y, *s)

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return np.where(y.is_censored & (y.side > 0), 1, self.base.cdf(y, *s))

    def cdf_below(self, y: Response, /, *s: Array) -> Array:
        return np.where(y.is_censored & (y.side < 0), 0, self.base.cdf(y, *s))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        values = self.base.draw(rng, y, *s)
        return values if y.limits is None else y.side * np.minimum(y.side * values, y.side * y.limits)

    def rough_means(self, y: Response) -> Array:
        return self.base.rough_means(y)

    def own_starts(self, y: Response) -> list[Array]:
        return self.base.own_starts(y)

    def objection_to(self, key: str) -> Objection | None:
        if key == "dispersion":
            return None
        return Objection("the response is censored", "Remove it. Zeros can be taken as left-censored values.")

    def part_quantities(self) -> dict[str, Quantity]:
        return self.base.part_quantities()

    def latent_variance(self, link: Link, y: Response, /, *own: Array) -> float | None:
        return self.base.latent_variance(link, y, *own)
