"""Covariances whose parameters are some entries of the Cholesky factor, as in lme4."""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.engine.covariance import Covariance, ParameterLabel


class CholeskyEntries(Covariance):
    """Lambda (width, width) holds theta at `entries`, and zeros elsewhere, so it is linear in theta."""

    def __init__(self, width: int, rows: Index, columns: Index) -> None:
        self.width = width
        self.entries = rows, columns
        self.size = len(rows)
        self.scales = rows == columns
        self._jacobian = self.factor(np.eye(self.size))

    def factor(self, theta: Array) -> Array:
        factor = np.zeros((*theta.shape[:-1], self.width, self.width))
        factor[..., *self.entries] = theta
        return factor

    def jacobian(self, theta: Array) -> Array:
        return self._jacobian

    def signs(self, theta: Array) -> Array:
        """Each column of Lambda takes the sign of its diagonal entry."""
        return np.where(theta[:, self.scales] < 0, -1.0, 1.0)[:, self.entries[1]]

    def whitening(self, columns: Array, all_free: bool) -> Array:
        return np.diag(1 / np.sqrt(np.mean(columns**2, axis=1)))

    def unwhitening(self, whitening: Array, unit: float) -> Array:
        return np.asarray(unit * (whitening.T @ self._jacobian)[:, *self.entries].T)

    def labels(self, names: Sequence[str]) -> list[ParameterLabel]:
        """Standard deviations, then correlations by their first effect, as lme4 lists them."""
        rows, columns = self.entries
        labels = []
        for parameter in np.lexsort((rows, columns, ~self.scales)).tolist():
            later, earlier = names[rows[parameter]], names[columns[parameter]]
            if self.scales[parameter]:
                labels.append(ParameterLabel(parameter, "sd", later))
            else:
                labels.append(ParameterLabel(parameter, "cor", f"{earlier},{later}"))
        return labels

    def reported(self, theta: Array) -> Array:
        rows, columns = self.entries
        factor = self.factor(theta)
        sds = np.linalg.norm(factor, axis=-1)
        with np.errstate(invalid="ignore"):  # an effect that does not vary has no correlation
            correlations = (factor @ factor.mT)[..., rows, columns] / (sds[..., rows] * sds[..., columns])
        return np.asarray(np.where(self.scales, sds[..., rows], correlations.clip(-1, 1)))
