"""The functions of one kind of spline, in forms whose penalty is diagonal."""

from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index
from glmflow.terms.smooths.spline_basis import DistinctPoints, SplineBasis, Splines

# Each stage of a workflow builds the basis anew, and must get the same columns. Evenly spaced data tie
# eigenvalues, which would leave their vectors to rounding, so these arbitrary numbers break the ties.
STRETCH = np.array([1, 1 + 1e-6])
SKEW = np.array([0.2, 0.13])
PROBE = np.array([0.123, 0.271])

SHRINKAGE = 0.1  # the penalty on a straight line, as a share of that on the gentlest curve of its size


@dataclass(frozen=True, eq=False)
class Curves:
    """Functions of some covariates, each a plane plus a spline. Those with no `roughness` come first."""

    centre: Array
    scale: Array
    planes: Array  # (functions, 1 + variables): an intercept, and slopes along the standardised covariates
    splines: Splines
    roughness: Array  # (functions,): the diagonal of the penalty
    table: Array  # (functions, points): their values at the distinct points of the rows fitted
    position: Index  # (rows,): each row's point

    @property
    def variables(self) -> int:
        return len(self.centre)

    @property
    def free(self) -> int:
        """How many have no penalty."""
        return int(np.count_nonzero(self.roughness == 0))

    def at(self, covariates: Array) -> Array:
        """(functions, rows), from (variables, rows)."""
        return self.at_standardised((covariates - self.centre[:, None]) / self.scale[:, None])

    def at_standardised(self, points: Array) -> Array:
        return np.asarray(self.splines.at(points) + self.planes[:, 1:] @ points + self.planes[:, :1])

    def combined(self, mixture: Array, roughness: Array) -> "Curves":
        """One function for each row of `mixture`."""
        return replace(
            self,
            planes=mixture @ self.planes,
            splines=self.splines.combined(mixture),
            roughness=roughness,
            table=mixture @ self.table,
        )

    def with_constant(self) -> "Curves":
        """These, after one that is 1 everywhere."""
        count = len(self.roughness)
        curves = self.combined(np.eye(count + 1, count, -1), np.r_[0, self.roughness])
        curves.planes[0, 0] = curves.table[0] = 1
        return curves

    def over_rows(self) -> Array:
        """(functions, points), scaled so that products of two are their mean products over the rows."""
        return np.asarray(self.table * np.sqrt(np.bincount(self.position) / len(self.position)))

    def orthonormal(self, values: Array) -> "Curves":
        """The same space and penalty, in functions whose `values` (functions, any) are orthonormal.

        This is the natural parameterisation of Wood (2017), Generalized Additive Models, 2nd ed., section
        5.4.2. Adding a straight line to a curve leaves its penalty alone, and a rotation keeps a ridge.
        """
        free = self.free
        values = values * np.linspace(STRETCH[0], STRETCH[1], values.shape[1])
        triangle = np.asarray(np.linalg.qr(values.T, mode="r"))
        _, sizes, rotation = np.linalg.svd(triangle[free:, free:] / np.sqrt(self.roughness[free:]))
        mixture = np.zeros(triangle.shape)
        mixture[:free, :free] = np.linalg.inv(triangle[:free, :free]).T
        mixture[free:, free:] = rotation / np.sqrt(self.roughness[free:]) / sizes[:, None]
        mixture[free:, :free] = -mixture[free:, free:] @ triangle[:free, free:].T @ mixture[:free, :free]
        signs = np.where(mixture @ self.at_standardised(PROBE[: self.variables, None]) < 0, -1, 1)
        return self.combined(signs * mixture, np.r_[np.zeros(free), sizes**-2])

    def shrunk(self, spared: int = 0) -> "Curves":
        """Orthonormal functions, with a small penalty on the straight ones too, but for the first `spared`.

        Marra & Wood (2011), Computational Statistics & Data Analysis 55, 2372-2387, section 2.2.
        """
        roughness = self.roughness.copy()
        curved = roughness[self.free :]  # none, if one far row crowds all the others into a point
        roughness[spared : self.free] = SHRINKAGE * (curved.min() if len(curved) else 1)
        return replace(self, roughness=roughness)


def build_curves(distinct: Array, position: Index, basis: SplineBasis, k: int) -> Curves:
    """Functions that sum to zero over the rows, each of which is at `position` in `distinct`.

    The penalty is a ridge. Standard normal coefficients give the curved part a variance of 1 over the rows.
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
    free = basis.straight_columns(variables)
    mixture = np.pad(signs * rotation / np.sqrt(np.sum(values**2 @ shares)), [(free, 0), (0, 0)])
    slopes = np.eye(len(mixture), variables) * (free > 0)
    return Curves(
        centre=centre,
        scale=scale,
        planes=np.column_stack([-mixture @ means, slopes]),
        splines=splines.combined(mixture),
        roughness=np.r_[np.zeros(free), np.ones(len(values))],
        table=mixture @ values + slopes @ points,
        position=position,
    )
