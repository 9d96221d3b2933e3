"""Laplace's approximation to the marginal log-likelihood, and its exact gradient.

L = sum(l) - u'Pu / 2 - log det(H) / 2 at the conditional modes u, where H = P + A'WA. Skaug & Fournier
(2006), Computational Statistics & Data Analysis 51, 699-709. docs/method.md derives the gradient in the
names used here.
"""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.mixed.integrator import Integral, Integrator
from glmflow.engine.mixed.model import JointDensity
from glmflow.engine.mixed.pirls import PirlsResult

# In units. Third derivatives are forward differences of the family's second: a shorter step loses them to
# rounding, and a longer one to the fourth.
THIRD_STEP = 3e-6


class Laplace(Integrator):
    """Exact where the log density is quadratic in the mean's predictor."""

    def integrate(self, joint: JointDensity, at: PirlsResult) -> Integral:
        model = joint.model
        _, first, second = at.rows
        inverse_rows = at.cholesky.inverse_times_rows()  # H^-1 a, for each row a of A

        # -log det(H) / 2 depends on predictor k through W, by a'H^-1 a / 2 times a third derivative.
        difference = THIRD_STEP * model.unit
        multiplier = _eta_variances(joint, inverse_rows) / (2 * difference)
        beside = joint.derivatives(at.eta + difference).second

        def log_det_score(k: int) -> Array:
            return (beside[0, k] - second[0, k]) * multiplier

        # The modes maximise the rest of L, so their own movement counts only through the determinant. One
        # solve, the adjoint, serves every parameter. Adding PIRLS's last step allows for not having taken it.
        by_eta = joint.weighted(log_det_score(0))
        by_u = joint.a_transpose_times(by_eta[:, None])
        adjoint = at.cholesky.solve(by_u)[:, 0] + at.step.direction
        adjoint_eta = joint.a_times(adjoint)
        total_score = by_eta - at.weights * adjoint_eta
        total_score += joint.weighted(first[0])

        by_coefficients = np.zeros((len(adjoint), model.problem.size))
        mean, *others = model.problem.predictors
        by_coefficients[:, mean.slots] = total_score @ mean.columns.values.T
        for k, predictor in enumerate(others, 1):
            score = first[k]
            if (0, k) in second:
                score = score + log_det_score(k) + adjoint_eta * second[0, k]
            by_coefficients[:, predictor.slots] += joint.weighted(score) @ predictor.columns.values.T

        # Lambda enters through eta, through the equation of the modes, and through A in H.
        by_factors = []
        for term, scores, own_rows in zip(model.terms, at.scores, inverse_rows, strict=True):
            by_factor = term.z_transpose_times(total_score) @ term.part(at.u).mT
            by_factor += scores @ term.part(adjoint).mT
            if term.is_intercept:
                by_factor -= np.vecdot(own_rows, at.weights[:, None])[:, None]
            else:
                by_factor -= term.columns @ (own_rows * at.weights[:, None]).mT
            by_factors.append(by_factor)

        last_step_gain = at.step.decrement + np.vecdot(by_u[:, 0], at.step.direction)
        value = at.step.value + last_step_gain - at.cholesky.log_determinant / 2
        return Integral(value, by_coefficients, by_factors)


def _eta_variances(joint: JointDensity, inverse_rows: list[Array]) -> Array:
    """a'H^-1 a (members, rows): the conditional variance of each row's predictor."""
    parts = [
        solved[:, 0] * a[:, 0] if a.shape[1] == 1 else np.einsum("min,min->mn", solved, a)
        for solved, a in zip(inverse_rows, joint.loadings, strict=True)
    ]
    return np.asarray(sum(parts[1:], parts[0]))
