"""What the engine is given."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.model_matrix import ModelMatrix
from glmflow.engine.penalties import Penalty
from glmflow.engine.random_effect import RandomEffect
from glmflow.families.likelihood import Likelihood
from glmflow.families.response import Response

if TYPE_CHECKING:
    from glmflow.engine.residual_correlation import ResidualCorrelation

STRAIGHT = 1e-7  # of a column's rise: a lesser second difference is rounding


@dataclass(frozen=True, eq=False)
class Predictor:
    """A linear predictor, eta = X beta + offset. X is `columns`; beta starts at coefficient `first`."""

    columns: ModelMatrix
    first: int = 0
    offset: Array | None = None
    constant: bool = False  # an own parameter without a formula: its one column is all ones

    # Whether `at` is `columns` times the coefficients. A mean's need not be: see `nonlinear/predictor.py`.
    is_linear: ClassVar[bool] = True

    @staticmethod
    def own(rows: int, first: int) -> "Predictor":
        return Predictor(ModelMatrix(np.ones((1, rows))), first, constant=True)

    def take(self, rows: Index) -> Self:
        offset = None if self.offset is None else self.offset[rows]
        return replace(self, columns=self.columns.take(rows), offset=offset)

    @cached_property
    def slots(self) -> slice:
        return slice(self.first, self.first + len(self.columns))

    def at(self, x: Array, rows: slice | Index = slice(None)) -> Array:
        """Its value for coefficients `x`; with a last axis of 1 if it is the same for all rows."""
        eta = self.columns.times(x[..., self.slots], slice(1) if self.constant else rows)
        return eta if self.offset is None else eta + self.offset[rows]

    def with_effects(self, x: Array, effects: Sequence[Array]) -> Array:
        """The same for a mean's, with each random effect's `contribution` (..., rows)."""
        return sum(effects, self.at(x))

    def jacobian(self, x: Array) -> Array:
        """The derivatives by its own coefficients. It broadcasts to (..., rows, columns)."""
        return self.columns.values.T

    def model_matrix(self, x: Array) -> ModelMatrix:
        """The `jacobian` at one vector of coefficients."""
        return self.columns

    def is_nearly_straight(self, x: Array, steps: Array) -> bool:
        """Whether it moves about as far, and the same way, on both sides of each of `steps` from `x`."""
        return True

    def rises_evenly(self, probes: Index) -> bool:
        """Whether it does along each run of rows in `probes` (runs, rows), whatever the coefficients."""
        values = self.columns.values if self.offset is None else np.vstack([self.columns.values, self.offset])
        probed = values[:, probes]
        noise = 1e-12 * np.abs(probed).max(axis=-1)
        curvature = np.abs(np.diff(probed, 2)).max(axis=-1)
        return bool((curvature <= STRAIGHT * np.ptp(probed, axis=-1) + noise).all())

    def shares_with(self, effect: int) -> Mask:
        """The columns to whose sum a random effect is added."""
        return np.ones(len(self.columns), bool)


@dataclass(frozen=True, eq=False)
class Problem:
    """A likelihood, and model matrices that pool the columns of all models. The mean's comes first."""

    likelihood: Likelihood
    y: Response
    predictors: tuple[Predictor, ...]
    weights: Array | None = None  # multiply each row's log density
    random: tuple[RandomEffect, ...] = ()
    penalties: tuple[Penalty, ...] = ()  # of the smooths: one for each smoothing parameter
    quadrature: int | None = 1  # nodes for random effects: 1 is Laplace's method, and None as many as matter
    correlation: "ResidualCorrelation | None" = None

    @property
    def mean(self) -> Predictor:
        return self.predictors[0]

    @property
    def penalised(self) -> tuple[Index, ...]:
        """The columns under each penalty. Those of a tensor product's penalties overlap."""
        return tuple(penalty.columns for penalty in self.penalties)

    @cached_property
    def fixed_size(self) -> int:
        """The predictors' coefficients, which the parameters of the random effects follow."""
        return sum(len(predictor.columns) for predictor in self.predictors)

    @property
    def thresholds(self) -> slice:
        """The coefficients that stand for the mean's intercept; none in most families."""
        first = self.mean.slots.stop
        return slice(first, first + len(self.likelihood.family.intercepts))

    @cached_property
    def random_slots(self) -> list[slice]:
        """The place of each random effect's covariance parameters among the coefficients."""
        ends = accumulate((effect.covariance.size for effect in self.random), initial=self.fixed_size)
        return [slice(first, stop) for first, stop in pairwise(ends)]

    @cached_property
    def size(self) -> int:
        """The length of a vector of coefficients."""
        of_correlation = 0 if self.correlation is None else self.correlation.size
        return self.fixed_size + sum(effect.covariance.size for effect in self.random) + of_correlation

    @property
    def rows_are_independent(self) -> bool:
        """Whether the likelihood is a sum over the rows."""
        return not self.integrates_effects and self.correlation is None

    @property
    def integrates_effects(self) -> bool:
        """Whether its likelihood is an integral over the effects of groups."""
        return bool(self.random)

    @cached_property
    def plain(self) -> bool:
        """Whether R's `glm`, `glm.nb` or `gam` could fit its models."""
        constant = all(own.constant for own in self.predictors[1:])
        return self.likelihood.family.has_deviance and constant and self.rows_are_independent

    @property
    def is_glm(self) -> bool:
        """Whether it is `plain`, and has a model matrix."""
        return self.plain and self.mean.is_linear

    @property
    def is_normal_linear(self) -> bool:
        """Whether each row's log density is quadratic in the mean's coefficients."""
        return self.mean.is_linear and self.likelihood.is_normal(self.y)

    @property
    def is_least_squares(self) -> bool:
        """Whether least squares gives the maximum of the likelihood."""
        return self.plain and self.is_normal_linear

    @property
    def unimodal(self) -> bool:
        """Whether the likelihood has one maximum in the mean's coefficients."""
        return self.mean.is_linear and self.likelihood.unimodal

    @property
    def estimates_dispersion(self) -> bool:
        """Whether standard errors are scaled by Pearson's dispersion, so that tests use t and F."""
        return self.plain and self.likelihood.family.estimates_dispersion

    @property
    def has_own_limits(self) -> bool:
        """Whether the predictors after the mean's may run to a limit, where the likelihood is flat.

        A dispersion that scales the errors cannot, and nor can what stands for the mean's intercept.
        """
        return not (self.estimates_dispersion or self.likelihood.family.intercepts)

    def take(self, rows: Index) -> "Problem":
        """The problem on some of its rows, which may repeat. Groups with no row left are dropped."""
        return replace(
            self,
            y=self.y.take(rows),
            predictors=tuple(predictor.take(rows) for predictor in self.predictors),
            weights=None if self.weights is None else self.weights[rows],
            random=tuple(effect.regrouped(effect.codes[rows], rows) for effect in self.random),
            correlation=self.correlation and self.correlation.take(rows),
        )

    def tangent(self, x: Array, seen: Index | None = None) -> "Problem":
        """With a linear mean that agrees with its own at `x`, and at the effects of the rows `seen`."""
        if self.mean.is_linear:
            return self
        from glmflow.engine.nonlinear.tangent import tangent_problem

        return tangent_problem(self, x, seen)

    def etas(self, x: Array, rows: slice = slice(None)) -> list[Array]:
        """Every linear predictor, as (..., rows), for coefficients `x` (..., size)."""
        return [predictor.at(x, rows) for predictor in self.predictors]


