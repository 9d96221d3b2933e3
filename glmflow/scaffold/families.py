"""A first guess at the family of a response, from its values alone."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array
from glmflow.checks.dispersion import is_overdispersed

LEAST_MEASUREMENT = 50  # whole numbers that never fall below this are more often grams or days than counts
UNDERDISPERSED = 0.5
SKEWED = 1.0


@dataclass(frozen=True)
class Guess:
    family: str
    reason: str
    link: str | None = None


BINARY = Guess("binomial", "the response has two values, of which the second is the success")


def guess_family(y: Array) -> Guess:
    """For a numeric response that varies and has no missing values."""
    if _looks_counted(y):
        if is_overdispersed("poisson", y.var(ddof=1) / y.mean()):
            return Guess("negbin", "counts whose variance is well above their mean; also try poisson")
        return Guess("poisson", "counts; also try negbin")
    if y.min() > 0 and _skewness(y) > SKEWED:
        if _skewness(np.log(y)) < -SKEWED / 2:
            return Guess("gamma", "positive values with a long right tail; also try lognormal", "log")
        return Guess("lognormal", "positive values with a long right tail; also try gamma")
    return Guess("gaussian", "measurements")


def _looks_counted(y: Array) -> bool:
    if np.any(y != np.round(y)) or not 0 <= y.min() < LEAST_MEASUREMENT:
        return False
    return bool(y.min() <= 1 or y.var(ddof=1) > UNDERDISPERSED * y.mean())


def _skewness(y: Array) -> float:
    return float(np.mean(((y - y.mean()) / y.std()) ** 3))
