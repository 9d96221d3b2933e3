"""Prior distributions, as densities of the unbounded values that the sampler moves.

They work on single floats: a model has few parameters, and numpy's overhead would exceed the arithmetic.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, inf, isfinite, log, log1p, tanh
from typing import Any

import numpy as np

from glmflow.arrays import Array

LogDensity = Callable[[float], tuple[float, float]]  # up to a constant, and its slope

ARGUMENTS = {
    "normal": ("mean", "sd"),
    "student_t": ("df", "location", "scale"),
    "cauchy": ("location", "scale"),
    "exponential": ("rate",),
    "gamma": ("shape", "rate"),
    "lkj": ("eta",),
}
SIGNED_ARGUMENTS = ("mean", "location")
POSITIVE_ONLY = ("exponential", "gamma")
TINY = 1e-100


@dataclass(frozen=True)
class Prior:
    """A distribution with Stan's arguments, cut to its parameter's range."""

    name: str
    arguments: tuple[float, ...]
    low: float = -inf
    high: float = inf

    def __str__(self) -> str:
        return f"{self.name}({', '.join(f'{value + 0:.12g}' for value in self.arguments)})"

    def working_density(self) -> LogDensity:
        """Of the value, its log, or its logit within the range, whichever is unbounded."""
        density, low, width = self._density(), self.low, self.high - self.low

        def of_log(s: float) -> tuple[float, float]:
            excess = exp(s)
            value, slope = density(low + excess)
            return value + s, slope * excess + 1

        def of_logit(s: float) -> tuple[float, float]:
            share = 1 / (1 + exp(-s))
            value, slope = density(low + width * share)
            return value + 2 * log(share) - s, slope * width * share * (1 - share) + 1 - 2 * share

        return of_logit if isfinite(width) else of_log if isfinite(low) else density

    def _density(self) -> LogDensity:
        match self.name, self.arguments:
            case "normal", (mean, sd):
                return lambda x: (-(((x - mean) / sd) ** 2) / 2, (mean - x) / sd**2)
            case "student_t", (df, location, scale):
                return _student(df, location, scale)
            case "cauchy", (location, scale):
                return _student(1, location, scale)
            case "exponential", (rate,):
                return lambda x: (-rate * x, -rate)
        shape, rate = self.arguments
        return lambda x: ((shape - 1) * log(x) - rate * x, (shape - 1) / x - rate)

    def partial_correlation_density(self, effects: int, given: int) -> LogDensity:
        """Under LKJ, of the inverse tanh of a correlation that is conditional on `given` other effects.

        Lewandowski, Kurowicka & Joe (2009), Journal of Multivariate Analysis 100, section 2.4.
        """
        shape = self._beta_shape(effects, given)
        return lambda s: (-2 * shape * (abs(s) + log1p(exp(-2 * abs(s)))), -2 * shape * tanh(s))

    def _beta_shape(self, effects: int, given: int) -> float:
        """Both shapes of the beta distribution that such a correlation has between -1 and 1."""
        return self.arguments[0] + (effects - 2 - given) / 2

    def draw_partial(self, rng: np.random.Generator, count: int, effects: int, given: int) -> Array:
        """From `partial_correlation_density`."""
        shape = self._beta_shape(effects, given)
        return self.unbounded(2 * rng.beta(shape, shape, count) - 1) / 2

    def unbounded(self, values: Array) -> Array:
        """On the scale of `working_density`."""
        if not isfinite(self.low):
            return values
        above, below = np.maximum([values - self.low, self.high - values], TINY)
        return np.asarray(np.log(above / below if isfinite(self.high) else above))

    def pdf(self, values: Array, effects: int = 2) -> Array:
        """Under LKJ, of any one correlation among so many `effects`."""
        whole = self._distribution(effects)
        inside = (values >= self.low) & (values <= self.high)
        return np.asarray(inside * whole.pdf(values) / (whole.sf(self.low) - whole.sf(self.high)))

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        whole = self._distribution()
        return np.asarray(whole.isf(rng.uniform(whole.sf(self.high), whole.sf(self.low), count)))

    def _distribution(self, effects: int = 2) -> Any:
        from scipy import stats

        if self.name == "lkj":
            return stats.beta(*[self._beta_shape(effects, 0)] * 2, loc=-1, scale=2)
        if self.name in POSITIVE_ONLY:
            *shape, rate = self.arguments
            return stats.gamma(*shape or [1], scale=1 / rate)
        return {"normal": stats.norm, "student_t": stats.t, "cauchy": stats.cauchy}[self.name](
            *self.arguments
        )


def _student(df: float, location: float, scale: float) -> LogDensity:
    spread = df * scale**2

    def density(x: float) -> tuple[float, float]:
        gap = x - location
        return -(df + 1) / 2 * log1p(gap * gap / spread), -(df + 1) * gap / (spread + gap * gap)

    return density
