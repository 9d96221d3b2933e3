"""Amounts that are often exactly zero: each is the sum of a Poisson number of gamma variables."""

import numpy as np
from scipy.special import expit, gammainc, gammaln, log_expit

from glmflow.arrays import Array
from glmflow.families.base import Derivatives, Family
from glmflow.families.links import Curve
from glmflow.families.response import Response
from glmflow.families.special import HALF_LOG_2PI, poisson_draws
from glmflow.families.support import Support
from glmflow.families.tweedie_series import STRIDE, log_series
from glmflow.families.words import FamilyWords

AMOUNTS = Support(
    "numbers from zero up",
    "mixed",
    lambda y: y >= 0,
    "For negative values, try `family: gaussian`.",
    masses=(0,),
)
MOST_CDF_TERMS = 400


class Tweedie(Family):
    """Variance phi mu^power, with the power between 1 and 2. Agrees with `glmmTMB`.

    The power's working scale t is the logit of r = power - 1; q = 2 - power, and the gammas' shape is q / r.
    """

    name = "tweedie"
    links = unimodal_links = ("log",)
    scale = "log"
    support = AMOUNTS
    parameters = ("phi", "power")
    weights_are = "precisions"
    limit = "gamma"
    limit_at = ("power", 2)
    spikes = True  # at the multiples of phi, as the power falls to 1
    words = FamilyWords(
        "Tweedie", "Tweedie", "μφp", "The variance is φ times μ to the power p.", dispersion_symbol="φ"
    )

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        log_mu, log_phi, t = s = _of_rows(y, *s)
        r, q = expit(t), expit(-t)
        mu = np.exp(log_mu)
        weight = np.exp(-r * log_mu - log_phi)
        score = (y.values - mu) * weight
        positive = np.broadcast_to(y.values > 0, score.shape)
        own = np.empty((6, *score.shape))
        for part, rows, arguments in (
            (_at_zero, ~positive, s),
            (_above_zero, positive, (y.without_zeros.log, *s)),
        ):
            if rows.any():
                own[:, rows] = part(*(np.broadcast_to(x, score.shape)[rows] for x in arguments))
        return Derivatives(
            own[0],
            [score, own[1], own[2]],
            {
                (0, 0): -weight * (q * mu + r * y.values),
                (0, 1): -score,
                (0, 2): -score * log_mu * (q * r),
                (1, 1): own[3],
                (1, 2): own[4],
                (2, 2): own[5],
            },
        )

    def variance(self, y: Response, /, *s: Array) -> Array:
        return np.asarray(np.exp(y.plus_log_precision(s[1], -1) + (1 + expit(s[2])) * s[0]))

    def cdf(self, y: Response, /, *s: Array) -> Array:
        rate, shape, scale = _compound(*_of_rows(y, *s))
        lowest = np.floor(np.maximum(np.sqrt(rate) - 4.5, 0) ** 2)
        width = (np.sqrt(rate) + 3.5) ** 2 - lowest
        stride = np.where(lowest > 0, np.maximum(STRIDE * np.sqrt(rate / (1 + shape)), 1), 1)
        stride = np.maximum(stride, width / MOST_CDF_TERMS)
        below = np.zeros(1)
        total = np.zeros(1)
        log_rate = np.log(rate)
        for k in range(int(np.nanmax(width / stride, initial=0)) + 1):
            j = lowest + k * stride
            chance = np.exp(j * log_rate - rate - gammaln(j + 1))
            below = below + chance * np.where(j > 0, gammainc(j * shape, y.values / scale), 1)
            total = total + chance
        return below / total

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        rate, shape, scale = _compound(*_of_rows(y, *s))
        return _sum_of_gammas(rng, poisson_draws(rng, rate), shape, scale)

    def draw_above_zero(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        """The first of the Poisson's events comes before a time of 1, and the others follow freely."""
        rate, shape, scale = _compound(*_of_rows(y, *s))
        spent = -np.log1p(rng.uniform(size=rate.shape) * np.expm1(-rate))
        return _sum_of_gammas(rng, 1 + poisson_draws(rng, rate - spent), shape, scale)

    def own_values(self, *own: Array) -> dict[str, Array]:
        return {"phi": np.exp(own[0]), "power": 1 + expit(own[1])}

    def rough_means(self, y: Response) -> Array:
        return np.asarray(y.values + y.values.mean(axis=-1, keepdims=True) / 10)

    def own_starts(self, y: Response) -> list[Array]:
        root_mean = np.sqrt(y.values.mean(axis=-1, keepdims=True))
        deviance = 4 * (np.sqrt(y.values) - root_mean) ** 2 / root_mean  # at a power of 1.5
        return [np.log(y.times_precision(deviance).mean(axis=-1, keepdims=True)), np.zeros(1)]


def _of_rows(y: Response, log_mu: Array, log_phi: Array, t: Array) -> tuple[Array, Array, Array]:
    """A row's precision divides phi."""
    return log_mu, y.plus_log_precision(log_phi, -1), t


def _compound(log_mu: Array, log_phi: Array, t: Array) -> tuple[Array, Array, Array]:
    """The Poisson's rate, and the gammas' shape and scale."""
    rate = np.exp(_log_rate(log_mu, log_phi, t)[0])
    return rate, np.exp(-t), np.exp(log_phi + log_expit(t) + expit(t) * log_mu)


def _sum_of_gammas(rng: np.random.Generator, count: Array, shape: Array, scale: Array) -> Array:
    return np.where(count > 0, np.maximum(rng.gamma(count * shape, scale), np.finfo(float).tiny), 0)


def _log_rate(log_mean: Array, log_phi: Array, t: Array) -> Curve:
    """The log of the Poisson's rate at this mean, and its derivatives by t."""
    q = expit(-t)
    r = 1 - q
    return q * log_mean - log_phi - np.log(q), r * (1 - q * log_mean), q * r * (1 - (q - r) * log_mean)


def _at_zero(log_mu: Array, log_phi: Array, t: Array) -> list[Array]:
    """The log density, its derivatives by log phi and t, and their three second derivatives."""
    log_rate, slope, curvature = _log_rate(log_mu, log_phi, t)
    rate = np.exp(log_rate)
    return [-rate, rate, -rate * slope, -rate, rate * slope, -rate * (curvature + slope**2)]


def _above_zero(log_y: Array, log_mu: Array, log_phi: Array, t: Array) -> list[Array]:
    """As `_at_zero`. The log density is the series, less half the scaled deviance."""
    half, half_slope, half_curvature = _half_deviance(log_y, log_mu, log_phi, t)
    log_peak, slope, curvature = _log_rate(log_y, log_phi, t)
    series, (by_peak, by_shape), second = log_series(log_peak, -t)
    peak_t = second[0, 0] * slope - second[0, 1]
    return [
        series - half - log_y - t / 2 - 2 * HALF_LOG_2PI,
        half - by_peak,
        by_peak * slope - by_shape - half_slope - 0.5,
        second[0, 0] - half,
        half_slope - peak_t,
        (peak_t - second[0, 1]) * slope + second[1, 1] + by_peak * curvature - half_curvature,
    ]


def _half_deviance(log_y: Array, log_mu: Array, log_phi: Array, t: Array) -> Curve:
    """With its derivatives by t, in a form that holds as the power nears 1 or 2."""
    r, q = expit(t), expit(-t)
    up, up_slope, up_curvature = _box_cox(q, log_mu - log_y)
    down, down_slope, down_curvature = _box_cox(r, log_y - log_mu)
    value = up + down
    slope = q * down_slope - r * up_slope
    curvature = r**2 * up_curvature + q**2 * down_curvature - q * r * (up_slope + down_slope)
    size = np.exp(q * log_y - log_phi)
    growth = -q * r * log_y
    return (
        size * value,
        size * (slope + growth * value),
        size * (curvature + growth * (2 * slope + (growth + q - r) * value)),
    )


def _box_cox(power: Array, log_x: Array) -> Curve:
    """(x^power - 1) / power, and its derivatives by the log of the power."""
    rise = np.expm1(power * log_x)
    value = rise / power
    steep = log_x * (1 + rise)
    return value, steep - value, steep * (power * log_x - 1) + value
