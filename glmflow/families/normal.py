"""The normal distribution, of the response or of its logarithm."""

import numpy as np
from scipy.special import ndtr

from glmflow.arrays import Array
from glmflow.families.base import POSITIVE, REALS, Derivatives, Glm
from glmflow.families.links import Link, Probit
from glmflow.families.location_scale import LocationScale
from glmflow.families.response import Response
from glmflow.families.special import HALF_LOG_2PI
from glmflow.families.words import Advice, FamilyWords


def _log_sd(y: Response, log_sigma: Array) -> Array:
    return log_sigma if y.precision is None else log_sigma - np.log(y.precision) / 2


class Gaussian(Glm, LocationScale):
    """Measurements with constant variance. Agrees with `lm` and `glm`."""

    name = "gaussian"
    mistaken_names = ("normal",)
    links: tuple[str, ...] = ("identity", "log", "sqrt", "inverse")
    scale = "identity"
    support = REALS
    parameters = ("sigma",)
    unimodal_links = ("identity",)
    weights_are = "precisions"
    estimates_dispersion = True
    has_normal_errors = True
    errors = Probit()
    own_power = -1
    statsmodels_name: str | None = "Gaussian"
    words = FamilyWords("Gaussian", "Normal", "μσ", "σ is the standard deviation.", dispersion_symbol="σ")
    advice = Advice(for_other_shape="student", for_skew="lognormal", for_proportions="ordbeta")

    def least_squares_target(self, y: Response) -> Array:
        return y.values

    def standardise(self, y: Response, /, *s: Array) -> tuple[Array, Array]:
        inverse_sd = np.exp(-_log_sd(y, s[1]))
        return (self.least_squares_target(y) - s[0]) * inverse_sd, inverse_sd

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        log_sd = _log_sd(y, s[1])
        precision = np.exp(-2 * log_sd)
        residual = self.least_squares_target(y) - s[0]
        score = residual * precision
        squared = residual * score
        return Derivatives(
            -squared / 2 - (log_sd + HALF_LOG_2PI),
            [score, squared - 1],
            {(0, 0): -precision, (0, 1): -2 * score, (1, 1): -2 * squared},
        )

    def information(self, y: Response, /, *s: Array) -> Array:
        return np.exp(-2 * _log_sd(y, s[1]))

    def unit_deviance(self, y: Response, /, *s: Array) -> Array:
        return (self.least_squares_target(y) - s[0]) ** 2 * (1 if y.precision is None else y.precision)

    def dispersion(self, *own: Array) -> Array:
        return np.exp(2 * own[0])

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.exp(2 * _log_sd(y, s[1])) + np.zeros_like(s[0])

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(ndtr(self.standardise(y, *s)[0]))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        return np.asarray(rng.normal(s[0], np.exp(_log_sd(y, s[1]))))

    def latent_variance(self, link: Link, y: Response, /, *own: Array) -> float | None:
        return float(np.mean(np.exp(2 * _log_sd(y, own[0])))) if link.name == "identity" else None

    def rough_means(self, y: Response) -> Array:
        return self.least_squares_target(y)

    def own_starts(self, y: Response) -> list[Array]:
        centre = self.least_squares_target(y).mean(axis=-1, keepdims=True)
        return [np.log(self.unit_deviance(y, centre).mean(axis=-1, keepdims=True)) / 2]


class Lognormal(Gaussian):
    """Measurements whose logarithm is normal. Agrees with `lm(log(y) ~ x)`, so `mean` is geometric."""

    name = "lognormal"
    links = ("identity",)
    support = POSITIVE
    models_logarithm = True
    statsmodels_name = None
    words = FamilyWords(
        "lognormal",
        "Lognormal",
        "μσ",
        "μ and σ are the mean and standard deviation of the logarithm.",
        dispersion_symbol="σ",
    )
    advice = Advice(for_other_shape="gamma")

    def least_squares_target(self, y: Response) -> Array:
        return y.log

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        of_log = super().derivatives(y, *s)
        return of_log._replace(loglik=of_log.loglik - y.log)

    def mean(self, *s: Array) -> Array:
        return np.exp(s[0])

    def arithmetic_mean(self, *s: Array) -> Array:
        return np.exp(s[0] + np.exp(2 * s[1]) / 2)

    def variance(self, y: Response, /, *s: Array) -> Array:
        of_log = super().variance(y, *s)
        return np.asarray(np.expm1(of_log) * np.exp(2 * s[0] + of_log))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        return np.exp(super().draw(rng, y, *s))
