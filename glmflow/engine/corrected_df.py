"""What the choice of smoothness adds to a model's effective degrees of freedom.

Wood, Pya & Säfken (2016), Smoothing parameter and model selection for general smooth models,
J. Am. Statist. Assoc. 111, 1548-1563, sections 4 and 5.
"""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.linalg import inverse_root

LOG_PRECISION_PRIOR = 0.1  # a precision, as in mgcv: it bounds the variance where the criterion is flat


@dataclass(frozen=True, eq=False)
class ChosenSmoothness:
    """A penalised fit, with one parameter t for each smooth. Every array has a first axis of members."""

    covariance: Array  # of the coefficients, given t
    information: Array  # its inverse less the penalty: X'WX
    precisions: Array  # (smooths, coefficients): each smooth's part of the penalty's diagonal
    jacobian: Array  # (coefficients, smooths): how the coefficients move with t
    of_smoothness: Array  # (smooths, smooths): the information about t
    slopes: Array  # (smooths,): of each log precision by its t
    present: Mask  # (smooths,)
    dispersion: Array | float = 1.0  # where it has been left out of `information`

    def added_df(self) -> Array:
        """At most what would bring the edf, tr(F), up to tr(2F - FF)."""
        covariance, precisions, present = self.covariance, self.precisions, self.present
        mode_root = self.jacobian @ inverse_root(self.of_smoothness, present)[0]
        first_order = np.einsum("mij,mij->m", mode_root, self.information @ mode_root) / self.dispersion

        # The second-order term depends on which root of the covariance is differentiated. The symmetric one
        # makes it the same for every form of the basis.
        slopes = self.slopes[:, :, None]
        bounded = self.of_smoothness + LOG_PRECISION_PRIOR * slopes**2 * np.eye(present.shape[1])
        penalty_root = precisions.mT @ (slopes * inverse_root(bounded, present)[0])
        frequentist = covariance @ self.information @ covariance
        second_order = np.sum((penalty_root @ penalty_root.mT) * covariance * frequentist, axis=(1, 2)) / 4

        shrinkage = np.einsum("mji,mii->m", precisions, covariance)
        most = shrinkage - (precisions @ covariance**2 @ precisions.mT).sum(axis=(1, 2))
        return np.asarray(np.fmin(first_order + second_order, most))
