"""One effect's conditional distribution in each level of its factor, on Gauss-Hermite nodes.

Given all other effects, the levels are independent, so each has an integral of one dimension. The nodes are
centred on its mode and scaled by its curvature: Liu & Pierce (1994), Biometrika 81, 624-629.
"""

from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from glmflow.arrays import Array
from glmflow.engine.linalg import finite_or_zero
from glmflow.engine.mixed.model import JointDensity

LEAST_LOADING = 1e-7  # in units. Weights are divided by it: less loses them to rounding, more moves the value


class ScalarEffect(NamedTuple):
    """One entry of u in each level of a term. `term` is its place among the model's."""

    term: int
    effect: int

    def span(self, joint: JointDensity) -> slice:
        """Its place in u."""
        term = joint.terms[self.term]
        first = term.span.start + self.effect * term.grouping.count
        return slice(first, first + term.grouping.count)

    def loadings(self, joint: JointDensity) -> Array:
        """Its entry in each row of A, as (members, rows) or (members, 1). Never quite zero."""
        a = joint.loadings[self.term][:, self.effect]
        return np.copysign(np.maximum(np.abs(a), LEAST_LOADING * joint.model.unit), a)


@cache
def gauss_hermite(count: int) -> tuple[Array, Array]:
    """Nodes z, and the logarithms of weights that integrate over dz / sqrt(2 pi); both (count, 1, 1)."""
    z, weights = hermegauss(count)
    log_weights = np.log(weights / weights.sum()) + z**2 / 2
    return z[:, None, None], log_weights[:, None, None]


class LevelPosterior:
    """Where the rest of the mean's predictor is `eta` (members, rows).

    `centre` and `curvature` are (members, levels). Arrays at the nodes have a first axis of nodes.
    """

    def __init__(
        self,
        joint: JointDensity,
        effect: ScalarEffect,
        eta: Array,
        *,
        centre: Array,
        curvature: Array,
        nodes: int,
    ) -> None:
        self.joint = joint
        self.grouping = joint.terms[effect.term].grouping
        self.a = effect.loadings(joint)
        z, log_weights = gauss_hermite(nodes)
        self.u = centre + z / np.sqrt(curvature)
        self.rows = joint.derivatives(eta + self.a * self.grouping.spread(self.u))
        log_mass = self.grouping.sum(joint.weighted(self.rows.loglik)) - self.u**2 / 2 + log_weights
        log_mass[np.isnan(log_mass)] = -np.inf  # a node outside the link's range has no density
        highest = log_mass.max(axis=0)
        mass = np.exp(log_mass - highest)
        total = mass.sum(axis=0)
        self.shares = mass / total
        self.log_integral = np.sum(highest + np.log(total) - np.log(curvature) / 2, axis=1)

    def weighted(self, values: Array) -> Array:
        """A derivative at the nodes, times the prior weights. It is 0 where there is no density."""
        values = self.joint.weighted(np.broadcast_to(values, self.rows.loglik.shape))
        return values if np.isfinite(values.sum()) else finite_or_zero(values)

    def combined(self, multipliers: Array, values: Array) -> Array:
        """(members, rows): the sum over the nodes of each level's `multipliers` times its rows' `values`."""
        return np.asarray(np.einsum("kmn,kmn->mn", self.grouping.spread(multipliers), values))

    def centred(self, values: Array) -> Array:
        """The levels' `values` at the nodes, less their means."""
        return np.asarray(values - np.sum(self.shares * values, axis=0))

    @cached_property
    def scores(self) -> Array:
        return self.weighted(self.rows.first[0])

    @cached_property
    def weights(self) -> Array:
        return -self.weighted(self.rows.second[0, 0])

    @cached_property
    def mean_scores(self) -> Array:
        """The gradient of `log_integral` by eta (Fisher's identity)."""
        return self.combined(self.shares, self.scores)

    @cached_property
    def slope_multipliers(self) -> Array:
        """Summed with these over the nodes, anything gives the slope of its regression on u."""
        deviations = self.centred(self.u)
        return np.asarray(self.shares * deviations / np.sum(self.shares * deviations**2, axis=0))

    @cached_property
    def working_weights(self) -> Array:
        """Minus the slope of each row's score on its predictor, over the level's whole distribution.

        With these for W, eliminating the effect from H leaves the true curvature of `log_integral` in every
        direction that moves a level as its own effect does, and nearly the true one in the others.
        """
        return -self.combined(self.slope_multipliers, self.scores) / self.a

    @cached_property
    def _mean_weights(self) -> Array:
        return self.combined(self.shares, self.weights)

    def score_shares(self, direction: Array) -> Array:
        """How `shares` change as eta moves along `direction` (members, rows)."""
        return np.asarray(self.shares * self.centred(self.grouping.sum(self.scores * direction)))

    def curvature_times(self, direction: Array) -> Array:
        """Minus the Hessian of `log_integral` by eta, times a `direction` (Louis's identity)."""
        return self._mean_weights * direction - self.combined(self.score_shares(direction), self.scores)
