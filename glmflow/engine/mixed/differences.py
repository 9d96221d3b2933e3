"""The true Hessian of the marginal log-likelihood, by forward differences of its exact gradient."""

from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.engine.linalg import made_definite, masked
from glmflow.engine.mixed.integrator import Integrator, Marginal
from glmflow.engine.mixed.joint_covariance import mean_covariance
from glmflow.engine.mixed.model import MixedModel

# A difference's step is within both. Longer ones meet the third derivative; shorter ones, PIRLS's error.
LONGEST_DIFFERENCE = 1e-4  # in any parameter
LINEAR_DIFFERENCE = 3e-6  # the same where PIRLS is exact, and H well conditioned
LONGEST_IN_ERRORS = 1e-2  # in standard errors
UNINFORMED = 1e3  # a direction with such a standard error is too flat to difference


class DifferencedHessian(NamedTuple):
    root: Array  # (members, parameters, parameters): of the inverse of minus the Hessian
    covariance_slopes: Array  # as in `SearchState`
    failed: Mask  # where the likelihood had no value beside the point


def difference_hessian(
    model: MixedModel, integrator: Integrator, x: Array, members: Index, *, here: Marginal, tolerance: float
) -> DifferencedHessian:
    """At `x`, where the likelihood is `here`. `tolerance` is that of PIRLS beside it.

    The differences run along directions in which the approximate Hessian is the identity. Their errors then
    stay small beside the curvature in every direction, however collinear the columns.
    """
    masks = model.batch.masks[members]
    directions = made_definite(here.negative_hessian, masks)[1].mT
    reach = np.abs(directions).max(axis=2, initial=0)
    informed = masks & (reach * np.sqrt(model.scale) < UNINFORMED) & np.isfinite(here.value)[:, None]
    measured = informed & ~(model.linear & model.in_mean)  # a linear model's block for beta is exact already
    member, direction = np.nonzero(measured)

    gradient_falls = np.zeros(directions.shape)  # along each direction
    width = int(model.in_mean.sum()) + model.dense
    slopes = np.zeros((len(x), model.size if model.linear else 0, width, width))
    if len(member):
        longest = LINEAR_DIFFERENCE if model.linear and not model.correlated else LONGEST_DIFFERENCE
        lengths = np.minimum(longest / reach[measured], LONGEST_IN_ERRORS)[:, None]
        moves = np.zeros(directions.shape)
        moves[measured] = lengths * directions[measured]
        moved = x[member] + moves[measured]
        start = (here.modes[:, None] + moves @ here.mode_jacobian)[measured]
        beside = integrator.evaluate(
            model, moved, members[member], start=start, tolerance=tolerance, hessian=model.linear
        )
        gradient_falls[measured] = (here.gradient[member] - beside.gradient) / lengths
        gradient_falls[member[np.isnan(beside.value)]] = np.nan
        if model.linear:
            before = mean_covariance(model, x, members, here)[member]
            after = mean_covariance(model, moved, members[member], beside)
            slopes[member, direction] = (after - before) / lengths[:, None]

    whitened = _symmetric(gradient_falls @ directions.mT, informed, measured)
    correction = made_definite(whitened, masks)[1]
    if model.linear:
        slopes = np.einsum("mjab,mjk->mkab", slopes, correction[..., ~model.in_mean])
    failed = np.asarray(np.isnan(whitened).any(axis=(1, 2)))
    return DifferencedHessian(directions.mT @ correction, slopes, failed)


def _symmetric(rows: Array, informed: Mask, measured: Mask) -> Array:
    """The whitened Hessian, from its `measured` rows. What none of them reaches stays the identity's."""
    times_measured = measured[:, :, None].astype(float) + measured[:, None]
    averaged = (rows + rows.mT) / np.maximum(1, times_measured)
    return np.asarray(masked(averaged, informed) + np.eye(rows.shape[1]) * (informed & ~measured)[:, None])
