"""A GAM's effective degrees of freedom, and those that allow for the smoothness having been estimated."""

import numpy as np

from glmflow.arrays import Array
from glmflow.engine.corrected_df import ChosenSmoothness
from glmflow.engine.fits import EffectiveDf
from glmflow.engine.gam.reml import RemlPoint, RestrictedLikelihood, log_precision_slopes
from glmflow.engine.penalties import shares_of


def degrees_of_freedom(
    reml: RestrictedLikelihood, outer: Array, point: RemlPoint, *, roots: Array, information: Array
) -> EffectiveDf:
    """At the maximum `outer`, where `point` must hold the exact Hessian.

    `roots` are those of all coefficients' covariance, and `information` is the mean's X'WX.
    """
    mean, own, smooths, rest = reml.mean, reml.own, reml.smooths, reml.rest
    precisions = reml.precisions(outer, np.arange(len(outer)))
    covariance = roots[:, mean, mean] @ roots[:, mean, mean].mT
    ranks = shares_of(precisions).sum(axis=2)
    edf = np.maximum(ranks - np.einsum("mji,mii->mj", precisions, covariance), 0)
    columns = reml.mean_masks.sum(axis=1)
    mean_df = columns - (ranks - edf).sum(axis=1)

    # The other parameters follow the smoothness; their own uncertainty is counted once, as a df each.
    outer_information = point.negative_hessian
    follow = -roots[:, own, own] @ roots[:, own, own].mT @ outer_information[:, rest, smooths]
    of_smoothness = outer_information[:, smooths, smooths] + outer_information[:, smooths, rest] @ follow
    jacobian = point.mode_jacobian[:, :, smooths] + point.mode_jacobian[:, :, rest] @ follow
    chosen = ChosenSmoothness(
        covariance=covariance,
        information=information,
        precisions=precisions,
        jacobian=jacobian,
        of_smoothness=of_smoothness,
        slopes=log_precision_slopes(outer[:, smooths]),
        present=reml.masks[:, smooths],
        dispersion=point.dispersion,
    )
    total = mean_df + chosen.added_df() + reml.masks[:, rest].sum(axis=1)
    return EffectiveDf(total=total, mean=mean_df, smooths=edf, sds=reml.sds(outer))
