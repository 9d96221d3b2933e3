"""Cyclic cubic splines, `bs = "cc"`. Wood (2017), Generalized Additive Models, 2nd ed., section 5.3.2."""

from glmflow.terms.smooths.basis import DistinctPoints, SmoothBasis
from glmflow.terms.smooths.splines import CubicSplines, knot_splines


class CyclicBasis(SmoothBasis):
    name = "cc"
    label = "cyclic"
    least_k = 4

    def splines(self, points: DistinctPoints, k: int) -> CubicSplines:
        return knot_splines(points.standardised[0], points.counts, k, cyclic=True)

    def straight_columns(self, variables: int) -> int:
        """None, since a line cannot end where it began."""
        return 0
