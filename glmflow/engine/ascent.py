"""Newton's method on an `Objective`, with its exact Hessian. Under a canonical link this is IRLS."""

import numpy as np

from glmflow.arrays import Array, Index, slices
from glmflow.engine.linalg import solve_masked
from glmflow.engine.newton import MAX_EVALUATIONS, Optimum, damped_newton
from glmflow.engine.newton_step import NewtonStep
from glmflow.engine.objective import Derive, Objective

TOLERANCE = 1e-6  # of the log-likelihood; a smaller one costs passes over the rows for digits never shown
MEMBERS_AT_ONCE = 512  # more would share each call's overhead, but push their Hessians out of the cache
HESSIAN_CELLS = 2**23  # likewise for wide models, whose Hessians would fill the memory

# The least gain that can be resolved is this share of the Hessian's largest entry, within these bounds.
RELATIVE_RESOLUTION = 1e-14
FINEST_RESOLUTION = 1e-10
COARSEST_RESOLUTION = 1e-7


def members_at_once(size: int) -> int:
    """Of models with so many coefficients."""
    return int(np.clip(HESSIAN_CELLS // max(size, 1) ** 2, 1, MEMBERS_AT_ONCE))


def ascend(
    objective: Objective,
    start: Array,
    members: Index,
    *,
    derive: Derive | None = None,
    tolerance: float = TOLERANCE,
    max_evaluations: int = MAX_EVALUATIONS,
) -> Optimum:
    """The local maximum from `start`, which has a row of coefficients for each of `members`.

    `derive` replaces the likelihood's own derivatives of each row.
    """
    tolerance *= objective.scale

    def step_at(x: Array, running: Index) -> NewtonStep:
        step = newton_step(objective, x, members[running], derive)
        return step._replace(resolution=np.minimum(step.resolution, tolerance))

    # Beside the edge of a link's range, convergence is not quadratic.
    exact_hessian = not objective.problem.likelihood.side
    return damped_newton(
        step_at, start, tolerance, exact_hessian=exact_hessian, max_evaluations=max_evaluations
    )


def newton_step(objective: Objective, x: Array, members: Index, derive: Derive | None = None) -> NewtonStep:
    """At `x` (members, coefficients), in the coefficients that each member estimates."""
    if len(x) > (most := members_at_once(x.shape[1])):
        runs = slices(len(x), most)
        steps = [newton_step(objective, x[run], members[run], derive) for run in runs]
        return NewtonStep._make(map(np.concatenate, zip(*steps, strict=True)))
    value, gradient, negative_hessian = objective.for_step(x, members, derive)
    direction = solve_masked(negative_hessian, objective.batch.masks[members], gradient)
    largest = np.abs(negative_hessian.diagonal(axis1=1, axis2=2)).max(axis=1, initial=0)
    resolution = np.maximum(RELATIVE_RESOLUTION * largest, FINEST_RESOLUTION * objective.scale)
    return NewtonStep.along(direction, value, gradient, np.minimum(resolution, COARSEST_RESOLUTION))
