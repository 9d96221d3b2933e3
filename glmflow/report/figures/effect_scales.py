"""The range of an effect plot's response axis: that of the estimates, and of the bulk of the data."""

import numpy as np

from glmflow.arrays import Array
from glmflow.inference.effects.far_values import held_range
from glmflow.report.effects.records import EffectCurves
from glmflow.report.figures import Axis

TAIL = 0.04  # of the points at each end, which may lie off the scale
POINTS_REACH = 0.6  # see `held_range`. Under 0.5, normal data would lose points
# How far beyond the rest an axis stretches for these, in ranges of the rest.
INTERVALS_REACH = 0.75
INTERVALS_ALONE_REACH = 3
PREDICTIONS_REACH = 0.25
SQUASHED = 0.45  # a panel that would fill less of a shared axis gets its own


def response_range(axis: Axis, curves: EffectCurves, values: Array, with_predictions: bool) -> Array:
    """Warped. `values` are those of the points. NaN if nothing can be drawn."""
    estimates, points = axis.warp(curves.estimate), axis.warp(values)
    ends = axis.warp(np.array([curves.conf_low, curves.conf_high]))
    bulk = held_range(points, TAIL, POINTS_REACH, also=estimates)
    if len(points) and np.ptp(bulk) > 0:
        ends = _near(ends, bulk, INTERVALS_REACH * np.ptp(bulk))
    else:
        ends = _near(ends, bulk, INTERVALS_ALONE_REACH * max(np.ptp(bulk), usual_width(ends)))
    held = held_range(points, TAIL, POINTS_REACH, also=np.r_[estimates, ends])
    if with_predictions:
        limits = axis.warp(np.r_[curves.pred_low, curves.pred_high])
        held = spanning([held, _near(limits, held, PREDICTIONS_REACH * np.ptp(held))])
    return held


def shared_where_alike(ranges: list[Array]) -> list[Array]:
    """One range for all, but for any that it would squash. Those share another, and so on."""
    whole = spanning(ranges)
    squashed = [at for at, own in enumerate(ranges) if np.ptp(own) < SQUASHED * np.ptp(whole)]
    if len(squashed) == len(ranges):  # they lie side by side, which is what the reader should see
        squashed = []
    apart = (
        dict(zip(squashed, shared_where_alike([ranges[at] for at in squashed]), strict=True))
        if squashed
        else {}
    )
    return [apart.get(at, whole) for at in range(len(ranges))]


def usual_width(ends: Array) -> float:
    """Of intervals, (2, count): the lower median, so that one wild one of two does not count."""
    known = ends[:, np.isfinite(ends).all(axis=0)]
    widths = np.sort(known[1] - known[0])
    return float(widths[(len(widths) - 1) // 2]) if len(widths) else 0


def spanning(parts: list[Array]) -> Array:
    values = np.concatenate(parts)
    return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])


def _near(values: Array, span: Array, reach: float) -> Array:
    return np.asarray(values[(values >= span[0] - reach) & (values <= span[1] + reach)])
