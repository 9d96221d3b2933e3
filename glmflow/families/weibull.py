"""Times to an event whose hazard rises or falls as a power of the time."""

import numpy as np
from scipy.special import gammaln

from glmflow.arrays import Array
from glmflow.families.base import POSITIVE, Derivatives, Quantity
from glmflow.families.links import Cloglog
from glmflow.families.location_scale import LocationScale
from glmflow.families.response import Response
from glmflow.families.words import Advice, FamilyWords

SD_OF_ERRORS = np.pi / np.sqrt(6)


class Weibull(LocationScale):
    """P(Y > y) = exp(-(y / scale)^shape). Agrees with `survival::survreg`, whose scale is 1 / shape."""

    name = "weibull"
    links = unimodal_links = ("log",)
    scale = "log"
    support = POSITIVE
    parameters = ("shape",)
    has_linked_mean = False
    errors = Cloglog()
    own_power = 1
    words = FamilyWords(
        "Weibull",
        "Weibull",
        "μk",
        "μ is the scale, under which 63% of values lie, and k the shape.",
        dispersion_symbol="k",
        mean_holds_under_dispersion="at a given shape",
    )
    advice = Advice(for_other_shape="lognormal")

    def standardise(self, y: Response, /, *s: Array) -> tuple[Array, Array]:
        shape = np.exp(s[1])
        return (y.log - s[0]) * shape, shape

    def derivatives(self, y: Response, /, *s: Array) -> Derivatives:
        z, shape = self.standardise(y, *s)
        hazard = np.exp(z)
        loglik, (by_scale, by_shape), second = self.chained((z - hazard, 1 - hazard, -hazard), z, shape)
        return Derivatives(loglik + s[1] - y.log, [by_scale, by_shape + 1], second)

    def mean(self, *s: Array) -> Array:
        return np.asarray(np.exp(s[0] + gammaln(1 + np.exp(-s[1]))))

    def variance(self, y: Response, /, *s: Array) -> Array:
        power = np.exp(-s[1])
        return np.asarray(self.mean(*s) ** 2 * np.expm1(gammaln(1 + 2 * power) - 2 * gammaln(1 + power)))

    def cdf(self, y: Response, /, *s: Array) -> Array:
        return -np.expm1(-np.exp(self.standardise(y, *s)[0]))

    def draw(self, rng: np.random.Generator, y: Response, /, *s: Array) -> Array:
        # A small shape can draw a value that underflows to zero, outside the support.
        values = np.exp(s[0]) * rng.weibull(np.exp(s[1]), s[0].shape)
        return np.maximum(values, np.finfo(float).tiny)

    def own_starts(self, y: Response) -> list[Array]:
        return [np.log(SD_OF_ERRORS / y.log.std(axis=-1, keepdims=True))]

    def part_quantities(self) -> dict[str, Quantity]:
        return {"mean": Quantity(self.mean, self.scale)}
