"""A test that some function of the response has the mean that the model gives it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array
from glmflow.checks.finding import upper_tail
from glmflow.checks.fit import Tested
from glmflow.engine.fits import Ending

RUNAWAY = 100  # times the largest count: a separated fit's mean there is only where its search stopped


class Departure(NamedTuple):
    p_value: float
    is_excess: bool


def moment_test(tested: Tested, excess: Callable[[Array], Array]) -> Departure:
    """Two-sided, or NaN. `excess(responses)` has mean zero in each row if the model is true.

    Fitting has already matched whatever the scores can express, so that part is regressed out: without
    this, a negbin would hide its excess zeros in theta. The variance, skewness and bias of what is left
    come from simulated responses, with no refit. Newey (1985), Econometrica 53, 1047-1070.
    """
    own = tested.residuals
    is_separated = tested.fit.model.fit.endings[0] == Ending.SEPARATED
    if is_separated and not own.mean.max() <= RUNAWAY * max(own.y.values.max(), 1):
        return Departure(np.nan, False)
    responses = np.vstack([own.y.values, tested.simulated])
    _, first, second = own.likelihood.derivatives(own.y.with_values(responses), *own.etas)
    inverse_root = np.where(tested.root_weights > 1e-6, 1 / tested.root_weights, 0)
    score = np.nan_to_num(first[0] * inverse_root)

    def beyond_mean(values: Array) -> Array:
        slopes = (values * score)[1:].mean(axis=0)
        return np.asarray(values - score * (slopes - tested.unexplained(slopes)))

    left = beyond_mean(excess(responses))
    if len(first) > 1 and tested.fit.model.fit.endings[0] != Ending.BOUNDARY:
        others = np.array([beyond_mean(np.nan_to_num(values + 0 * score)) for values in first[1:]])
        flat = others[:, 1:].reshape(len(others), -1)
        left = left - np.tensordot(np.linalg.lstsq(flat @ flat.T, flat @ left[1:].ravel())[0], others, 1)
    # Zero on average, by Bartlett's second identity. Its covariance with what is left gives the bias.
    bartlett = np.nan_to_num(score**2 + second[0, 0] * inverse_root**2)
    bias = -(tested.leverage @ (left * bartlett)[1:].mean(axis=0)) / 2
    squares = left[1:] * left[1:]
    variance, third = (moment.mean(axis=0).sum() for moment in (squares, squares * left[1:]))
    if not variance > 1e-12:
        return Departure(1.0, False)
    z = (left[0].sum() - bias) / np.sqrt(variance)
    skewness = third / variance**1.5
    return Departure(min(1.0, 2 * min(upper_tail(z, skewness), upper_tail(-z, -skewness))), bool(z > 0))
