"""Cyclic cubic splines, `bs = "cc"`. Wood (2017), Generalized Additive Models, 2nd ed., section 5.3.2."""

from dataclasses import dataclass

import numpy as np

from glmflow.arrays import Array
from glmflow.terms.smooths.spline_basis import DistinctPoints, SplineBasis, Splines
from glmflow.terms.smooths.splines import CubicSplines, knot_splines

USUAL_PERIODS = {(1.0, 12.0): 12.0, (0.0, 23.0): 24.0}  # of whole numbers with this range: months, and hours
PHASE_DECIMALS = 9  # values a whole number of periods apart differ by rounding alone


@dataclass(frozen=True)
class CyclicBasis(SplineBasis):
    stated_period: float | None = None

    name = "cc"
    label = "cyclic"
    least_k = 4

    def with_period(self, period: float) -> "CyclicBasis":
        return CyclicBasis(period)

    def period(self, covariates: Array) -> float:
        x = covariates[0]
        ends = float(x.min()), float(x.max())
        usual = USUAL_PERIODS.get(ends) if (x == np.round(x)).all() else None
        return self.stated_period or usual or ends[1] - ends[0]

    def places(self, distinct: Array) -> int:
        """A cycle's two ends count apart, as its knots do."""
        return len(self._phases(distinct)[1]) if np.ptp(distinct) else 1

    def splines(self, points: DistinctPoints, k: int) -> CubicSplines:
        start, phases = self._phases(points.given)
        x = points.standardised[0]
        places = x[0] + (start - points.given[0, 0] + phases * self.period(points.given)) / points.unit
        return knot_splines(x, points.counts, np.quantile(places, np.linspace(0, 1, k)), cyclic=True)

    def straight_columns(self, variables: int) -> int:
        """None, since a line cannot end where it began."""
        return 0

    def nodes(self, splines: Splines, ends: Array, count: int) -> Array:
        return splines.knots[:-1]

    def _phases(self, distinct: Array) -> tuple[float, Array]:
        """Where the cycle starts, and the shares of it at which its ends and the data lie.

        The ends lie equally far outside the data, unless these go round more than once.
        """
        x, period = distinct[0], self.period(distinct)
        start = float(x.min() - max(period - np.ptp(x), 0) / 2)
        return start, np.unique(np.r_[0, 1, np.round((x - start) / period % 1, PHASE_DECIMALS)])
