"""A GAM's effective degrees of freedom, and those that allow for the smoothness having been estimated.

Wood, Pya & Säfken (2016), Smoothing parameter and model selection for general smooth models,
J. Am. Statist. Assoc. 111, 1548-1563, sections 4 and 5.
"""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.fits import EffectiveDf
from glmflow.engine.gam.reml import RemlPoint, RestrictedLikelihood, log_precision_slopes
from glmflow.engine.linalg import inverse_root

LOG_PRECISION_PRIOR = 0.1  # a precision, as in mgcv: it bounds the variance where the criterion is flat


def degrees_of_freedom(
    reml: RestrictedLikelihood, outer: Array, point: RemlPoint, *, roots: Array, information: Array
) -> EffectiveDf:
    """At the maximum `outer`, where `point` must hold the exact Hessian.

    `roots` are those of all coefficients' covariance, and `information` is the mean's X'WX.
    """
    mean, own, smooths, rest = reml.mean, reml.own, reml.smooths, reml.rest
    precisions = reml.precisions(outer, np.arange(len(outer)))
    covariance = roots[:, mean, mean] @ roots[:, mean, mean].mT
    edf = np.maximum(reml.ranks - np.einsum("mji,mii->mj", precisions, covariance), 0)
    columns = reml.mean_masks.sum(axis=1)
    mean_df = columns - (reml.ranks - edf).sum(axis=1)
    upper_bound = columns - (precisions @ covariance**2 @ precisions.mT).sum(axis=(1, 2))  # tr(2F - FF)

    # The other parameters follow the smoothness; their own uncertainty is counted once, as a df each.
    outer_information = point.negative_hessian
    follow = -roots[:, own, own] @ roots[:, own, own].mT @ outer_information[:, rest, smooths]
    of_smoothness = outer_information[:, smooths, smooths] + outer_information[:, smooths, rest] @ follow
    jacobian = point.mode_jacobian[:, :, smooths] + point.mode_jacobian[:, :, rest] @ follow
    present = reml.masks[:, smooths]
    mode_root = jacobian @ inverse_root(of_smoothness, present)[0]
    first_order = np.einsum("mij,mij->m", mode_root, information @ mode_root) / point.dispersion

    # The second-order term depends on which root of the covariance is differentiated. The symmetric one
    # makes it the same for every form of the basis.
    slopes = log_precision_slopes(outer[:, smooths])[:, :, None]
    bounded = of_smoothness + LOG_PRECISION_PRIOR * slopes**2 * np.eye(present.shape[1])
    penalty_root = precisions.mT @ (slopes * inverse_root(bounded, present)[0])
    frequentist = covariance @ information @ covariance
    second_order = np.sum((penalty_root @ penalty_root.mT) * covariance * frequentist, axis=(1, 2)) / 4

    corrected = np.fmin(mean_df + first_order + second_order, upper_bound)
    return EffectiveDf(total=corrected + reml.masks[:, rest].sum(axis=1), mean=mean_df, smooths=edf)
