"""Adaptive Gauss-Hermite quadrature over one effect, and Laplace's approximation over any others.

With the one effect integrated out, the others v have the log density M(v). The value is M - log det(S) / 2
at its mode, where S is its curvature. docs/methods/algorithms.md derives the gradient in the names used here.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.linalg import finite_or_zero
from glmflow.engine.mixed.cholesky import Factorisation
from glmflow.engine.mixed.gradients import (
    coefficient_gradient,
    eta_variances,
    log_det_gradients,
    t_gradients,
    third_derivatives,
)
from glmflow.engine.mixed.integrator import Integral, Integrator
from glmflow.engine.mixed.levels import LevelPosterior, ScalarEffect
from glmflow.engine.mixed.model import JointDensity
from glmflow.engine.mixed.pirls import PirlsResult

MODE_TOLERANCE = 1e-11  # a decrement. Differences of the gradient need it, and it costs one iteration more
MAX_ITERATIONS = 12  # of Newton's method for the other effects, which starts near and needs about four
SOLVE_TOLERANCE = 1e-14  # of conjugate gradients: the squared residual, as a share of the first
MAX_SOLVE_ITERATIONS = 10  # one is exact for nested intercepts


@dataclass(frozen=True)
class Quadrature(Integrator):
    """For a model with no other effect, this is the likelihood of `lme4::glmer(nAGQ = nodes)`."""

    effect: ScalarEffect
    nodes: int

    def integrate(self, joint: JointDensity, at: PirlsResult) -> Integral:
        placement = NodePlacement(joint, at, self.effect)
        others = OtherEffects(placement, placement.others, self.nodes)
        if not others.exist:
            return _integral(placement, others, _alone(others))
        for _ in range(MAX_ITERATIONS):
            if not (others.decrement > MODE_TOLERANCE).any():
                break
            others = OtherEffects(placement, others.v + others.direction, self.nodes)
        return _integral(placement, others, _among_others(others))


class NodePlacement:
    """Each level's mode and curvature, at the joint modes. `others` is u with zeros for the one effect."""

    def __init__(self, joint: JointDensity, at: PirlsResult, effect: ScalarEffect) -> None:
        self.joint = joint
        self.effect = effect
        self.grouping = joint.terms[effect.term].grouping
        self.span = effect.span(joint)
        self.a = effect.loadings(joint)
        self.modes = at.modes[:, self.span]
        self.others = at.modes
        self.others[:, self.span] = 0
        self.eta = joint.etas[0] + joint.a_times(at.modes)
        self.rows = joint.derivatives(self.eta)
        self.weights = -joint.weighted(self.rows.second[0, 0])
        self.curvature = 1 + self.grouping.sum(self.a**2 * self.weights)

    def centre(self, v: Array) -> Array:
        """The modes when the other effects are `v`, to first order."""
        moved = self.joint.a_times(v - self.others)
        return self.modes - self.grouping.sum(self.a * self.weights * moved) / self.curvature

    def gradients(self, levels: LevelPosterior) -> tuple[list[Array], Array]:
        """What the movement of the nodes adds to the gradient, by each predictor and by the loadings.

        It vanishes as the nodes grow many, and with one node it is all of Laplace's correction.
        """
        joint, grouping, a = self.joint, self.grouping, self.a
        slopes = levels.shares * (grouping.sum(a * levels.scores) - levels.u)
        by_centre = slopes.sum(axis=0)
        by_log_scale = 1 + np.sum(slopes * (levels.u - levels.u.mean(axis=0)), axis=0)
        by_curvature = grouping.spread(-by_log_scale / (2 * self.curvature))
        thirds = third_derivatives(joint, self.eta, self.rows)
        by_predictors = [np.zeros(self.eta.shape) for _ in joint.etas]
        for k, third in thirds.items():
            by_predictors[k] -= by_curvature * a**2 * joint.weighted(third)
        adjoint = grouping.spread((by_centre + grouping.sum(a * by_predictors[0])) / self.curvature)
        for k in thirds:
            by_predictors[k] += adjoint * a * joint.weighted(self.rows.second[0, k])
        by_loadings = by_predictors[0] * grouping.spread(self.modes) + 2 * by_curvature * a * self.weights
        return by_predictors, by_loadings + adjoint * joint.weighted(self.rows.first[0])


class OtherEffects:
    """M at `v` (members, effects), and Newton's step from there. The one effect's entries stay zero."""

    def __init__(self, placement: NodePlacement, v: Array, nodes: int) -> None:
        self.joint = joint = placement.joint
        self.span = placement.span
        self.v = v
        self.exist = v.shape[1] > placement.grouping.count
        eta = joint.etas[0] + joint.a_times(v) if self.exist else joint.etas[0]
        centre = placement.centre(v) if self.exist else placement.modes
        self.levels = LevelPosterior(
            joint, placement.effect, eta, centre=centre, curvature=placement.curvature, nodes=nodes
        )
        self._prior_times_v = joint.prior_times(v)
        self.value = self.levels.log_integral + joint.log_prior(v, self._prior_times_v)

    @cached_property
    def cholesky(self) -> Factorisation:
        """Of an H whose Schur complement, once the one effect is eliminated, stands for S."""
        return self.joint.cholesky(self.levels.working_weights)

    @cached_property
    def gradient(self) -> Array:
        return self.by_effects(self.levels.mean_scores) - self._prior_times_v

    @cached_property
    def direction(self) -> Array:
        return self.solve(self.gradient)

    @property
    def decrement(self) -> Array:
        return np.asarray(np.vecdot(self.direction, self.gradient) / 2)

    def by_effects(self, by_eta: Array) -> Array:
        return self._without_the_one(self.joint.a_transpose_times(by_eta[:, None]))

    def solve(self, vector: Array) -> Array:
        """By M's true curvature: conjugate gradients, preconditioned with `cholesky`."""
        joint = self.joint
        solution = np.zeros(vector.shape)
        residual = vector
        search = self._without_the_one(self.cholesky.solve(residual[:, None]))
        size = first_size = np.vecdot(residual, search)
        for _ in range(MAX_SOLVE_ITERATIONS):
            product = self.by_effects(self.levels.curvature_times(joint.a_times(search)))
            product += joint.prior_times(search)
            step = finite_or_zero(size / np.vecdot(search, product))[:, None]
            solution += step * search
            residual = residual - step * product
            preconditioned = self._without_the_one(self.cholesky.solve(residual[:, None]))
            earlier, size = size, np.vecdot(residual, preconditioned)
            if not (size > SOLVE_TOLERANCE * first_size).any():
                break
            search = preconditioned + finite_or_zero(size / earlier)[:, None] * search
        return solution

    def _without_the_one(self, vectors: Array) -> Array:
        vectors[..., self.span] = 0
        return vectors[:, 0]


