"""Families in which the response, or its logarithm, is a location plus a spread times an error."""

from abc import abstractmethod

from glmflow.arrays import Array
from glmflow.families.base import Derivatives, Family
from glmflow.families.links import Curve, Probability
from glmflow.families.response import Response


class LocationScale(Family):
    """The mean's predictor is the location. Such a family can be censored."""

    errors: Probability  # the link whose inverse is their distribution function
    own_power: int  # the own parameter to this power is in proportion to 1 / spread

    @abstractmethod
    def standardise(self, y: Response, /, *s: Array) -> tuple[Array, Array]:
        """Each row's error z, and 1 / spread."""

    def chained(self, of_z: Curve, z: Array, inverse_spread: Array) -> Derivatives:
        """A function of the error, with its derivatives taken on to the predictors."""
        value, slope, curvature = of_z
        stretch = slope + curvature * z
        return Derivatives(
            value,
            [-inverse_spread * slope, self.own_power * z * slope],
            {
                (0, 0): inverse_spread**2 * curvature,
                (0, 1): -self.own_power * inverse_spread * stretch,
                (1, 1): z * stretch,
            },
        )
