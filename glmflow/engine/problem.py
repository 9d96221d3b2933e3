"""What the engine is given."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.random_effect import RandomEffect
from glmflow.families.base import Glm
from glmflow.families.likelihood import Likelihood
from glmflow.families.response import Response


@dataclass(frozen=True, eq=False)
class Predictor:
    """A linear predictor: `columns` times the coefficients from position `first` on, plus `offset`."""

    columns: ModelMatrix
    first: int = 0
    offset: Array | None = None
    constant: bool = False  # an own parameter without a formula: its one column is all ones

    @staticmethod
    def own(rows: int, first: int) -> "Predictor":
        return Predictor(ModelMatrix(np.ones((1, rows))), first, constant=True)

    def take(self, rows: Index) -> "Predictor":
        offset = None if self.offset is None else self.offset[rows]
        return replace(self, columns=ModelMatrix(self.columns.values.take(rows, axis=1)), offset=offset)

    @cached_property
    def slots(self) -> slice:
        return slice(self.first, self.first + len(self.columns))

    def at(self, x: Array, rows: slice | Index = slice(None)) -> Array:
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
    random: tuple[RandomEffect, ...] = ()
    # Sets of the mean's columns whose coefficients are independent normals with one variance: a smooth each.
    penalised: tuple[Index, ...] = ()
    marginal: bool = False  # whether smooths are integrated out of the likelihood, as random effects are
    reml: bool = False  # whether estimates, but never the likelihood, come from REML

    @property
    def mean(self) -> Predictor:
        return self.predictors[0]

    @property
    def fixed_size(self) -> int:
        """The predictors' coefficients, which the parameters of the random effects follow."""
        return sum(len(predictor.columns) for predictor in self.predictors)

    @property
    def thresholds(self) -> slice:
        """The coefficients that stand for the mean's intercept; none in most families."""
        family, first = self.likelihood.family, self.predictors[0].slots.stop
        return slice(first, first + family.has_thresholds * len(family.parameters))

    @cached_property
    def random_slots(self) -> list[slice]:
        ends = accumulate((len(effect.entries[0]) for effect in self.random), initial=self.fixed_size)
        return [slice(first, stop) for first, stop in pairwise(ends)]

    @property
    def size(self) -> int:
        """The length of a vector of coefficients."""
        return int(self.random_slots[-1].stop) if self.random else self.fixed_size

    @property
    def integrates_effects(self) -> bool:
        """Whether its likelihood is an integral over normal effects: those of groups, or of smooths."""
        return bool(self.random) or (self.marginal and bool(self.penalised))

    @cached_property
    def plain(self) -> bool:
        """Whether R's `glm`, `glm.nb` or `gam` could fit its models."""
        constant = all(own.constant for own in self.predictors[1:])
        return isinstance(self.likelihood.family, Glm) and constant and not self.integrates_effects

    @property
    def estimates_dispersion(self) -> bool:
        """Whether standard errors are scaled by Pearson's dispersion, so that tests use t and F."""
        family = self.likelihood.family
        return self.plain and isinstance(family, Glm) and family.estimates_dispersion

    def take(self, rows: Index) -> "Problem":
        """The problem on some of its rows, which may repeat. Groups with no row left are dropped."""
        return replace(
            self,
            y=self.y.take(rows),
            predictors=tuple(predictor.take(rows) for predictor in self.predictors),
            weights=None if self.weights is None else self.weights[rows],
            random=tuple(effect.regrouped(effect.codes[rows], rows) for effect in self.random),
        )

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
