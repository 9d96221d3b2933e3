"""Cubic regression splines, `bs = "cr"`. Wood (2017), Generalized Additive Models, 2nd ed., section 5.3.1."""

import numpy as np

from glmflow.arrays import Array
from glmflow.terms.smooths.spline_basis import DistinctPoints, SplineBasis, Splines
from glmflow.terms.smooths.splines import CubicSplines, knot_splines


class CubicBasis(SplineBasis):
    name = "cr"
    label = "cubic"
    least_k = 3

    def splines(self, points: DistinctPoints, k: int) -> CubicSplines:
        x = points.standardised[0]
        return knot_splines(x, points.counts, np.quantile(x, np.linspace(0, 1, k)), cyclic=False)

    def nodes(self, splines: Splines, ends: Array, count: int) -> Array:
        return splines.knots


class ShrinkingCubicBasis(CubicBasis):
    name = "cs"
    label = "cubic with shrinkage"
    shrinks = True
