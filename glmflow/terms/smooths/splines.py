"""Cubic splines of one variable, and those that are defined by their values at a few knots.

Wood (2017), Generalized Additive Models, 2nd ed., sections 5.3.1 and 5.3.2.
"""

from dataclasses import dataclass, replace

import numpy as np

from glmflow.arrays import Array, Index


@dataclass(frozen=True, eq=False)
class CubicSplines:
    """`values` and `slopes` are (splines, knots). Past the end knots they repeat, or go straight on."""

    knots: Array
    values: Array
    slopes: Array
    cyclic: bool = False

    def at(self, points: Array) -> Array:
        """(splines, points), for `points` of shape (1, points)."""
        x, knots = points[0], self.knots
        if self.cyclic:
            x = knots[0] + (x - knots[0]) % (knots[-1] - knots[0])
        inside = np.clip(x, knots[0], knots[-1])
        left = np.clip(np.searchsorted(knots, inside) - 1, 0, len(knots) - 2)
        width = np.diff(knots)[left]
        beyond = x - inside
        # Hermite's form of a cubic, from its values and slopes at t = 0 and t = 1.
        t = (inside - knots[left]) / width
        rise = t * t * (3 - 2 * t)
        result = self.values[:, left] * (1 - rise)
        result += self.values[:, left + 1] * rise
        result += self.slopes[:, left] * (width * t * (1 - t) ** 2 + np.minimum(beyond, 0))
        result += self.slopes[:, left + 1] * (width * t * t * (t - 1) + np.maximum(beyond, 0))
        return np.ascontiguousarray(result)

    def combined(self, mixture: Array) -> "CubicSplines":
        """One spline for each row of `mixture`."""
        return replace(self, values=mixture @ self.values, slopes=mixture @ self.slopes)


def knot_splines(distinct: Array, counts: Index, knots: Array, *, cyclic: bool) -> CubicSplines:
    """The curved splines on `knots` that sum to zero over the rows, with the identity as their penalty.

    The rows hold each of `distinct` so many times as `counts` says.
    """
    splines, penalty = _cardinal_splines(knots, cyclic)
    totals = splines.at(distinct[None]) @ counts
    centred = np.linalg.qr(totals[:, None], mode="complete")[0][:, 1:]
    roughness, directions = np.linalg.eigh(centred.T @ penalty @ centred)
    curved = slice(0 if cyclic else 1, None)
    roughness = np.maximum(roughness[curved], np.finfo(float).eps * roughness[-1])
    return splines.combined((centred @ directions[:, curved] / np.sqrt(roughness)).T)


def _cardinal_splines(knots: Array, cyclic: bool) -> tuple[CubicSplines, Array]:
    """The splines that are 1 at one knot and 0 at the rest, and the integrals of their squared curvature."""
    widths = np.diff(knots)
    identity = np.eye(len(knots))
    starts, ends = identity[:, :-1], identity[:, 1:]
    # A cycle ties its last knot to its first; a natural spline has no curvature at either.
    values = identity[:-1] + np.outer(identity[0, :-1], identity[-1]) if cyclic else identity
    curved_knots = values if cyclic else identity[1:-1]
    # Wood's B delta = D beta gives the second derivatives delta at the knots. The penalty is D' B^-1 D.
    chords = np.diff(values, axis=1) / widths
    d_matrix = curved_knots @ (starts - ends) @ chords.T
    overlaps = ((2 * starts + ends) * widths) @ starts.T + ((starts + 2 * ends) * widths) @ ends.T
    free_second = np.linalg.solve(curved_knots @ overlaps @ curved_knots.T / 6, d_matrix)
    second = free_second.T @ curved_knots
    leaving = chords - widths * (2 * second[:, :-1] + second[:, 1:]) / 6
    arriving = chords[:, -1] + widths[-1] * (second[:, -2] + 2 * second[:, -1]) / 6
    slopes = np.column_stack([leaving, arriving])
    return CubicSplines(knots, values, slopes, cyclic), d_matrix.T @ free_second
