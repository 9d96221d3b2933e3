"""The last links of the chain rule, which every integrator shares: from the rows to the parameters."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.mixed.cholesky import Factorisation
from glmflow.engine.mixed.model import JointDensity
from glmflow.families.base import Derivatives

# In units. Third derivatives are forward differences of the family's second: a shorter step loses them to
# rounding, and a longer one to the fourth.
THIRD_STEP = 3e-6


def third_derivatives(joint: JointDensity, eta: Array, rows: Derivatives) -> dict[int, Array]:
    """For each predictor k that meets the mean's, the slope of `second[0, k]` by `eta`, unweighted."""
    difference = THIRD_STEP * joint.model.unit
    beside = joint.derivatives(eta + difference).second
    return {k: (beside[0, k] - second) / difference for (j, k), second in rows.second.items() if j == 0}


def eta_variances(joint: JointDensity, inverse_rows: Sequence[Array]) -> Array:
    """a'H^-1 a (members, rows): the conditional variance of each row's predictor."""
    parts = [
        solved[:, 0] * a[:, 0] if a.shape[1] == 1 else np.einsum("min,min->mn", solved, a)
        for solved, a in zip(inverse_rows, joint.loadings, strict=True)
    ]
    return np.asarray(sum(parts[1:], parts[0]))


def coefficient_gradient(joint: JointDensity, by_predictors: Sequence[Array]) -> Array:
    """(members, coefficients), from the gradient (members, rows) by each linear predictor."""
    problem = joint.model.problem
    gradient = np.zeros((len(joint.x), problem.size))
    for predictor, by_eta in zip(problem.predictors, by_predictors, strict=True):
        gradient[:, predictor.slots] += by_eta @ predictor.columns.values.T
    return gradient


def log_det_gradients(joint: JointDensity, inverse_rows: Sequence[Array], weights: Array) -> list[Array]:
    """Of -log det(H) / 2 by each term's Lambda, through the A in H = P + A'WA alone."""
    return [
        -np.vecdot(own_rows, weights[:, None])[:, None]
        if term.is_intercept
        else -term.columns @ (own_rows * weights[:, None]).mT
        for term, own_rows in zip(joint.terms, inverse_rows, strict=True)
    ]


def t_gradients(joint: JointDensity, cholesky: Factorisation, u: Array, adjoint: Array) -> dict[int, Array]:
    """By each correlated term's t. P enters the penalty, both determinants, and the equation of the modes."""
    gradients = {}
    for t, precision in joint.precisions.items():
        if joint.model.correlated[t].size > 1:
            span = joint.terms[t].span
            slope = precision.slope_times(u[:, None, span])[:, 0]
            gradients[t] = cholesky.determinant_slope(t) / 2 - np.vecdot(
                u[:, span] / 2 + adjoint[:, span], slope
            )
    return gradients
