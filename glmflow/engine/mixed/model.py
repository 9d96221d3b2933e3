"""A batch of mixed models, and the joint density of their data and spherical effects u."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.covariance import CorrelatedCovariance
from glmflow.engine.cross import PRODUCT_CELLS, Cross
from glmflow.engine.linalg import diagonals
from glmflow.engine.mixed.cholesky import BlockCholesky, Factorisation
from glmflow.engine.mixed.structure import Pattern, SparsityPattern
from glmflow.engine.mixed.term import EffectTerm
from glmflow.engine.objective import SHARING_MEMBERS, Pair, Tile, own_rows, weighted
from glmflow.engine.problem import Batch, Problem
from glmflow.families.base import Derivatives

if TYPE_CHECKING:
    from glmflow.engine.mixed.precisions import Precision

# A row's own standard deviation, in units: with less, the likelihood's derivatives are lost to rounding.
LEAST_LINEAR_SCATTER = 1e-4
LEAST_SCATTER = 1e-3
USUAL_SCATTER = 0.5


class Floor(NamedTuple):
    """Past this `value` of a family's own parameter, on this `side`, the likelihood is taken as flat."""

    slot: int
    value: float
    side: float
    inside: float  # a value from which a search can find a maximum on either side


@dataclass(frozen=True, eq=False)
class MixedModel:
    """The mean's predictor is eta = X beta + A u, with A = Z Lambda(theta) and u normal of precision P.

    The parameters are the coefficients of `problem`, then the theta of each of `terms`.
    """

    problem: Problem  # the fixed part alone, with its rows in the structure's order
    batch: Batch
    structure: Pattern
    terms: Sequence[EffectTerm]
    unit: float  # a large change in the mean's predictor
    dense: int = 0  # how many of the last effects belong to columns that all rows share, as a smooth's do
    # (members, dense): those with a flat prior, which is how REML integrates out the mean's coefficients.
    flat: Mask | None = None

    @property
    def size(self) -> int:
        """The number of parameters."""
        return int(self.batch.masks.shape[1])

    @property
    def dense_span(self) -> slice:
        """The place of the dense effects in u."""
        return slice(self.structure.size - self.dense, None)

    @cached_property
    def linear(self) -> bool:
        """Whether the log density is quadratic in the mean, so that Laplace's method is exact."""
        return self.problem.likelihood.is_normal(self.problem.y)

    @cached_property
    def only_sigma(self) -> bool:
        """Whether it is a linear model with one residual variance."""
        return self.problem.is_least_squares

    @cached_property
    def scale(self) -> float:
        """Multiplies every tolerance. Under 1 where tiny weights shrink the whole log-likelihood."""
        return 1.0 if self.problem.weights is None else min(1.0, float(self.problem.weights.mean()))

    @cached_property
    def in_mean(self) -> Mask:
        """Which parameters are beta."""
        return np.asarray(np.arange(self.size) < self.problem.mean.slots.stop)

    @cached_property
    def constants(self) -> Mask:
        """Which parameters are the family's own, without a formula."""
        return np.isin(np.arange(self.size), [own.first for own in self.problem.predictors if own.constant])

    @cached_property
    def scales(self) -> Mask:
        """Which parameters make a covariance singular when they are zero."""
        scales = np.zeros(self.size, bool)
        for term in self.terms:
            scales[term.slots] = term.covariance.scales
        return scales

    @cached_property
    def correlated(self) -> dict[int, CorrelatedCovariance]:
        """The covariances of the terms whose levels are correlated, by their positions."""
        covariances = enumerate(term.covariance for term in self.terms)
        return {t: own for t, own in covariances if isinstance(own, CorrelatedCovariance)}

    @cached_property
    def floor(self) -> Floor | None:
        """Where a correlated effect has a level for each row, and so could take all the family's scatter."""
        problem = self.problem
        follows_rows = any(self.terms[t].grouping.sizes.max() == 1 for t in self.correlated)
        if not (follows_rows and problem.likelihood.family.parameters and problem.predictors[1].constant):
            return None
        eta, own, *others = problem.likelihood.starts(problem.y)[0]
        weights = (problem.likelihood.expected(problem.y, eta, own + k, *others).second[0, 0] for k in (0, 1))
        here, beside = (np.log(np.mean(np.abs(weight))) for weight in weights)
        if not abs(beside - here) > 0.9:  # the scatter of counts has a floor of its own
            return None
        scatters = self.unit * np.array(
            [LEAST_LINEAR_SCATTER if self.linear else LEAST_SCATTER, USUAL_SCATTER]
        )
        value, inside = np.mean(own) - (2 * np.log(scatters) + here) / (beside - here)
        return Floor(problem.predictors[1].first, value, np.sign(beside - here), inside)

    def is_floored(self, x: Array, members: Index) -> Mask:
        """(members, parameters)."""
        floored = np.zeros(x.shape, bool)
        if self.floor is not None:
            slot, value, side, _ = self.floor
            floored[:, slot] = (side * (x[:, slot] - value) > 0) & self.batch.masks[members, slot]
        return floored

    @cached_property
    def crosses(self) -> dict[Pair, Cross]:
        """What makes X_k' W X_j, for each pair of predictors with k <= j."""
        columns = [predictor.columns for predictor in self.problem.predictors]
        fits_in_memory = self.problem.size**2 * len(self.problem.y) <= PRODUCT_CELLS
        shared = len(self.batch) >= SHARING_MEMBERS and fits_in_memory
        count = len(columns)
        return {(k, j): columns[k].cross(columns[j], shared) for k in range(count) for j in range(k, count)}

    def factors(self, x: Array, members: Index) -> list[Array]:
        """Each term's Lambda (members, effects, effects), at parameters `x` (members, size)."""
        factors = [term.factor(x) for term in self.terms]
        if self.flat is not None:
            diagonals(factors[-1])[...] += self.flat[members]
        return factors


