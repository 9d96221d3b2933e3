"""Cubic regression splines, `bs = "cr"`. Wood (2017), Generalized Additive Models, 2nd ed., section 5.3.1."""

from glmflow.terms.smooths.basis import DistinctPoints, SmoothBasis
from glmflow.terms.smooths.splines import CubicSplines, knot_splines


class CubicBasis(SmoothBasis):
    name = "cr"
    label = "cubic"
    least_k = 3

    def splines(self, points: DistinctPoints, k: int) -> CubicSplines:
        return knot_splines(points.standardised[0], points.counts, k, cyclic=False)