@dataclass(frozen=True, eq=False)
class NodeGradient:
    """The value, and its derivatives by what is computed at the nodes."""

    value: Array
    by_density: Array  # (nodes, members, levels): by the log density of a level's rows
    by_score: Array | None = None  # (nodes, members, rows): by each row's score
    by_loadings: Array | float = 0.0  # by the one effect's entries of A, with the rest held
    by_factors: list[Array] | None = None  # by each Lambda, with eta held
    by_t: dict[int, Array] | None = None


def _alone(others: OtherEffects) -> NodeGradient:
    return NodeGradient(others.value, others.levels.shares)


def _among_others(others: OtherEffects) -> NodeGradient:
    joint, levels, cholesky = others.joint, others.levels, others.cholesky
    grouping, a, weights = levels.grouping, levels.a, levels.working_weights
    pivots = 1 + grouping.sum(a**2 * weights)
    log_determinant = cholesky.log_determinant - np.log(pivots).sum(axis=1)

    # -log det(S) / 2 depends on each working weight, by the variance that the other effects give its row.
    inverse_rows = cholesky.inverse_times_rows()
    own_share = a / grouping.spread(pivots)
    by_slope = (eta_variances(joint, inverse_rows) - a * own_share) / (2 * a)
    by_score = grouping.spread(levels.slope_multipliers) * by_slope
    regressed = levels.centred(grouping.sum(by_slope * levels.scores))
    slope = np.sum(levels.slope_multipliers * regressed, axis=0)
    by_density = levels.slope_multipliers * (regressed - slope * levels.centred(levels.u))

    # As in Laplace's method, the movement of the mode counts only through that determinant.
    by_eta = levels.combined(by_density, levels.scores) - np.sum(by_score * levels.weights, axis=0)
    by_v = others.by_effects(by_eta)
    adjoint = others.solve(by_v) + others.direction
    adjoint_eta = joint.a_times(adjoint)
    by_factors = log_det_gradients(joint, inverse_rows, weights)
    for by_factor, term in zip(by_factors, joint.terms, strict=True):
        by_factor += term.z_transpose_times(levels.mean_scores) @ term.part(adjoint).mT

    value = others.value + others.decrement + np.vecdot(by_v, others.direction) - log_determinant / 2
    found = cholesky.definite & (np.abs(others.decrement) < np.sqrt(MODE_TOLERANCE))
    return NodeGradient(
        value=np.where(found, value, np.nan),
        by_density=levels.shares + by_density + levels.score_shares(adjoint_eta),
        by_score=by_score + grouping.spread(levels.shares) * adjoint_eta,
        by_loadings=weights * (by_slope + own_share),
        by_factors=by_factors,
        by_t=t_gradients(joint, cholesky, others.v, adjoint),
    )


def _integral(placement: NodePlacement, others: OtherEffects, at_nodes: NodeGradient) -> Integral:
    """The chain rule from the nodes to the rows' predictors, and from those to the parameters."""
    joint, levels, grouping = others.joint, others.levels, placement.grouping
    by_density = grouping.spread(at_nodes.by_density)
    by_predictors, by_loadings = placement.gradients(levels)
    for k, first in enumerate(levels.rows.first):
        by_node = by_density * levels.weighted(first)
        if at_nodes.by_score is not None and (0, k) in levels.rows.second:
            by_node += at_nodes.by_score * levels.weighted(levels.rows.second[0, k])
        by_predictors[k] += by_node.sum(axis=0)
        if k == 0:
            by_loadings += levels.combined(levels.u, by_node) + at_nodes.by_loadings

    by_factors = [term.z_transpose_times(by_predictors[0]) @ term.part(others.v).mT for term in joint.terms]
    for by_factor, direct in zip(by_factors, at_nodes.by_factors or (), strict=False):
        by_factor += direct
    term, effect = placement.effect
    by_factors[term][:, :, effect] += joint.terms[term].z_transpose_times(by_loadings).sum(axis=2)
    integral = Integral(
        at_nodes.value, coefficient_gradient(joint, by_predictors), by_factors, at_nodes.by_t or {}
    )
    if not joint.model.dense:
        return integral
    dense_shift = (others.v + others.direction - placement.others)[:, joint.model.dense_span]
    return integral._replace(dense_shift=dense_shift, cholesky=others.cholesky)
