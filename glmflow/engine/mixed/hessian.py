"""Cheap approximations to the Hessian of the marginal log-likelihood, good enough to steer by."""

from collections.abc import Mapping, Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.linalg import diagonals, finite_or_zero
from glmflow.engine.mixed.model import JointDensity
from glmflow.engine.mixed.pirls import PirlsResult

RIDGE = 1e-7  # a variance that the data say nothing of still gets a finite step
ROUNDING = 1e-10  # so that the gradient's rounding error moves nothing that is at its limit
ROOT_HALF = np.sqrt(0.5)  # a parameter of spread has half the information of its working column
POWELL_SHARE = 0.2  # of the predicted curvature, below which an update is damped so as to stay definite


def average_information(
    joint: JointDensity, at: PirlsResult, by_factors: Sequence[Array], by_t: Mapping[int, Array]
) -> tuple[Array, Array]:
    """Roughly minus the Hessian (members, parameters, parameters), and the Jacobian of the modes.

    It is the Schur complement of H in the joint information of the parameters and u. There each theta acts
    as one more column of the mean, which gives the average information of Gilmour, Thompson & Cullis
    (1995), Biometrics 51, 1440-1450. `by_factors` is the gradient by each term's Lambda, and `by_t` by t.
    """
    model, problem = joint.model, joint.model.problem
    count = len(joint.x)
    theta = slice(problem.size, None)
    of_spread = range(len(problem.predictors))[problem.likelihood.family.own]
    columns, direct = _working_columns(joint, at)

    information = np.zeros((count, model.size, model.size))  # its upper triangle, at first
    coupling = np.zeros((count, model.size, model.structure.size))  # the second derivatives with u
    shares = np.full(model.size, ROOT_HALF)  # by which each parameter's coupling has been multiplied
    for (k, j), unweighted in at.rows.second.items():
        second = joint.weighted(unweighted)
        ours, theirs = problem.predictors[k], problem.predictors[j]
        if k == 0:
            shares[theirs.slots] = ROOT_HALF if j in of_spread else 1
            second = second * ROOT_HALF if j in of_spread else second
            coupling[:, theirs.slots] = joint.a_transpose_times(second[:, None] * theirs.columns.values)
            information[:, theirs.slots, theta] = -theirs.columns.values @ (columns * second[:, None]).mT
        cross = model.crosses[k, j]
        block = cross.unpack(cross.packed(second, slice(0, None))).transpose(2, 0, 1)
        information[:, ours.slots, theirs.slots] = -block
    weighted_columns = columns * at.weights[:, None]
    coupling[:, theta] = -joint.a_transpose_times(weighted_columns)
    information[:, theta, theta] = weighted_columns @ columns.mT
    order = np.arange(model.size)
    information = np.where(order[:, None] <= order, information, information.mT)

    mode_jacobian = at.cholesky.solve(coupling)
    information -= coupling @ mode_jacobian.mT
    for term, by_factor in zip(model.terms, by_factors, strict=True):
        squaring = term.covariance.squaring_curvature(joint.x[:, term.slots], term.unit * by_factor)
        information[:, term.slots[:, None], term.slots] += squaring + RIDGE * np.eye(len(term.slots))
    for t, own in by_t.items():
        slots = model.terms[t].slots
        information[:, slots[-1], slots[-1]] += model.correlated[t].t_curvature(joint.x[:, slots], own)
    if joint.floored.any():
        information *= ~(joint.floored[:, None] | joint.floored[:, :, None])
        mode_jacobian[joint.floored] = 0
    diagonals(information)[:, ~(model.linear & model.in_mean)] += ROUNDING * model.scale
    mode_jacobian /= shares[:, None]
    mode_jacobian[:, theta] += direct
    return finite_or_zero(information), mode_jacobian


def _working_columns(joint: JointDensity, at: PirlsResult) -> tuple[Array, Array]:
    """For each theta, its column (members, theta, rows), and its direct part in the Jacobian of the modes.

    At the modes u = R Lambda' Z' score, where R is P's inverse. So b = Lambda u moves with theta through
    all three of its factors.
    """
    model = joint.model
    count, fixed = len(joint.x), model.problem.size
    columns = np.empty((count, model.size - fixed, len(model.problem.y)))
    direct = np.zeros((count, model.size - fixed, model.structure.size))
    for t, (term, factor, scores) in enumerate(zip(model.terms, joint.factors, at.scores, strict=True)):
        jacobian = term.unit * term.covariance.jacobian(joint.x[:, term.slots])
        u_change = jacobian.mT @ scores[:, None]
        if (precision := joint.precisions.get(t)) is not None:
            u_change[:, 0] = precision.covariance_times(u_change[:, 0])
            if len(term.slots) > 1:
                slope = model.correlated[t].t_slope(joint.x[:, term.slots])
                u_change[:, 1] = precision.mode_slope(term.part(at.u)) * slope[:, None, None]
        b_change = jacobian @ term.part(at.u)[:, None] + factor[:, None] @ u_change
        own = term.slots - fixed
        columns[:, own] = term.z_times(b_change * ROOT_HALF)
        direct[:, own, term.span] = u_change.reshape(count, len(own), term.span.stop - term.span.start)
    return columns, direct


def bfgs_update(negative_hessian: Array, move: Array, gradient_fall: Array) -> Array:
    """After a `move` (members, parameters), with Powell's damping.

    Nocedal & Wright (2006), Numerical Optimization, procedure 18.2.
    """
    expected_fall = np.matvec(negative_hessian, move)
    predicted = np.vecdot(move, expected_fall)
    seen = np.vecdot(move, gradient_fall)
    damping = (1 - POWELL_SHARE) * predicted / (predicted - seen)
    share = np.where(seen >= POWELL_SHARE * predicted, 1, damping)[:, None]
    fall = share * gradient_fall + (1 - share) * expected_fall
    gained = fall[:, :, None] * fall[:, None] / np.vecdot(move, fall)[:, None, None]
    lost = expected_fall[:, :, None] * expected_fall[:, None] / predicted[:, None, None]
    sound = (predicted > 1e-14) & np.isfinite(gained.sum(axis=(1, 2)))
    return np.where(sound[:, None, None], negative_hessian + gained - lost, negative_hessian)
