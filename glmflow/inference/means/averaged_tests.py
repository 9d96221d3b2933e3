"""Tests and limits of a model average, from the candidates' weighted tail areas.

Fletcher, Dillingham & Zeng (2019), Environmental and Ecological Statistics 26, 367-384. A candidate that
holds a contrast at zero adds its weight to both tails, so the limits exclude zero just when p is small.
"""

from collections.abc import Sequence

import numpy as np

from glmflow.arrays import Array
from glmflow.inference.prediction.tail_areas import WeightedFits, tail_area_limits, with_free_fits
from glmflow.model.expectation import Linked
from glmflow.model.gaps import Gap, deepest, gap_where
from glmflow.model.uncertainty import Adjustment, RowTests
from glmflow.model.wald import Unadjusted, critical_value, two_sided_p

SLIGHT = 0.01  # of the weight: candidates that weigh less, and have no finite answer, are left out
LEAST_P = 1e-15  # a tail area is 1 less the rest, and has no digits beyond this
AT_THE_JUMP = 1e-7  # standard errors from zero, within which the search for a limit has found that jump


class AveragedTests:
    """Of batches of fits, with the `weights` of each. `df` are the candidates' harmonic mean."""

    @np.errstate(all="ignore")
    def __init__(self, linked: Sequence[Linked], weights: Sequence[Array]) -> None:
        self.has_p_values = all(own.uncertainty.has_p_values for own in linked)
        moments = [own.moments() for own in linked]
        self.parts = [
            WeightedFits(own, weight[:, None] * np.isfinite(value + error))
            for own, weight, (value, error) in zip(linked, weights, moments, strict=True)
        ]
        known = np.concatenate([part.weights for part in self.parts])
        self._total = known.sum(axis=0)
        share = known / np.where(self._total >= 1 - SLIGHT, self._total, np.nan)
        values, errors = np.where(known > 0, np.concatenate(moments, axis=1), 0)
        self.value = (share * values).sum(axis=0)
        self.gaps = gap_where(np.isnan(self.value), np.concatenate([own.gaps for own in linked]).max(axis=0))
        self.std_error = np.sqrt((share * (errors**2 + (values - self.value) ** 2)).sum(axis=0))
        df = np.concatenate(
            [np.broadcast_to(part.linked.on_link_scale.df, part.weights.shape) for part in self.parts]
        )
        tested = known * (errors > 0)
        self.df = np.nan_to_num(tested.sum(axis=0) / (tested / df).sum(axis=0), nan=np.inf, posinf=np.inf)

    @np.errstate(all="ignore")
    def limits(self, alpha: Array) -> Array:
        """(2, rows), which leave at most half of each row's `alpha` on either side."""
        areas = np.array([alpha / 2, 1 - alpha / 2])
        limits = with_free_fits(self.parts, areas, tail_area_limits(self.parts, areas))
        limits = np.where(np.abs(limits) < AT_THE_JUMP * self.std_error, 0, limits)
        # A candidate too light to move a limit can still carry the estimate past it.
        return np.array([np.minimum(limits[0], self.value), np.maximum(limits[1], self.value)])

    @np.errstate(all="ignore")
    def tests(self, confidence: float, adjustment: Adjustment | None = None) -> RowTests:
        """Tail areas are adjusted as those of a t on `df`, so one model with all the weight gives its own."""
        adjustment = adjustment or Unadjusted()
        low, high = self.limits(two_sided_p(adjustment.critical_value(confidence, self.df), self.df))
        nothing = np.full(len(self.value), np.nan)
        p_value = adjustment.p_value(self._equivalent_t(), self.df) if self.has_p_values else nothing
        gaps = deepest(self.gaps, gap_where(self.has_p_values & (self.std_error == 0), Gap.FIXED))
        return RowTests(self.value, self.std_error, nothing, nothing, p_value, low, high, gaps)

    def _equivalent_t(self) -> Array:
        zeros = np.zeros(len(self.value))
        at_zero = np.array([zeros, np.nextafter(zeros, -1)])
        up_to, under = sum(part.area_below(at_zero) for part in self.parts) / self._total
        p_value = np.clip(2 * np.minimum(up_to, 1 - under), LEAST_P, 1)
        t = [critical_value(1 - p, df) for p, df in zip(p_value, self.df, strict=True)]
        return np.where(self.std_error > 0, t, np.nan)
