"""Measurements with heavy tails."""

import numpy as np
from scipy.special import stdtr

from glmflow.arrays import Array
from glmflow.families.base import REALS, Derivatives, Family
from glmflow.families.response import Response
from glmflow.families.special import HALF_LOG_2PI, stirling_error
from glmflow.families.words import FamilyWords

LOG_2 = float(np.log(2))


class Student(Family):
    """Student's t with scale sigma and nu degrees of freedom. Agrees with `glmmTMB`'s `t_family`."""

    name = "student"
    mistaken_names = ("t", "t_family")
    links = ("identity",)
    scale = "identity"
    support = REALS
    parameters = ("sigma", "nu")
    limit = "gaussian"
    limit_at = ("nu", np.inf)
    spikes = True
    words = FamilyWords(
        "Student's t",
        "Student",
        "μσν",
        "σ is the scale, and ν the degrees of freedom.",
        dispersion_symbol="σ",
    )

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        mu, log_sigma, log_nu = s
        nu = np.exp(log_nu)
        precision = np.exp(-2 * log_sigma)
        residual = y.values - mu
        # By Legendre's duplication formula, the gamma functions leave only two of Stirling's errors.
        constant, slope, rest = (e[0] - 2 * e[1] for e in stirling_error(np.array([log_nu, log_nu - LOG_2])))
        ratio = residual**2 * (precision / nu)
        log_stretch = np.log1p(ratio)
        shrink = 1 / (1 + ratio)
        share = ratio * shrink
        weight = shrink * (precision * (1 + 1 / nu))
        score = weight * residual
        weighted_square = (nu + 1) * share
        by_nu = (weighted_square - nu * log_stretch) / 2
        sigma_nu = nu * share - weighted_square * shrink
        return Derivatives(
            (constant - HALF_LOG_2PI - log_sigma) - (nu + 1) / 2 * log_stretch,
            [score, weighted_square - 1, slope + by_nu],
            {
                (0, 0): weight * (share - shrink),
                (0, 1): -2 * score * shrink,
                (0, 2): score * (share - 1 / (nu + 1)),
                (1, 1): -2 * weighted_square * shrink,
                (1, 2): sigma_nu,
                (2, 2): slope + rest + by_nu + (sigma_nu - share) / 2,
            },
        )

    def variance(self, y: Response, /, *s: Array) -> Array:
        """Infinite unless nu is above 2."""
        room = 1 - 2 * np.exp(-s[2])
        return np.where(room > 0, np.exp(2 * s[1]) / np.where(room > 0, room, 1), np.inf) + 0 * s[0]

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(stdtr(np.exp(s[2]), (y.values - s[0]) * np.exp(-s[1])))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        return np.asarray(s[0] + np.exp(s[1]) * rng.standard_t(np.exp(s[2]), s[0].shape))

    def own_starts(self, y: Response) -> list[Array]:
        return [np.log(y.values.std(axis=-1, keepdims=True)), np.full(1, np.log(10))]

    def starts(self, y: Response, means: Array) -> list[list[Array]]:
        """From least squares with light tails, and from the median with heavy ones."""
        log_sd, log_nu = self.own_starts(y)
        median = np.sort(means)[..., len(y) // 2, None]
        typical = np.sort(np.abs(means - median))[..., len(y) // 2, None]
        log_typical = np.log(np.where(typical > 0, typical, np.exp(log_sd)))
        return [[means, log_sd - 0.3, log_nu], [median, log_typical, np.full(1, np.log(3))]]
