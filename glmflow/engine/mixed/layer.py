"""The effects as a layer on the mean's predictor: eta gains Au, with A = Z Lambda and u standard normal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.cross import PRODUCT_CELLS, Cross
from glmflow.engine.least_squares import is_linear
from glmflow.engine.mixed.factor import Factor
from glmflow.engine.mixed.grouping import Grouping
from glmflow.engine.mixed.structure import Structure
from glmflow.engine.objective import SHARING_MEMBERS, Tile, own_rows, weighted
from glmflow.engine.problem import Batch, Problem
from glmflow.families.base import Derivatives


@dataclass(frozen=True, eq=False)
class Term:
    """Effects that share a grouping. Lambda is the sum of `patterns` times the parameters at `slots`."""

    grouping: Grouping
    span: slice
    columns: Array  # Z as (effects, rows); (1, 1) for an intercept alone
    slots: Index
    patterns: Array  # (parameters, effects, effects)
    correlated: bool

    def part(self, effects: Array) -> Array:
        """(..., effects, levels), from the vector of all effects."""
        return effects[..., self.span].reshape(*effects.shape[:-1], len(self.columns), self.grouping.count)

    def collect(self, values: Array) -> Array:
        """Z' times (..., rows), as (..., effects, levels)."""
        if self.columns.shape[1] == 1:
            return self.grouping.sum(values)[..., None, :]
        if self.grouping.count == 1 and values.shape[-1] > 1:
            return (values @ self.columns.T)[..., None]
        return self.grouping.sum(values[..., None, :] * self.columns)

    def expand(self, effects: Array) -> Array:
        """Z times (..., effects, levels), as (..., rows)."""
        if self.columns.shape[1] == 1:
            return self.grouping.spread(effects[..., 0, :])
        if self.grouping.count == 1:
            return effects[..., 0] @ self.columns
        return np.asarray(np.einsum("...in,in->...n", self.grouping.spread(effects), self.columns))


@dataclass(frozen=True, eq=False)
class Layer:
    """A batch of mixed models. `problem` holds the fixed part alone, with its rows in the structure's order.

    The parameters are its coefficients, then those of `terms`. The last `dense` effects belong to columns
    that all rows share. Of those, `flat` marks the ones without a prior, which is how REML integrates out
    the mean's coefficients.
    """

    problem: Problem
    batch: Batch
    structure: Structure
    terms: Sequence[Term]
    unit: float  # a large change in the mean's predictor
    dense: int = 0
    flat: Mask | None = None  # (members, dense)

    @property
    def size(self) -> int:
        return int(self.batch.masks.shape[1])

    @cached_property
    def linear(self) -> bool:
        """Whether the log density is quadratic in the mean, so that Laplace's method is exact."""
        return self.problem.likelihood.is_normal(self.problem.y)

    @cached_property
    def only_sigma(self) -> bool:
        """Whether it is a linear model with one residual variance."""
        return is_linear(self.problem)

    @cached_property
    def scale(self) -> float:
        """Under 1 where tiny weights shrink the whole log-likelihood."""
        return 1.0 if self.problem.weights is None else min(1.0, float(self.problem.weights.mean()))

    @cached_property
    def in_mean(self) -> Mask:
        return np.asarray(np.arange(self.size) < self.problem.mean.slots.stop)

    @cached_property
    def constants(self) -> Mask:
        """The own parameters without a formula."""
        return np.isin(np.arange(self.size), [own.first for own in self.problem.predictors if own.constant])

    @cached_property
    def crosses(self) -> dict[tuple[int, int], Cross]:
        columns = [predictor.columns.values for predictor in self.problem.predictors]
        fits_in_memory = self.problem.size**2 * len(self.problem.y) <= PRODUCT_CELLS
        shared = len(self.batch) >= SHARING_MEMBERS and fits_in_memory
        count = len(columns)
        return {(k, j): Cross(columns[k], columns[j], shared) for k in range(count) for j in range(k, count)}

    def factors(self, x: Array, members: Index) -> list[Array]:
        """Each term's (members, effects, effects) Lambda."""
        factors = [np.einsum("mk,kij->mij", x[:, term.slots], term.patterns) for term in self.terms]
        if self.flat is not None:
            np.einsum("mii->mi", factors[-1])[...] += self.flat[members]
        return factors


class Joint:
    """The joint density of the data and the effects u, for some members at their parameters `x`."""

    def __init__(self, layer: Layer, x: Array, members: Index) -> None:
        problem = layer.problem
        self.layer, self.x, self.terms = layer, x, layer.terms
        self.etas = problem.etas(x)
        self.factors = layer.factors(x, members)
        self.loadings = [f.mT @ term.columns for f, term in zip(self.factors, self.terms, strict=True)]
        self.prior = np.ones((len(x), layer.structure.size))
        if layer.flat is not None:
            self.prior[:, -layer.dense :] -= layer.flat[members]
        whole = slice(None)
        self._tile = Tile(whole, whole, *own_rows(problem, layer.batch, members, problem.y, whole))

    def derivatives(self, mean: Array) -> Derivatives:
        """Each row's log density and its derivatives, unweighted."""
        return self.layer.problem.likelihood.derivatives(self._tile.y, mean, *self.etas[1:])

    def weighted(self, values: Array) -> Array:
        """(members, rows)."""
        return weighted(values, self._tile, self.etas[0].shape)

    def expand(self, effects: Array) -> Array:
        """A times (members, effects)."""
        parts = [
            term.expand(f @ term.part(effects)) for f, term in zip(self.factors, self.terms, strict=True)
        ]
        return sum(parts[1:], parts[0])

    def collect(self, values: Array) -> Array:
        """A' times (members, any, rows)."""
        return self.to_effects([term.collect(values) for term in self.terms])

    def to_effects(self, sums: Sequence[Array]) -> Array:
        """Lambda' times each term's (members, any, effects, levels), as (members, any, all effects)."""
        parts = [f.mT[:, None] @ own for f, own in zip(self.factors, sums, strict=True)]
        return np.concatenate([part.reshape(*part.shape[:2], prod(part.shape[2:])) for part in parts], axis=2)

    def factorise(self, weights: Array) -> Factor:
        structure = self.layer.structure
        return Factor(structure, self.loadings, weights, self.prior[:, structure.border])