class JointDensity:
    """The density of the data and u, as a function of u, for some members at their parameters `x`.

    Its logarithm is sum(l) - u'Pu / 2, where l is each row's log density. That is minus half of lme4's
    penalised deviance. P is diagonal, with 1, or 0 for an effect with a flat prior; but a correlated term has
    its own block among `precisions`, and adds half of that block's log determinant.
    """

    def __init__(self, model: MixedModel, x: Array, members: Index) -> None:
        problem = model.problem
        self.model = model
        self.floored = model.is_floored(x, members)
        self.x = x = x if model.floor is None else np.where(self.floored, model.floor.value, x)
        self.terms = model.terms
        self.etas = problem.etas(x)  # without the effects
        self.factors = model.factors(x, members)
        # Each term's part of A, as (members, effects, rows).
        self.loadings = [f.mT @ term.columns for f, term in zip(self.factors, self.terms, strict=True)]
        self.prior_precision = np.ones((len(x), model.structure.size))
        if model.flat is not None:
            self.prior_precision[:, model.dense_span] -= model.flat[members]
        self.precisions: dict[int, Precision] = {}
        for t, covariance in model.correlated.items():
            from glmflow.engine.mixed.precisions import precision_at

            self.precisions[t] = precision_at(covariance.correlation, covariance.t(x[:, self.terms[t].slots]))
        self._half_log_determinant = sum(own.log_determinant for own in self.precisions.values()) / 2
        whole = slice(None)
        self._tile = Tile(whole, whole, *own_rows(problem, model.batch, members, problem.y, whole))

    def derivatives(self, eta: Array) -> Derivatives:
        """Each row's log density and its derivatives, unweighted, where the mean's predictor is `eta`."""
        return self.model.problem.likelihood.derivatives(self._tile.y, eta, *self.etas[1:])

    def weighted(self, values: Array) -> Array:
        """`values` times the rows' prior weights, as (..., members, rows)."""
        return weighted(values, self._tile, np.shape(values)[:-2] + self.etas[0].shape)

    def prior_times(self, u: Array) -> Array:
        """Pu, from (members, effects)."""
        product = self.prior_precision * u
        for t, precision in self.precisions.items():
            span = self.terms[t].span
            product[:, span] = precision.times(u[:, None, span])[:, 0]
        return product

    def log_prior(self, u: Array, prior_times_u: Array) -> Array:
        return np.asarray(self._half_log_determinant - np.vecdot(prior_times_u, u) / 2)

    def a_times(self, u: Array) -> Array:
        """Au as (members, rows), from (members, effects)."""
        parts = [term.z_times(f @ term.part(u)) for f, term in zip(self.factors, self.terms, strict=True)]
        return sum(parts[1:], parts[0])

    def a_transpose_times(self, values: Array) -> Array:
        """A' values as (members, any, effects), from (members, any, rows)."""
        return self.lambda_transpose_times([term.z_transpose_times(values) for term in self.terms])

    def lambda_transpose_times(self, by_term: Sequence[Array]) -> Array:
        """Lambda' times each term's (members, any, effects, levels), as (members, any, all effects)."""
        parts = [f.mT[:, None] @ own for f, own in zip(self.factors, by_term, strict=True)]
        return np.concatenate([part.reshape(*part.shape[:2], prod(part.shape[2:])) for part in parts], axis=2)

    def cholesky(self, weights: Array) -> Factorisation:
        """Of H = P + A'WA, minus the Hessian in u, for the working `weights` W (members, rows)."""
        structure = self.model.structure
        prior = self.prior_precision[:, structure.border]
        return factorised(structure, self.loadings, weights, prior, self.precisions)


def factorised(
    structure: Pattern,
    loadings: Sequence[Array],
    weights: Array,
    prior: Array,
    precisions: "dict[int, Precision]",
) -> Factorisation:
    """`prior` is P's diagonal in the border."""
    if isinstance(structure, SparsityPattern):
        return BlockCholesky(structure, loadings, weights, prior)
    from glmflow.engine.mixed.graph import GraphPattern
    from glmflow.engine.mixed.graph_cholesky import GraphCholesky

    assert isinstance(structure, GraphPattern)
    return GraphCholesky(structure, loadings, weights, prior, precisions)
