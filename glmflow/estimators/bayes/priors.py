"""Prior distributions, as densities of the unbounded values that the sampler moves."""

from collections.abc import Callable
from dataclasses import dataclass
from math import exp, inf, isfinite, log, log1p, tanh

import numpy as np
from scipy.special import betaln

from glmflow.arrays import Array
from glmflow.estimators.bayes.distributions import GammaDensity, NormalDensity, StudentDensity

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

    @property
    def is_truncated(self) -> bool:
        """Whether its range cuts the distribution short."""
        if self.name == "lkj" or not isfinite(self.low):
            return False
        return isfinite(self.high) or self.name not in POSITIVE_ONLY

    def working_density(self) -> LogDensity:
        """Of the value, its log, or its logit within the range, whichever is unbounded."""
        density = self._distribution().kernel
        low = self.low
        width = self.high - self.low

        def of_log(s: float) -> tuple[float, float]:
            excess = exp(s)
            value, slope = density(low + excess)
            return value + s, slope * excess + 1

        def of_logit(s: float) -> tuple[float, float]:
            share = 1 / (1 + exp(-s))
            value, slope = density(low + width * share)
            return value + 2 * log(share) - s, slope * width * share * (1 - share) + 1 - 2 * share

        return of_logit if isfinite(width) else of_log if isfinite(low) else density

    def _distribution(self) -> NormalDensity | StudentDensity | GammaDensity:
        if self.name == "normal":
            return NormalDensity(*self.arguments)
        # An exponential is a gamma of shape 1, and a Cauchy a t with one degree of freedom.
        kind = GammaDensity if self.name in POSITIVE_ONLY else StudentDensity
        return kind._make((1, *self.arguments)[-len(kind._fields) :])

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

    @np.errstate(all="ignore")  # its range may hold too little of it to measure
    def pdf(self, values: Array, effects: int = 2) -> Array:
        """At values within its range. Under LKJ, of any one correlation among so many `effects`."""
        if self.name == "lkj":
            shape = self._beta_shape(effects, 0)
            return np.asarray(np.exp((shape - 1) * np.log1p(-(values**2)) - betaln(0.5, shape)))
        whole = self._distribution()
        kernels = np.array([whole.kernel(x)[0] for x in values.tolist()])
        return np.asarray(
            np.exp(kernels + whole.log_constant()) / (whole.above(self.low) - whole.above(self.high))
        )

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        whole = self._distribution()
        return whole.exceeded_with(rng.uniform(whole.above(self.high), whole.above(self.low), count))
