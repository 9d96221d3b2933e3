"""The seam for a kind of spline, of which smooths are built. `registry` lists the kinds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from glmflow.arrays import Array, Index


class Splines(Protocol):
    """Functions of a smooth's standardised covariates."""

    @property
    def knots(self) -> Array: ...

    def at(self, points: Array) -> Array:
        """(splines, points), from (variables, points)."""

    def combined(self, mixture: Array) -> Self:
        """One spline for each row of `mixture` (any, splines)."""


@dataclass(frozen=True, eq=False)
class DistinctPoints:
    """Where a smooth is observed, as (variables, points), sorted."""

    given: Array  # in the data's units
    standardised: Array
    unit: float  # in the data, of a standardised distance of 1
    counts: Index  # of the rows at each point


class SplineBasis(ABC):
    """A value of `bs`. Its columns are the penalty's null space less the constant, then the curved ones."""

    name: str  # as written in `bs`
    label: str  # in a message
    least_k: int  # for one variable
    most_variables = 1
    shrinks = False  # whether the straight part has a small penalty too

    @abstractmethod
    def splines(self, points: DistinctPoints, k: int) -> Splines:
        """The curved part of the basis of size `k`, in the form whose penalty is the identity."""

    def with_period(self, period: float) -> "SplineBasis | None":
        """This basis, repeating after `period`. None if it does not repeat."""
        return None

    def period(self, covariates: Array) -> float | None:
        """After which it repeats, if it does, when fitted to `covariates` (variables, rows)."""
        return None

    def places(self, distinct: Array) -> int:
        """The largest `k` that the `distinct` points (variables, points) allow."""
        return int(distinct.shape[1])

    def straight_columns(self, variables: int) -> int:
        """How many of the covariates themselves are columns, which have no curvature to penalise."""
        return variables

    def nodes(self, splines: Splines, ends: Array, count: int) -> Array:
        """The points whose values are the coefficients of a tensor product's margin, standardised.

        `count` is its number of columns, and `ends` are the least and the greatest point.
        """
        return np.linspace(ends[0], ends[1], count)
