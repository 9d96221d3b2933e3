"""Laplace's approximation to the marginal log-likelihood, and its exact gradient.

L = sum(l) - u'Pu / 2 - log det(H) / 2 at the conditional modes u, where H = P + A'WA. Skaug & Fournier
(2006), Computational Statistics & Data Analysis 51, 699-709. docs/methods/algorithms.md derives the gradient
in the names used here.
"""

import numpy as np

from glmflow.engine.mixed.gradients import (
    coefficient_gradient,
    eta_variances,
    log_det_gradients,
    t_gradients,
    third_derivatives,
)
from glmflow.engine.mixed.integrator import Integral, Integrator
from glmflow.engine.mixed.model import JointDensity
from glmflow.engine.mixed.pirls import PirlsResult


class Laplace(Integrator):
    """Exact where the log density is quadratic in the mean's predictor."""

    def integrate(self, joint: JointDensity, at: PirlsResult) -> Integral:
        _, first, second = at.rows
        inverse_rows = at.cholesky.inverse_times_rows()  # H^-1 a, for each row a of A

        # -log det(H) / 2 depends on predictor k through W, by a'H^-1 a / 2 times a third derivative.
        multiplier = eta_variances(joint, inverse_rows) / 2
        thirds = third_derivatives(joint, at.eta, at.rows)
        log_det_scores = {k: third * multiplier for k, third in thirds.items()}

        # The modes maximise the rest of L, so their own movement counts only through the determinant. One
        # solve, the adjoint, serves every parameter. Adding PIRLS's last step allows for not having taken it.
        by_eta = joint.weighted(log_det_scores[0])
        by_u = joint.a_transpose_times(by_eta[:, None])
        adjoint = at.cholesky.solve(by_u)[:, 0] + at.step.direction
        adjoint_eta = joint.a_times(adjoint)
        total_score = by_eta - at.weights * adjoint_eta
        total_score += joint.weighted(first[0])

        by_predictors = [total_score]
        for k, score in enumerate(first[1:], 1):
            through_mean = log_det_scores[k] + adjoint_eta * second[0, k] if k in thirds else 0
            by_predictors.append(joint.weighted(score + through_mean))

        # Lambda enters through the A in H, through eta, and through the equation of the modes.
        by_factors = log_det_gradients(joint, inverse_rows, at.weights)
        for by_factor, term, scores in zip(by_factors, joint.terms, at.scores, strict=True):
            by_factor += term.z_transpose_times(total_score) @ term.part(at.u).mT
            by_factor += scores @ term.part(adjoint).mT

        by_t = t_gradients(joint, at.cholesky, at.u, adjoint)

        last_step_gain = at.step.decrement + np.vecdot(by_u[:, 0], at.step.direction)
        value = at.step.value + last_step_gain - at.cholesky.log_determinant / 2
        return Integral(value, coefficient_gradient(joint, by_predictors), by_factors, by_t)


LAPLACE = Laplace()
