"""A smooth's basis in the form that the solvers take: straight columns, then curved ones under a ridge."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.terms.smooths.basis import DistinctPoints, SmoothBasis, Splines

# Each stage of a workflow builds the basis anew, and must get the same columns. Evenly spaced data tie
# eigenvalues, which would leave their vectors to rounding, so these arbitrary numbers break the ties.
STRETCH = np.array([1, 1 + 1e-6])
SKEW = np.array([0.2, 0.13])
PROBE = np.array([0.123, 0.271])


@dataclass(frozen=True, eq=False)
class Curves:
    """Functions that sum to zero over the rows fitted. The first `free` are straight, and not penalised."""

    centre: Array
    scale: Array
    splines: Splines
    means: Array
    free: int

    def at(self, covariates: Array) -> Array:
        """(columns, rows), from (variables, rows)."""
        points = (covariates - self.centre[:, None]) / self.scale[:, None]
        return np.vstack([points[: self.free], self.splines.at(points) - self.means[:, None]])


def build_curves(distinct: Array, position: Index, basis: SmoothBasis, k: int) -> tuple[Curves, Array]:
    """The functions, and their values (columns, rows), where each row is at `position` in `distinct`.

    Standard normal coefficients give the curved part a variance of 1 over the rows.
    """
    variables = len(distinct)
    counts = np.bincount(position)
    shares = counts / len(position)
    centre = distinct @ shares
    scale = np.sqrt(np.mean((distinct - centre[:, None]) ** 2 @ shares)) * STRETCH[:variables]
    points = (distinct - centre[:, None]) / scale[:, None]
    splines = basis.splines(DistinctPoints(distinct, points, unit=scale[0], counts=counts), k)
    values = splines.at(points)
    means = values @ shares
    values -= means[:, None]
    # A rotation keeps the ridge, and makes the columns nearly orthogonal, the smoothest first.
    weighted = values * np.sqrt(shares * np.exp(np.tanh(SKEW[:variables] @ points)))
    rotation = np.linalg.svd(np.linalg.qr(weighted.T, mode="r"))[2]
    signs = np.where(rotation @ splines.at(PROBE[:variables, None]) < 0, -1, 1)
    mixture = signs * rotation / np.sqrt(np.sum(values**2 @ shares))
    free = basis.straight_columns(variables)
    curves = Curves(centre, scale, splines.combined(mixture), means=mixture @ means, free=free)
    return curves, np.vstack([points[:free], mixture @ values]).take(position, axis=1)
