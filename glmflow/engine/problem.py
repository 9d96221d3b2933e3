"""What the engine is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.columns import Columns
from glmflow.families.base import Glm
from glmflow.families.likelihood import Likelihood
from glmflow.families.response import Response


@dataclass(frozen=True, eq=False)
class Predictor:
    """A linear predictor: `columns` times the coefficients from position `first` on, plus `offset`."""

    columns: Columns
    first: int = 0
    offset: Array | None = None
    constant: bool = False  # an own parameter without a formula: its one column is all ones

    @staticmethod
    def own(rows: int, first: int) -> "Predictor":
        return Predictor(Columns(np.ones((1, rows))), first, constant=True)

    @property
    def slots(self) -> slice:
        return slice(self.first, self.first + len(self.columns))

    def at(self, x: Array, rows: slice = slice(None)) -> Array:
        """Its value for coefficients `x`; with a last axis of 1 if it is the same for all rows."""
        values = self.columns.values
        eta = x[..., self.slots] @ (values[:, :1] if self.constant else values[:, rows])
        return eta if self.offset is None else eta + self.offset[rows]


@dataclass(frozen=True, eq=False)
class Problem:
    """A likelihood, and the pool of columns from which models are drawn. The mean's predictor comes first."""

    likelihood: Likelihood
    y: Response
    predictors: tuple[Predictor, ...]
    weights: Array | None = None  # multiply each row's log density

    @property
    def size(self) -> int:
        """The length of a vector of coefficients."""
        return max(predictor.first + len(predictor.columns) for predictor in self.predictors)

    @cached_property
    def plain(self) -> bool:
        """Whether R's `glm` or `glm.nb` could fit its models."""
        own = self.predictors[1:]
        return isinstance(self.likelihood.family, Glm) and all(p.constant and p.offset is None for p in own)

    @property
    def estimates_dispersion(self) -> bool:
        """Whether standard errors are scaled by Pearson's dispersion, so that tests use t and F."""
        family = self.likelihood.family
        return self.plain and isinstance(family, Glm) and family.estimates_dispersion

    def etas(self, x: Array, rows: slice = slice(None)) -> list[Array]:
        return [predictor.at(x, rows) for predictor in self.predictors]


@dataclass(frozen=True, eq=False)
class Batch:
    """Models to fit together. Every array has one row for each member."""

    masks: Mask  # (members, coefficients): which are estimated
    held: Array | None = None  # the values of those that are not, if other than 0
    start: Array | None = None  # a guess near the maximum; others are tried if it fails
    weights: Array | None = None  # (members, rows): multiply the log densities; 0 leaves a row out
    responses: Array | None = None  # (members, rows): replace the values of the response

    def __len__(self) -> int:
        return len(self.masks)

    def take(self, members: Index | Mask | slice) -> "Batch":
        arrays = (getattr(self, field.name) for field in fields(self))
        return Batch(*(None if array is None else array[members] for array in arrays))  # type: ignore[arg-type]

    def fixed_values(self) -> Array:
        """The coefficients that are not estimated, with zeros for those that are."""
        return np.zeros(self.masks.shape) if self.held is None else np.where(self.masks, 0, self.held)


class Ending(IntEnum):
    """How a fit ended. Up to SEPARATED, its log-likelihood is the maximum or the supremum."""

    CONVERGED = 0
    BOUNDARY = 1  # a parameter outside the mean ran to the end of its range
    EDGE = 2  # a fitted mean lies at the end of the link's range
    SEPARATED = 3  # a coefficient of the mean is infinite
    NOT_CONVERGED = 4
    NO_START = 5  # no coefficients keep every mean in range
    EXACT = 6  # the residuals are zero, so the density is unbounded


@dataclass(frozen=True, eq=False)
class Fits:
    """The fits of a batch. Every array has one row for each member."""

    masks: Mask  # what was estimated, once aliased columns were dropped
    coefficients: Array  # one that is infinite in the limit holds the large value that it reached
    variances: Array  # inf for those; 0 for a coefficient that was not estimated
    loglik: Array
    endings: Index
    roots: Array | None = None  # (members, coefficients, any): the covariance is root @ root.T

    def __len__(self) -> int:
        return len(self.loglik)

    @property
    def usable(self) -> Mask:
        return self.endings <= Ending.SEPARATED

    def arrays(self) -> dict[str, np.ndarray]:
        return {f.name: array for f in fields(self) if (array := getattr(self, f.name)) is not None}

    def take(self, members: Index | Mask | slice) -> "Fits":
        return replace(self, **{name: array[members] for name, array in self.arrays().items()})

    def put(self, members: Index | Mask | slice, other: "Fits") -> None:
        for name, array in self.arrays().items():
            array[members] = getattr(other, name)

    @staticmethod
    def blank(members: int, size: int, roots: bool) -> "Fits":
        return Fits(
            np.zeros((members, size), bool),
            np.zeros((members, size)),
            np.zeros((members, size)),
            np.full(members, np.nan),
            np.full(members, Ending.NO_START, np.intp),
            np.zeros((members, size, size)) if roots else None,
        )

    @staticmethod
    def join(parts: Sequence["Fits"]) -> "Fits":
        if len(parts) == 1:
            return parts[0]
        return Fits(**{name: np.concatenate([getattr(p, name) for p in parts]) for name in parts[0].arrays()})
