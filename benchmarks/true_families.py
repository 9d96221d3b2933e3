"""Draws from each family, and their true means. They use numpy alone, and so owe nothing to glmflow."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, gamma, gammaln, logit, poch, softmax

from glmflow.arrays import Array

Rng = np.random.Generator

TRIALS = 12
CUTS = np.array([-1.0, 0.2, 1.2])
END_CUT = 1.8


@dataclass(frozen=True)
class Truth:
    """`draw` takes the mean (for `ordinal`, the predictor) and a factor on the family's own parameter."""

    link: str
    draw: Callable[[Rng, Array, Array], ArrayLike]
    low: float = 0.0
    high: float = np.inf
    left: str = "y"
    # The chance of a zero, for families that have zeros of their own.
    zero: Callable[[Array, Array], Array] | None = None
    is_truncated: bool = False  # whether those zeros are cut off
    mean: Callable[[Array, Array], Array] = lambda m, k: m  # of the response


def _tweedie(rng: Rng, mean: Array, own: Array) -> Array:
    """With the power 1.5, a Poisson number of exponential amounts."""
    return rng.gamma(rng.poisson(2 * np.sqrt(mean) / own), own * np.sqrt(mean) / 2)


def _beta(rng: Rng, mean: Array, own: Array) -> Array:
    return rng.beta(8 * own * mean, 8 * own * (1 - mean))


def _compois_chances(mean: Array, own: Array) -> Array:
    """(rows, counts from 0), with nu at twice `own`. The rate that gives the mean is found by bisection."""
    counts = np.arange(60)
    log_rate = np.zeros(len(mean))
    for step in 16 / 2 ** np.arange(40):
        chances = softmax(log_rate[:, None] * counts - 2 * own[:, None] * gammaln(counts + 1), axis=1)
        log_rate += step * np.sign(mean - chances @ counts)
    return np.asarray(chances)


def _compois(rng: Rng, mean: Array, own: Array) -> Array:
    return np.sum(_compois_chances(mean, own).cumsum(axis=1) < rng.uniform(size=(len(mean), 1)), axis=1)


def _ordbeta(rng: Rng, mean: Array, own: Array) -> Array:
    hidden = rng.logistic(logit(mean))
    return np.select([hidden < -END_CUT, hidden > END_CUT], [0, 1], _beta(rng, mean, own))


def _ordbeta_mean(mean: Array, own: Array) -> Array:
    above_zero, one = expit(logit(mean) + END_CUT), expit(logit(mean) - END_CUT)
    return np.asarray(one + (above_zero - one) * mean)


NEGBIN = Truth(
    "log",
    lambda rng, m, k: rng.negative_binomial(3 * k, 3 * k / (3 * k + m)),
    zero=lambda m, k: (3 * k / (3 * k + m)) ** (3 * k),
)
POISSON = Truth("log", lambda rng, m, k: rng.poisson(m), zero=lambda m, k: np.exp(-m))
SUCCESSES = f"cbind(y, {TRIALS} - y)"
BINOMIAL = Truth(
    "logit",
    lambda rng, m, k: rng.binomial(TRIALS, m),
    high=1,
    left=SUCCESSES,
    zero=lambda m, k: (1 - m) ** TRIALS,
)
TRUTHS = {
    "gaussian": Truth("identity", lambda rng, m, k: rng.normal(m, 0.5 * k), low=-np.inf),
    "student": Truth("identity", lambda rng, m, k: m + 0.5 * k * rng.standard_t(4, len(m)), low=-np.inf),
    "lognormal": Truth("log", lambda rng, m, k: rng.lognormal(np.log(m), 0.5 * k)),
    "gamma": Truth("log", lambda rng, m, k: rng.gamma(4 * k, m / (4 * k))),
    "inverse_gaussian": Truth("log", lambda rng, m, k: rng.wald(m, 20 * k)),
    "weibull": Truth(
        "log", lambda rng, m, k: m * rng.weibull(2 * k), mean=lambda m, k: m * gamma(1 + 0.5 / k)
    ),
    "cox": Truth("log", lambda rng, m, k: 10 * rng.exponential(1 / m) ** 0.5),
    "tweedie": Truth("log", _tweedie, zero=lambda m, k: np.exp(-2 * np.sqrt(m) / k)),
    "beta": Truth("logit", _beta, high=1),
    "ordbeta": Truth("logit", _ordbeta, high=1, mean=_ordbeta_mean),
    "poisson": POISSON,
    "quasipoisson": POISSON,
    "negbin": NEGBIN,
    "nbinom1": Truth(
        "log",
        lambda rng, m, k: rng.negative_binomial(m / (1.5 * k), 1 / (1 + 1.5 * k)),
        zero=lambda m, k: (1 + 1.5 * k) ** (-m / (1.5 * k)),
    ),
    "compois": Truth("log", _compois, zero=lambda m, k: _compois_chances(m, k)[:, 0]),
    "truncated_poisson": replace(POISSON, low=1, is_truncated=True),
    "truncated_negbin": replace(NEGBIN, low=1, is_truncated=True),
    "binomial": BINOMIAL,
    "quasibinomial": BINOMIAL,
    "betabinomial": Truth(
        "logit",
        lambda rng, m, k: rng.binomial(TRIALS, _beta(rng, m, k)),
        high=1,
        left=SUCCESSES,
        zero=lambda m, k: poch(8 * k * (1 - m), TRIALS) / poch(8 * k, TRIALS),
    ),
    "ordinal": Truth(
        "logit", lambda rng, m, k: np.searchsorted(CUTS, rng.logistic(m, k)) + 1, low=1, high=len(CUTS) + 1
    ),
}
