"""The seam for integrating out the random effects: the marginal log-likelihood, and its gradient."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.mixed.cholesky import Factorisation
from glmflow.engine.mixed.hessian import average_information
from glmflow.engine.mixed.model import JointDensity, MixedModel
from glmflow.engine.mixed.pirls import PirlsResult, pirls
from glmflow.engine.objective import TILE_CELLS

MATRIX_CELLS = (
    2**21
)  # of the members' dense matrices that are held at once: more saves calls, and costs memory


class Integral(NamedTuple):
    """The marginal log-likelihood of some members."""

    value: Array  # (members,)
    by_coefficients: Array  # (members, coefficients): its gradient by those of the fixed part
    by_factors: list[Array]  # and by each term's Lambda, as (members, effects, effects)
    by_t: dict[int, Array]  # and by the t of each term that has one, by its position
    # From a rule that places the dense effects better than the joint modes do: how far from those, and an H
    # that gives their covariance.
    dense_shift: Array | None = None
    cholesky: Factorisation | None = None


class Marginal(NamedTuple):
    """The marginal log-likelihood at some parameters. Without a Hessian, the last three have no columns."""

    value: Array  # NaN where the modes were not found
    gradient: Array  # (members, parameters)
    modes: Array  # (members, effects)
    dense_shift: Array  # (members, dense): from those modes to the estimates of the dense effects
    negative_hessian: Array  # (members, parameters, parameters): only approximate
    mode_jacobian: Array  # (members, parameters, effects): how the modes move with each parameter
    dense_root: Array  # of the covariance of the dense effects, given the parameters


class Integrator(ABC):
    """A rule for the integral of the joint density over u, centred on the conditional modes.

    A new rule supplies `integrate`. Finding the modes, the chain rule to theta, and the approximate Hessian
    that steers the search are the same for all.
    """

    @abstractmethod
    def integrate(self, joint: JointDensity, at: PirlsResult) -> Integral:
        """`at` is one small Newton step short of the modes, which the result must allow for."""

    def evaluate(
        self, model: MixedModel, x: Array, members: Index, *, start: Array, tolerance: float, hessian: bool
    ) -> Marginal:
        """At parameters `x`, with a row for each of `members`, which may repeat.

        PIRLS runs from `start` (members, effects) to `tolerance`.
        """
        at_once = min(TILE_CELLS // len(model.problem.y), MATRIX_CELLS // (model.structure.matrix_cells + 1))
        parts = []
        for tile in slices(len(x), at_once):
            joint = JointDensity(model, x[tile], members[tile])
            parts.append(self._marginal(joint, pirls(joint, start[tile], tolerance), hessian))
        return parts[0] if len(parts) == 1 else Marginal._make(map(np.concatenate, zip(*parts, strict=True)))

    def _marginal(self, joint: JointDensity, at: PirlsResult, hessian: bool) -> Marginal:
        model = joint.model
        value, by_coefficients, by_factors, by_t, dense_shift, cholesky = self.integrate(joint, at)
        gradient = np.zeros(joint.x.shape)
        gradient[:, : model.problem.size] = by_coefficients
        for term, by_factor in zip(model.terms, by_factors, strict=True):
            gradient[:, term.slots] = term.covariance.gradient(joint.x[:, term.slots], term.unit * by_factor)
        for t, own in by_t.items():
            slots = model.terms[t].slots
            gradient[:, slots[-1]] = own * model.correlated[t].t_slope(joint.x[:, slots])
        gradient[joint.floored] = 0
        value[~at.converged | ~np.isfinite(gradient.sum(axis=1))] = np.nan
        if hessian:
            negative_hessian, mode_jacobian = average_information(joint, at, by_factors, by_t)
            dense_root = (cholesky or at.cholesky).schur.last_root(model.dense)
        else:
            negative_hessian = mode_jacobian = dense_root = np.zeros((len(value), 0, 0))
        if dense_shift is None:
            dense_shift = np.zeros((len(value), model.dense))
        return Marginal(value, gradient, at.modes, dense_shift, negative_hessian, mode_jacobian, dense_root)