@dataclass(frozen=True, eq=False)
class Batch:
    """Models to fit together. Every array has one row for each member."""

    masks: Mask  # (members, coefficients): which are estimated
    held: Array | None = None  # the values of those that are not, if other than 0
    start: Array | None = None  # a guess near the maximum; others are tried if it fails
    weights: Array | None = None  # (members, rows): multiply the log densities; 0 leaves a row out
    responses: Array | None = None  # (members, rows): replace the values of the response
    precisions: Array | None = None  # (members, rows): with `responses`, replace its precisions

    def __len__(self) -> int:
        return len(self.masks)

    def take(self, members: Index | Mask | slice) -> "Batch":
        arrays = (getattr(self, field.name) for field in fields(self))
        return Batch(*(None if array is None else array[members] for array in arrays))  # type: ignore[arg-type]

    def leading(self, size: int) -> "Batch":
        """The batch for the first `size` coefficients."""
        held = None if self.held is None else self.held[:, :size]
        start = None if self.start is None else self.start[:, :size]
        return replace(self, masks=self.masks[:, :size], held=held, start=start)

    def fixed_values(self) -> Array:
        """The coefficients that are not estimated, with zeros for those that are."""
        return np.zeros(self.masks.shape) if self.held is None else np.where(self.masks, 0, self.held)
