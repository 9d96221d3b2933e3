"""What the engine, the checks and the report may ask of a family."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.families.links import Scale, from_scale
from glmflow.families.response import Response

# Likelihoods of different measures cannot be compared. "mixed" is a density with a mass at zero.
Measure = Literal["density", "probability", "mixed"]


class Derivatives(NamedTuple):
    """Each row's log density, and its derivatives by predictor. `second` is keyed by (k, j), k <= j."""

    loglik: Array
    first: list[Array]
    second: dict[tuple[int, int], Array]


@dataclass(frozen=True)
class Support:
    """The values that a response may take, and what to try when it takes others."""

    words: str
    measure: Measure
    holds: Callable[[Array], Mask]
    advice: str = ""

    @property
    def has_negatives(self) -> bool:
        return bool(self.holds(-np.ones(1))[0])


REALS = Support("finite numbers", "density", np.isfinite)
POSITIVE = Support(
    "numbers above zero",
    "density",
    lambda y: y > 0,
    "For true zeros, add `hurdle: ~ 1`, or try `family: tweedie`, or a count family for counts.",
)
COUNTS = Support(
    "whole numbers from zero up",
    "probability",
    lambda y: (y >= 0) & (y == np.round(y)),
    "For a rate, model the count and add `offset(log(effort))`; for a measurement, try `family: gamma`.",
)
NON_NEGATIVE = Support("numbers from zero up", "probability", lambda y: y >= 0)


class Family(ABC):
    """A distribution for each row, given a few predictors `s`: the mean's, then one for each own parameter.

    Each `s` is on its working scale (log mu, logit p, log theta), with shape (members, rows) or (rows,),
    or a last axis of 1 where it is constant.
    """

    name: str
    aliases: tuple[str, ...] = ()
    links: tuple[str, ...]  # the default first
    scale: Scale  # of the mean
    support: Support
    parameters: tuple[str, ...] = ()
    # Links under which the likelihood has one maximum in the mean's coefficients, so one start is enough.
    unimodal_links: tuple[str, ...] = ()
    # The family that this one becomes when an own parameter reaches its boundary; that one, and its value.
    limit: str | None = None
    limit_at: tuple[str, float] | None = None
    weights_are: Literal["multipliers", "precisions", "trials"] = "multipliers"
    quasi = False
    # Whether the own parameters are thresholds, reported as coefficients in place of the mean's intercept.
    has_thresholds = False
    # Whether the density can pile up on single rows without bound, so that only a local maximum has meaning.
    spikes = False
    # Whether the values above a hurdle follow a family whose zeros have been cut off.
    truncates = False

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of the predictors after the mean's: the own parameters, and "zero" for a zero part."""
        return self.parameters

    @abstractmethod
    def derivatives(self, y: Response, /, *s: Array) -> Derivatives: ...

    @abstractmethod
    def variance(self, y: Response, /, *s: Array) -> Array:
        """The variance of `y.observed`."""

    @abstractmethod
    def cdf(self, y: Response, /, *s: Array) -> Array:
        """P(Y <= y)."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        """New values with the shape of `s[0]`, for the trials and precisions of `y`."""

    def loglik(self, y: Response, /, *s: Array) -> Array:
        return self.derivatives(y, *s).loglik

    def mean(self, *s: Array) -> Array:
        return from_scale(self.scale, s[0])

    def row_mean(self, y: Response, /, *s: Array) -> Array:
        """The same as `mean`, unless that depends on the trials of `y`."""
        return self.mean(*s)

    def arithmetic_mean(self, *s: Array) -> Array:
        """The same as `mean`, unless that is geometric."""
        return self.mean(*s)

    def cdf_below(self, y: Response, /, *s: Array) -> Array:
        """P(Y < y)."""
        if self.support.measure == "density":
            return self.cdf(y, *s)
        if self.support.measure == "mixed":
            return np.where(y.values > 0, self.cdf(y, *s), 0)
        return np.where(y.values > 0, self.cdf(y.with_values(np.maximum(y.values - 1, 0)), *s), 0)

    def draw_above_zero(self, rng: np.random.Generator, *s: Array) -> Array | None:
        """Draws given that they are not zero, for a family whose other values are not whole numbers."""
        return None

    def own_values(self, *own: Array) -> dict[str, Array]:
        """The own parameters as users know them, from their working scale."""
        return {name: np.exp(s) for name, s in zip(self.parameters, own, strict=True)}

    def with_known_dispersion(self) -> "Family":
        """The family as it is fitted when the spec gives `c_hat`."""
        return self

    def rough_means(self, y: Response) -> Array:
        """A guess at each row's mean from that row alone, inside the range of every link."""
        return y.observed

    def own_starts(self, y: Response) -> list[Array]:
        """A starting value for each own parameter on its working scale, with a last axis of 1."""
        return [np.zeros(1) for _ in self.parameters]

    def starts(self, y: Response, means: Array) -> list[list[Array]]:
        """Guesses, the safest first: the mean itself, then each part on its working scale."""
        own, overall = self.own_starts(y), means.mean(axis=-1, keepdims=True)
        return [[overall, *own], [(means + overall) / 2, *own]]


class Glm(Family):
    """A family that R's `glm` or `glm.nb` fits: it has a deviance and an expected information."""

    # Whether R scales the standard errors by Pearson's dispersion, and so uses t and F.
    estimates_dispersion = False

    @abstractmethod
    def information(self, y: Response, /, *s: Array) -> Array:
        """Each row's expected information about the mean's working scale."""

    @abstractmethod
    def unit_deviance(self, y: Response, /, *s: Array) -> Array: ...

    def dispersion(self, *own: Array) -> Array:
        """The factor by which the own parameters multiply the variance function."""
        return np.ones(1)

    def starts(self, y: Response, means: Array) -> list[list[Array]]:
        """Also `glm`'s own start, so that where there are several maxima the one that R finds is found."""
        usual = super().starts(y, means)
        return [*usual, [means, *usual[0][1:]]]

    def with_known_dispersion(self) -> "Glm":
        known = copy(self)
        known.estimates_dispersion = self.estimates_dispersion and not self.quasi
        return known

    def least_squares_target(self, y: Response) -> Array | None:
        """The values whose squared residuals the family minimises under the identity link, if it does."""
        return None
