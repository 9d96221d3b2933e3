"""The chord method: Newton's steps with a Hessian that is already known, so that no pass forms another.

With many rows, a model that lacks one term has nearly the whole model's Hessian, and starts near its
maximum. Kelley (1995), Iterative Methods for Linear and Nonlinear Equations, section 5.4.
"""

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine import ascent
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.linalg import inverse_root
from glmflow.engine.newton import SMALL_STEP, Optimum
from glmflow.engine.newton_step import NewtonStep
from glmflow.engine.objective import Objective
from glmflow.engine.problem import Batch, Problem

TOLERANCE = 1e-5  # of the decrement, which is then added: the error left is a small share of it
RELATIVE_TOLERANCE = 1e-6  # of the log-likelihood that a member loses
LEAST_FALL = 10  # of the decrement in a step: a slower search is better left to Newton's

SETTLED = 1e-5  # the distance left in any working coefficient, as Newton's last step leaves it
SLOWEST_RATE = 0.2  # by which a step shrinks the next: a slower search is better left to Newton's


def fit_nearby(problem: Problem, batch: Batch, negative_hessian: Array, loglik: float) -> Fits:
    """Restrictions of a model with this `negative_hessian` and `loglik`, from `batch.start`, without errors.

    One that ends as not converged holds a better start for another search.
    """
    assert batch.start is not None
    objective = Objective(problem, batch)
    roots = inverse_root(negative_hessian[None], batch.masks)[0]
    x = batch.start.copy()
    fits = Fits(
        masks=batch.masks,
        coefficients=x,
        variances=np.full(x.shape, np.nan),
        loglik=np.full(len(x), np.nan),
        endings=np.full(len(x), Ending.NOT_CONVERGED),
    )
    running, previous = np.arange(len(x)), np.full(len(x), np.inf)
    while len(running):
        step = NewtonStep.solving(roots[running], *objective.value_and_gradient(x[running], running), 0)
        is_falling = step.decrement < previous / LEAST_FALL
        x[running[is_falling]] += step.direction[is_falling]
        done = is_falling & (step.decrement < TOLERANCE + RELATIVE_TOLERANCE * (loglik - step.value))
        fits.loglik[running[done]] = (step.value + step.decrement)[done]
        fits.endings[running[done]] = Ending.CONVERGED
        running, previous = running[is_falling & ~done], step.decrement[is_falling & ~done]
    return fits


def settle(
    objective: Objective, x: Array, members: Index, roots: Array, moved: Array, *, values: bool
) -> Optimum:
    """The maxima near `x`, which lies `moved` away from where the Hessians behind `roots` were taken.

    Steps shrink by a steady rate, which tells how far is left to go. With `values`, the likelihoods too
    are within Newton's tolerance. A member that has not converged holds a start for another search.
    """
    count = len(x)
    resolution = np.full(count, ascent.FINEST_RESOLUTION)
    best = Optimum(
        x.copy(), np.full(count, -np.inf), np.zeros(count, bool), np.zeros(count, bool), resolution
    )
    # The move to `x` met, on average, half the change in the Hessian that later steps meet.
    running, previous = np.arange(count), moved / 2
    while len(running):
        value, gradient = np.zeros(count), np.zeros(x.shape)
        value[running], gradient[running] = objective.value_and_gradient(best.x[running], members[running])
        step = NewtonStep.solving(roots, value, gradient, 0).take(running)
        length = step.length
        rate = length / np.maximum(previous, SETTLED)
        is_falling = step.is_finite & (rate < SLOWEST_RATE)
        done = is_falling & (length < SMALL_STEP) & (length * rate < SETTLED)
        if values:
            done &= step.decrement * rate < ascent.TOLERANCE * objective.scale
        best.x[running[is_falling]] += step.direction[is_falling]
        best.value[running[done]] = (step.value + step.decrement)[done]
        best.converged[running[done]] = True
        running, previous = running[is_falling & ~done], length[is_falling & ~done]
    return best
