"""The distributions behind priors. scipy.stats has no slopes, which the sampler's inner loop needs.

Their kernels work on single floats: a model has few parameters, and numpy's overhead would exceed the
arithmetic. `kernel` is the log density up to `log_constant`, with its slope; `above` is P(X > x).
"""

from math import lgamma, log, log1p, pi
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, gammaincc, gammainccinv, ndtr, ndtri, stdtr, stdtrit

from glmflow.arrays import Array


class NormalDensity(NamedTuple):
    mean: float
    sd: float

    def kernel(self, x: float) -> tuple[float, float]:
        mean, sd = self
        z = (x - mean) / sd
        return -z * z / 2, -z / sd

    def log_constant(self) -> float:
        return -log(self.sd) - log(2 * pi) / 2

    def above(self, x: float) -> float:
        return float(ndtr((self.mean - x) / self.sd))

    def exceeded_with(self, chance: Array) -> Array:
        return np.asarray(self.mean - self.sd * ndtri(chance))


class StudentDensity(NamedTuple):
    df: float
    location: float
    scale: float

    def kernel(self, x: float) -> tuple[float, float]:
        df, location, scale = self
        gap = x - location
        spread = df * scale * scale
        return -(df + 1) / 2 * log1p(gap * gap / spread), -(df + 1) * gap / (spread + gap * gap)

    def log_constant(self) -> float:
        return -float(betaln(self.df / 2, 0.5)) - log(self.df) / 2 - log(self.scale)

    def above(self, x: float) -> float:
        return float(stdtr(self.df, (self.location - x) / self.scale))

    def exceeded_with(self, chance: Array) -> Array:
        return np.asarray(self.location - self.scale * stdtrit(self.df, chance))


class GammaDensity(NamedTuple):
    shape: float
    rate: float

    def kernel(self, x: float) -> tuple[float, float]:
        shape, rate = self
        return (shape - 1) * log(x) - rate * x, (shape - 1) / x - rate

    def log_constant(self) -> float:
        return self.shape * log(self.rate) - lgamma(self.shape)

    def above(self, x: float) -> float:
        return float(gammaincc(self.shape, self.rate * x))

    def exceeded_with(self, chance: Array) -> Array:
        return np.asarray(gammainccinv(self.shape, chance) / self.rate)
