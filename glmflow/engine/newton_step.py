"""What Newton's method needs to know at a point, for each member of a batch."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import solve


class NewtonStep(NamedTuple):
    """The objective at a point, and the way from there to the maximum of its quadratic approximation.

    With gradient g and Hessian H, the direction is -H^-1 g. Boyd & Vandenberghe (2004), Convex
    Optimization, section 9.5.
    """

    value: Array  # (members,)
    direction: Array  # (members, size)
    decrement: Array  # g' direction / 2: half the squared Newton decrement, which a full step should gain
    resolution: Array  # the least gain that is worth pursuing, or that the arithmetic can resolve

    @staticmethod
    def solving(roots: Array, value: Array, gradient: Array, resolution: Array | float) -> "NewtonStep":
        """From `roots` (members, size, size) of -H^-1, as `inverse_root` gives them."""
        return NewtonStep.along(solve(roots, gradient), value, gradient, resolution)

    @staticmethod
    def along(direction: Array, value: Array, gradient: Array, resolution: Array | float) -> "NewtonStep":
        decrement = np.vecdot(direction, gradient) / 2
        return NewtonStep(value, direction, decrement, np.full(len(value), resolution))

    @staticmethod
    def failed(members: int, size: int) -> "NewtonStep":
        """At points where the objective has no value."""
        value = np.full(members, np.nan)
        return NewtonStep(value, np.zeros((members, size)), np.zeros(members), np.zeros(members))

    @property
    def is_finite(self) -> Mask:
        return np.isfinite(self.value + self.decrement)

    @property
    def length(self) -> Array:
        """The largest change that a full step makes to any entry."""
        return np.asarray(np.abs(self.direction).max(axis=1, initial=0))

    def take(self, members: Index | Mask) -> "NewtonStep":
        return NewtonStep._make(part[members] for part in self)

    def put(self, members: Index | Mask, other: "NewtonStep") -> None:
        for own, given in zip(self, other, strict=True):
            own[members] = given

    def where(self, chosen: Mask, other: "NewtonStep") -> "NewtonStep":
        """A copy, in which the `chosen` members have `other`'s step."""
        return NewtonStep._make(
            np.where(chosen, new.T, old.T).T for old, new in zip(self, other, strict=True)
        )
