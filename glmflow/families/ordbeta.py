"""Proportions that may be exactly 0 or 1: the ordered beta model.

Kubinec (2023), Political Analysis 31, 519-536.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np
from scipy.special import expit, log_expit, logit

from glmflow.arrays import Array, Mask
from glmflow.families.base import Derivatives, Family, Quantity
from glmflow.families.beta import Beta
from glmflow.families.links import Link
from glmflow.families.response import Response
from glmflow.families.support import Support
from glmflow.families.words import FamilyWords, Objection

CLOSED_PROPORTIONS = Support(
    "proportions from 0 to 1",
    "mixed",
    lambda y: (y >= 0) & (y <= 1),
    "Divide a percentage by 100. For successes out of trials, use `family: binomial`.",
    masses=(0, 1),
)
ENDS = {"cut_zero": 0, "cut_one": 1}


class OrderedBeta(Family):
    """With eta the logit of mu, P(y > 0) = expit(eta - cut_zero) and P(y = 1) = expit(eta - cut_one).

    The values between are beta, with mean mu and precision phi. Agrees with `glmmTMB`.
    """

    name = "ordbeta"
    mistaken_names = ("ordered_beta",)
    links = unimodal_links = ("logit",)
    scale = "logit"
    support = CLOSED_PROPORTIONS
    parameters = ("phi", *ENDS)
    has_linked_mean = False
    words = FamilyWords(
        "ordered beta",
        "OrderedBeta",
        "μφab",
        "Values between 0 and 1 are beta, with mean μ and precision φ. The log odds of a value above 0 are "
        "logit(μ) − a, and those of a 1 are logit(μ) − b.",
        dispersion_symbol="φ",
        rows_counted="values between 0 and 1",
        mean_holds="(apart from its 0s and 1s)",
    )
    _beta = Beta()

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        eta, log_phi, low, high = s
        above_zero = (y.values > 0).astype(float)
        is_one = (y.values == 1).astype(float)
        between = above_zero - is_one
        loglik, (by_eta, by_phi), second = self._beta.derivatives(y.without_ends, eta, log_phi)
        # The chance of a value between is P(y > 0) P(y < 1) (1 - exp(low - high)), so the cuts stand apart.
        low_score, low_curvature, of_low = _logistic(eta - low, between, trials=(y.values < 1).astype(float))
        high_score, high_curvature, of_high = _logistic(eta - high, is_one, trials=above_zero)
        width = -np.expm1(low - high)
        widening = between * (1 - width) / width
        gap_curvature = -widening / width
        return Derivatives(
            between * (loglik + np.log(width)) + of_low + of_high,
            [
                between * by_eta + low_score + high_score,
                between * by_phi,
                -low_score - widening,
                widening - high_score,
            ],
            {
                (0, 0): between * second[0, 0] + low_curvature + high_curvature,
                (0, 1): between * second[0, 1],
                (1, 1): between * second[1, 1],
                (0, 2): -low_curvature,
                (0, 3): -high_curvature,
                (2, 2): low_curvature + gap_curvature,
                (2, 3): -gap_curvature,
                (3, 3): high_curvature + gap_curvature,
            },
        )

    def mean(self, *s: Array) -> Array:
        _, between, one = _chances(*s)
        return np.asarray(one + between * expit(s[0]))

    def variance(self, y: Response, /, *s: Array) -> Array:
        zero, between, one = _chances(*s)
        mean = self.mean(*s)
        inside = self._beta.variance(y, *s[:2]) + (expit(s[0]) - mean) ** 2
        return np.asarray(zero * mean**2 + between * inside + one * (1 - mean) ** 2)

    def cdf(self, y: Response, /, *s: Array) -> Array:
        zero, between, _ = _chances(*s)
        return np.where(y.values < 1, zero + between * self._beta.cdf(y, *s[:2]), 1)

    def cdf_below(self, y: Response, /, *s: Array) -> Array:
        return np.where(y.values < 1, super().cdf_below(y, *s), 1 - _chances(*s)[2])

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        zero, _, one = _chances(*s)
        between = self._beta.draw(rng, y, *s[:2])
        place = rng.uniform(size=between.shape)
        return np.select([place < zero, place > 1 - one], [0.0, 1.0], between)

    def own_values(self, *own: Array) -> dict[str, Array]:
        return {"phi": np.exp(own[0]), **dict(zip(ENDS, own[1:], strict=True))}

    def rough_means(self, y: Response) -> Array:
        return y.without_ends.values

    def own_starts(self, y: Response) -> list[Array]:
        centre = logit(self.rough_means(y).mean(axis=-1, keepdims=True))
        zeros, ones = (np.sum(y.values == end, axis=-1, keepdims=True) + 0.5 for end in ENDS.values())
        rows = len(y) + 1.5
        return [np.log([3.0]), centre + logit(zeros / rows), centre - logit(ones / rows)]

    def objection_to(self, key: str) -> Objection | None:
        if key == "dispersion":
            return None
        mend = "Remove it. For zeros with predictors of their own, and no ones, give `hurdle` to `beta`."
        return Objection("a cut point already sets its share of zeros", mend)

    def for_response(self, y: Response, levels: Sequence[str], link: Link, *, has_dispersion: bool) -> Family:
        """Where no value is 1, its likelihood is of the same kind as that of a hurdle or a Tweedie."""
        if (y.values == 1).any():
            return self
        without_ones = copy(self)
        without_ones.support = replace(self.support, masses=(0,))
        return without_ones

    def part_quantities(self) -> dict[str, Quantity]:
        return {"mean": Quantity(self._beta.mean, self.scale)}

    def informs_dispersion(self, values: Array) -> Mask:
        return (values > 0) & (values < 1)

    def boundary_clause(self, name: str, *, rises: bool) -> str | None:
        if name in ENDS and rises == ENDS[name]:
            return f"No value is {ENDS[name]}, so `{name}` has no finite estimate"
        return super().boundary_clause(name, rises=rises)


def _logistic(log_odds: Array, successes: Array, trials: Array) -> tuple[Array, Array, Array]:
    """The score, curvature and log-likelihood of one trial, or of none."""
    log_chance = log_expit(log_odds)
    chance, rest = np.exp(log_chance), np.exp(log_chance - log_odds)
    failures = trials - successes
    loglik = trials * log_chance - failures * log_odds
    return successes * rest - failures * chance, -trials * chance * rest, loglik


def _chances(eta: Array, _: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """Of a 0, of a value between, and of a 1."""
    one = expit(eta - high)
    return expit(low - eta), np.maximum(expit(eta - low) - one, 0), one
