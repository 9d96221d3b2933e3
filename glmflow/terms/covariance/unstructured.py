"""Effects with any variances and correlations: `(x | g)`."""

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.engine.linalg import finite_or_zero
from glmflow.terms.covariance.cholesky_entries import CholeskyEntries

SINGULAR = 1e-10  # of Lambda's largest singular value: dividing by a smaller one would magnify rounding


class Unstructured(CholeskyEntries):
    """theta holds Lambda's lower triangle, by rows."""

    def __init__(self, width: int) -> None:
        rows, columns = np.tril_indices(width)
        super().__init__(width, rows, columns)

    @property
    def independent_sets(self) -> list[slice]:
        return [slice(self.width)]

    def whitening(self, columns: Array, all_free: bool) -> Array:
        """Makes the columns orthogonal too. It is upper triangular, so that Lambda stays lower triangular."""
        if not all_free:
            return super().whitening(columns, all_free)
        upper = np.asarray(np.linalg.qr(columns[::-1].T, mode="r")).T[::-1, ::-1]
        upper = upper * np.sign(upper.diagonal())
        return np.asarray(np.triu(np.linalg.inv(upper)) * np.sqrt(columns.shape[1]))

    def squaring_curvature(self, theta: Array, by_factor: Array) -> Array:
        # Twice the gradient by the covariance, since the one by Lambda is that times Lambda.
        by_covariance = by_factor @ np.linalg.pinv(finite_or_zero(self.factor(theta)), rtol=SINGULAR)
        by_covariance = finite_or_zero(by_covariance)
        values, vectors = np.linalg.eigh(by_covariance + by_covariance.mT)
        positive = (vectors * np.abs(values)[:, None] / 2) @ vectors.mT
        return np.asarray(np.einsum("kic,mij,ljc->mkl", self._jacobian, positive, self._jacobian))

    def lower_rank(self, theta: Array, below: float) -> tuple[Mask, Array]:
        """Drops the least principal axis, unless Lambda's last entry already stands for it.

        After a small entry on Lambda's diagonal, the way to a singular maximum is a flat, curved valley, in
        which a search stops early, and at any correlation.
        """
        factor = self.factor(theta)
        axes, sds, _ = np.linalg.svd(factor)
        in_valley = (sds[:, -1] < below) & (np.abs(factor[:, -1, -1]) > 2 * sds[:, -1])
        if not in_valley.any():
            return in_valley, theta
        sds[:, -1] = 0
        lower = np.asarray(np.linalg.qr((axes * sds[:, None]).mT, mode="r")).mT
        return in_valley, lower[:, *self.entries]
