"""A smooth's basis in the form that the solvers take: straight columns, then curved ones under a ridge."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.terms.smooths.knot_sample import choose_knots
from glmflow.terms.smooths.splines import CubicSplines, knot_splines
from glmflow.terms.smooths.thin_plate import PlateSplines, thin_plate_splines

# Each stage of a workflow builds the basis anew, and must get the same columns. Evenly spaced data tie
# eigenvalues, which would leave their vectors to rounding, so these arbitrary numbers break the ties.
STRETCH = np.array([1, 1 + 1e-6])
TILT = np.array([0.2, 0.13])
PROBE = np.array([0.123, 0.271])


@dataclass(frozen=True, eq=False)
class Curves:
    """Functions that sum to zero over the rows fitted. The first `free` are straight, and not penalised."""

    centre: Array
    scale: Array
    splines: CubicSplines | PlateSplines
    means: Array
    free: int

    def at(self, covariates: Array) -> Array:
        """(columns, rows), from (variables, rows)."""
        points = (covariates - self.centre[:, None]) / self.scale[:, None]
        return np.vstack([points[: self.free], self.splines.at(points) - self.means[:, None]])


def build_curves(distinct: Array, position: Index, kind: str, k: int) -> tuple[Curves, Array]:
    """The basis, and its values in the rows. `kind` is "tp", "cr" or "cc".

    Standard normal coefficients give the curved part a variance of 1 over the rows.
    """
    variables = len(distinct)
    counts = np.bincount(position)
    shares = counts / len(position)
    centre = distinct @ shares
    scale = np.sqrt(np.mean((distinct - centre[:, None]) ** 2 @ shares)) * STRETCH[:variables]
    points = (distinct - centre[:, None]) / scale[:, None]
    if kind == "tp":
        splines = thin_plate_splines(points[:, choose_knots(distinct, counts)], k, scale[0])
    else:
        splines = knot_splines(points[0, position], k, cyclic=kind == "cc")
    values = splines.at(points)
    means = values @ shares
    values -= means[:, None]
    # A rotation keeps the ridge, and makes the columns nearly orthogonal, the smoothest first.
    tilted = values * np.sqrt(shares * np.exp(np.tanh(TILT[:variables] @ points)))
    rotation = np.linalg.svd(np.linalg.qr(tilted.T, mode="r"))[2]
    signs = np.where(rotation @ splines.at(PROBE[:variables, None]) < 0, -1, 1)
    mixture = signs * rotation / np.sqrt(np.sum(values**2 @ shares))
    free = 0 if kind == "cc" else variables
    curves = Curves(centre, scale, splines.combined(mixture), mixture @ means, free)
    return curves, np.vstack([points[:free], mixture @ values]).take(position, axis=1)
