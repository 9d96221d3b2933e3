"""Positive measurements whose variance grows with their mean."""

import numpy as np
from scipy.special import gammainc, log_ndtr, ndtr

from glmflow.arrays import Array
from glmflow.families.base import POSITIVE, Derivatives, Glm
from glmflow.families.response import Response
from glmflow.families.special import HALF_LOG_2PI, stirling_error
from glmflow.families.words import Advice, FamilyWords


def _of_rows(y: Response, log_mu: Array, log_own: Array) -> tuple[Array, Array]:
    return log_mu, y.plus_log_precision(log_own)


class _Skewed(Glm):
    """A family whose own parameter is the reciprocal of its dispersion. A row's precision multiplies it."""

    scale = "log"
    support = POSITIVE
    weights_are = "precisions"
    estimates_dispersion = True

    def dispersion(self, *own: Array) -> Array:
        return np.exp(-own[0])

    def own_starts(self, y: Response) -> list[Array]:
        log_mean = np.log(y.values.mean(axis=-1, keepdims=True))
        return [-np.log(self.unit_deviance(y, log_mean).mean(axis=-1, keepdims=True))]


class Gamma(_Skewed):
    """Variance mu^2 / shape. Agrees with `glm`, but the shape is its maximum-likelihood value."""

    name = "gamma"
    links = ("inverse", "log", "identity", "sqrt")
    parameters = ("shape",)
    unimodal_links = ("inverse", "log")
    statsmodels_name = "Gamma"
    words = FamilyWords(
        "gamma", "Gamma", "μk", "k is the shape: the variance is μ²/k.", dispersion_symbol="k"
    )
    advice = Advice(for_other_shape="lognormal")

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        log_mu, log_shape = _of_rows(y, *s)
        shape = np.exp(log_shape)
        log_ratio = y.log - log_mu
        score = shape * np.expm1(log_ratio)
        misfit = shape * log_ratio - score
        error, slope, curvature = stirling_error(log_shape)
        return Derivatives(
            misfit - y.log + (log_shape / 2 - HALF_LOG_2PI - error),
            [score, misfit + (0.5 - slope)],
            {(0, 0): -shape - score, (0, 1): score, (1, 1): misfit - (slope + curvature)},
        )

    def information(self, y: Response, /, *s: Array) -> Array:
        return y.times_precision(np.exp(s[1]))

    def unit_deviance(self, y: Response, /, *s: Array) -> Array:
        log_ratio = y.log - s[0]
        return y.times_precision(2 * (np.expm1(log_ratio) - log_ratio))

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.exp(2 * s[0] - y.plus_log_precision(s[1]))

    def cdf(self, y: Response, /, *s: Array) -> Array:
        log_mu, log_shape = _of_rows(y, *s)
        return np.asarray(gammainc(np.exp(log_shape), y.values * np.exp(log_shape - log_mu)))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        log_mu, log_shape = _of_rows(y, *s)
        # A small shape can draw a value that underflows to zero, outside the support.
        return np.maximum(rng.gamma(np.exp(log_shape), np.exp(log_mu - log_shape)), np.finfo(float).tiny)


class InverseGaussian(_Skewed):
    """Variance mu^3 / lambda. Agrees with `glm`."""

    name = "inverse_gaussian"
    links = ("inverse_squared", "inverse", "log", "identity")
    parameters = ("lambda",)
    unimodal_links = ("inverse_squared", "inverse")
    statsmodels_name = "InverseGaussian"
    words = FamilyWords(
        "inverse Gaussian", "Inverse Gaussian", "μλ", "The variance is μ³/λ.", dispersion_symbol="λ"
    )
    advice = Advice(for_other_shape="lognormal")

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        log_mu, log_lambda = _of_rows(y, *s)
        excess = np.expm1(y.log - log_mu)
        weight = np.exp(log_lambda) / y.values
        misfit = -weight * excess**2 / 2
        information = weight * (excess + 1)
        score = information * excess
        return Derivatives(
            misfit + log_lambda / 2 - (1.5 * y.log + HALF_LOG_2PI),
            [score, misfit + 0.5],
            {(0, 0): -information - 2 * score, (0, 1): score, (1, 1): misfit},
        )

    def information(self, y: Response, /, *s: Array) -> Array:
        return y.times_precision(np.exp(s[1] - s[0]))

    def unit_deviance(self, y: Response, /, *s: Array) -> Array:
        return y.times_precision(np.expm1(y.log - s[0]) ** 2 / y.values)

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.exp(3 * s[0] - y.plus_log_precision(s[1]))

    def cdf(self, y: Response, /, *s: Array) -> Array:
        log_mu, log_lambda = _of_rows(y, *s)
        root = np.exp((log_lambda - y.log) / 2)
        ratio = np.exp(y.log - log_mu)
        mirrored = np.exp(2 * np.exp(log_lambda - log_mu) + log_ndtr(-root * (ratio + 1)))
        return np.asarray(ndtr(root * (ratio - 1)) + mirrored)

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        return np.asarray(rng.wald(np.exp(s[0]), y.times_precision(np.exp(s[1]))))
