"""Counts with no upper limit."""

import numpy as np
from scipy.special import betainc, expit, pdtr, xlogy

from glmflow.arrays import Array
from glmflow.families.base import COUNTS, NON_NEGATIVE, Derivatives, Family, Glm
from glmflow.families.response import ZERO, Response
from glmflow.families.special import poisson_draws
from glmflow.families.words import Advice, FamilyWords


class _Counts(Glm):
    scale = "log"
    support = COUNTS

    def rough_means(self, y: Response) -> Array:
        mean = y.values.mean(axis=-1, keepdims=True)
        return np.asarray(y.values + np.where(mean > 0, np.minimum(mean, 1), 1) / 10)


class Poisson(_Counts):
    """Counts whose variance is their mean. Agrees with `glm`."""

    name = "poisson"
    links = unimodal_links = ("log", "identity", "sqrt")
    statsmodels_name = "Poisson"
    words = FamilyWords("Poisson", "Poisson", "μ")
    advice = Advice(
        for_more_scatter="negbin",
        for_less_scatter="compois",
        for_other_shape="negbin",
        for_no_zeros="truncated_poisson",
    )

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        mu = np.exp(s[0])
        loglik = y.values * s[0]
        loglik -= mu
        loglik -= y.log_factorial
        return Derivatives(loglik, [y.values - mu], {(0, 0): np.negative(mu, out=mu)})

    def information(self, y: Response, /, *s: Array) -> Array:
        return np.exp(s[0])

    def unit_deviance(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(2 * (xlogy(y.values, y.values) - y.values * (s[0] + 1) + np.exp(s[0])))

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.exp(s[0])

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(pdtr(y.values, np.exp(s[0])))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        return poisson_draws(rng, np.exp(s[0]))


class QuasiPoisson(Poisson):
    """Poisson estimates, with a variance that is any multiple of the mean. Agrees with `glm`."""

    name = "quasipoisson"
    support = NON_NEGATIVE
    has_likelihood = False
    estimates_dispersion = True
    weights_are = "precisions"
    words = FamilyWords("quasi-Poisson", "Quasi-Poisson", "μφ", "The variance is φμ.")

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        loglik, (score,), second = super().derivatives(y, *s)
        weighted = y.times_precision
        return Derivatives(weighted(loglik), [weighted(score)], {(0, 0): weighted(second[0, 0])})

    def information(self, y: Response, /, *s: Array) -> Array:
        return y.times_precision(super().information(y, *s))

    def unit_deviance(self, y: Response, /, *s: Array) -> Array:
        return y.times_precision(super().unit_deviance(y, *s))

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.exp(y.plus_log_precision(s[0], -1))


class NegativeBinomial(_Counts):
    """Counts with variance mu + mu^2 / theta. Agrees with `MASS::glm.nb`."""

    name = "negbin"
    mistaken_names = ("nb", "negative_binomial", "negative binomial")
    aliases = ("nbinom2",)
    links = ("log", "sqrt", "identity")
    parameters = ("theta",)
    unimodal_links = ("log",)
    limit = "poisson"
    limit_at = ("theta", np.inf)
    statsmodels_name = "NegativeBinomial"
    words = FamilyWords(
        "negative binomial with quadratic variance",
        "NegBin",
        "μθ",
        "The variance is μ + μ²/θ.",
        dispersion_symbol="θ",
    )
    advice = Advice(
        for_more_scatter="nbinom1",
        for_less_scatter="compois",
        for_other_shape="nbinom1",
        for_no_zeros="truncated_negbin",
    )

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        log_mu, log_theta = s
        rising, rising_slope, rising_curvature = (0, 0, 0) if y is ZERO else y.rising_ratio(log_theta)
        theta = np.exp(log_theta)
        ratio = np.exp(log_mu - log_theta)
        log_stretch = np.log1p(ratio)
        shrink = 1 / (1 + ratio)
        share = ratio * shrink
        total = y.values + theta
        fitted = total * share
        curvature = fitted * shrink
        theta_stretch, theta_share = theta * log_stretch, theta * share
        cross = curvature - theta_share
        return Derivatives(
            rising - y.log_factorial + y.values * log_mu - total * log_stretch,
            [y.values - fitted, rising_slope - theta_stretch + fitted],
            {
                (0, 0): -curvature,
                (0, 1): cross,
                (1, 1): rising_curvature - theta_stretch + theta_share - cross,
            },
        )

    def information(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(1 / (np.exp(-s[0]) + np.exp(-s[1])))

    def unit_deviance(self, y: Response, /, *s: Array) -> Array:
        mu, theta = np.exp(s[0]), np.exp(s[1])
        stretch = (y.values + theta) * np.log1p((y.values - mu) / (mu + theta))
        return np.asarray(2 * (xlogy(y.values, y.values) - y.values * s[0] - stretch))

    def statsmodels_options(self, *own: Array) -> dict[str, float]:
        return {"alpha": np.exp(-own[0]).item()}

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(np.exp(s[0]) + np.exp(2 * s[0] - s[1]))

    def cdf(self, y: Response, /, *s: Array) -> Array:
        # The complementary form keeps its digits as theta runs to infinity.
        log_theta = _short_of_overflow(*s)
        return np.asarray(1 - betainc(y.values + 1, np.exp(log_theta), expit(s[0] - log_theta)))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        log_theta = _short_of_overflow(*s)
        return poisson_draws(rng, rng.gamma(np.exp(log_theta), np.exp(s[0] - log_theta)))


def _short_of_overflow(log_mu: Array, log_theta: Array) -> Array:
    """So far above the mean, a greater theta changes no digit: the counts are Poisson's."""
    return np.asarray(np.minimum(log_theta, np.maximum(log_mu, 0) + 40))


class LinearNegativeBinomial(Family):
    """Variance mu (1 + phi): a negative binomial whose theta is mu / phi. Agrees with `glmmTMB`."""

    name = "nbinom1"
    links = unimodal_links = ("log",)
    scale = "log"
    support = COUNTS
    parameters = ("phi",)
    limit = "poisson"
    limit_at = ("phi", 0)
    _negbin = NegativeBinomial()
    words = FamilyWords(
        "negative binomial with linear variance",
        "NegBin1",
        "μφ",
        "The variance is μ(1 + φ).",
        dispersion_symbol="φ",
    )
    advice = Advice(
        for_more_scatter="negbin",
        for_less_scatter="compois",
        for_other_shape="negbin",
        for_no_zeros="truncated_negbin",
    )

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        loglik, (by_mu, by_theta), second = self._negbin.derivatives(y, s[0], s[0] - s[1])
        cross = second[0, 1] + second[1, 1]
        return Derivatives(
            loglik,
            [by_mu + by_theta, -by_theta],
            {(0, 0): second[0, 0] + second[0, 1] + cross, (0, 1): -cross, (1, 1): second[1, 1]},
        )

    def variance(self, y: Response, /, *s: Array) -> Array:
        return self._negbin.variance(y, s[0], s[0] - s[1])

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return self._negbin.cdf(y, s[0], s[0] - s[1])

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        return self._negbin.draw(rng, y, s[0], s[0] - s[1])

    def rough_means(self, y: Response) -> Array:
        return self._negbin.rough_means(y)

    def own_starts(self, y: Response) -> list[Array]:
        ratio = y.values.var(axis=-1, keepdims=True) / self.rough_means(y).mean(axis=-1, keepdims=True)
        return [np.log(np.maximum(ratio / 2, 1))]
