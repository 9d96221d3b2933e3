"""The seam for a smooth's basis: its columns, and its penalties. `registry` lists the bases."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol, Self

from glmflow.arrays import Array, Index


class Splines(Protocol):
    """Functions of a smooth's standardised covariates."""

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


class SmoothBasis(ABC):
    """A value of `bs`. Its columns are the penalty's null space less the constant, then the curved ones."""

    name: str  # as written in `bs`
    label: str  # in a message
    least_k: int  # for one variable
    most_variables = 1

    @abstractmethod
    def splines(self, points: DistinctPoints, k: int) -> Splines:
        """The curved part of the basis of size `k`, in the form whose penalty is the identity."""

    def with_period(self, period: float) -> "SmoothBasis | None":
        """This basis, repeating after `period`. None if it does not repeat."""
        return None

    def period(self, covariates: Array) -> float | None:
        """After which it repeats, if it does, when fitted to `covariates` (variables, rows)."""
        return None

    def places(self, distinct: Array) -> int:
        """The largest `k` that the `distinct` points (variables, points) allow."""
        return int(distinct.shape[1])

    def straight_columns(self, variables: int) -> int:
        """How many of the covariates themselves are columns, which no penalty shrinks."""
        return variables

    def penalties(self, first: int, width: int) -> list[slice]:
        """For each smoothing parameter, the columns that it puts under a ridge.

        Of a smooth's `width` columns, those before `first` are not penalised.
        """
        return [slice(first, width)] if first < width else []
