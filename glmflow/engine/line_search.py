"""The backtracking line search: how much of a Newton step to try, and whether to keep the result."""

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.newton_step import NewtonStep

ROUNDING_GAIN = 1e-3  # below this, rounding in a large sum can make a good step look like a loss


class LineSearch:
    """Step halving. A step is kept if it does not lose; Armijo's sufficient gain is not asked for."""

    backtrack = 0.5  # multiplies the step size after a refusal
    min_step_size = 1e-10  # a member gives up here; a smaller one only spends longer on a hopeless direction

    def first_step_size(self, x: Array, step: NewtonStep) -> Array:
        """At most 1, and so small that no entry of `x` (members, size) moves by over 2 + |x| / 2.

        Where the Hessian is nearly singular, a full step would leap to where nothing can be computed.
        """
        return np.asarray(1 / (np.abs(step.direction) / (2 + np.abs(x) / 2)).max(axis=1, initial=1))

    def accepts(self, value: Array, decrement: Array, trial: NewtonStep) -> Mask:
        """Which members move to their `trial`, from points with this `value` and `decrement`.

        Near the maximum, a falling decrement is better evidence of progress than the value is.
        """
        change = trial.value - value
        gained = trial.is_finite & (change >= 0)
        if gained.all():
            return gained
        nearer = (decrement < ROUNDING_GAIN) & (trial.decrement < decrement / 2) & (change > -ROUNDING_GAIN)
        return gained | (trial.is_finite & nearer)


STEP_HALVING = LineSearch()
