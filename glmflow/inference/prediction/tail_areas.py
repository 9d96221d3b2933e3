"""Limits of a model average, at which the candidates' weighted tail areas reach the level.

Turek & Fletcher (2012), Computational Statistics & Data Analysis 56, 2809-2815.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from glmflow.arrays import Array, Mask
from glmflow.model.expectation import Linked

LARGEST = 1e300
TOLERANCE = 1e-9  # in the normal quantile of the area, and in the bracket's share of its first width
MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class WeightedFits:
    """Some candidates of one block, and their weights as (fits, rows): 0 where one is left out."""

    linked: Linked
    weights: Array

    @cached_property
    def centre(self) -> Array:
        return self.linked.moments()[0]

    @cached_property
    def is_point(self) -> Mask:
        """Where a fit has no spread: its value is at a boundary, or is one that the model fixes."""
        return ~(self.linked.on_link_scale.std_error > 0)

    @cached_property
    def _range(self) -> Array:
        """NaN where the ends of the link scale do not give it, as about a pole."""
        ends = np.sort(self.linked.back(np.array([-np.inf, np.inf])))
        return np.where(ends[0] < ends[1], ends, np.nan)

    def area_below(self, values: Array) -> Array:
        """The weighted confidence that the truth is at most `values`, both as (2, rows)."""
        values = values[:, None]
        on_link_scale = np.broadcast_to(self.linked.forward(values), (2, *self.weights.shape))
        area = self.linked.on_link_scale.cdf(on_link_scale)
        # The nearer tail is the same whether the link rises or falls.
        is_outside = (values < self._range[0]) | (values >= self._range[1]) | np.isnan(area)
        tail = np.where(is_outside | self.is_point, 0, np.minimum(area, 1 - area))
        return np.asarray((self.weights * np.where(values < self.centre, tail, 1 - tail)).sum(axis=1))

    def own_limits(self, confidence: float) -> Array:
        """(2, fits, rows), and NaN for those left out."""
        limits = np.array(self.linked.estimate(confidence)[2:])
        return np.where(self.weights > 0, np.where(self.is_point, self.centre, limits), np.nan)


def tail_area_limits(parts: Sequence[WeightedFits], areas: Array) -> Array:
    """(2, rows): where the weighted area below reaches `areas`, which have that shape too."""
    total = sum(part.weights.sum(axis=0) for part in parts)
    target = ndtri(areas)

    def excess(values: Array) -> Array:
        area = sum(part.area_below(values) for part in parts) / total
        return np.asarray(ndtri(np.clip(area, 1e-15, 1 - 1e-15)) - target)

    # Each limit lies among the candidates' own, or if the areas differ, within the widest of those.
    tail = float(np.minimum(areas, 1 - areas).min())
    own = np.concatenate([part.own_limits(1 - 2 * tail) for part in parts], axis=1)
    low = np.fmin.reduce(own, axis=1)
    high = np.fmax.reduce(own, axis=1)
    if np.abs(areas - [[tail], [1 - tail]]).max() > 1e-14:
        low, high = low[[0, 0]], high[[1, 1]]
    if not (low < high).any():
        return np.asarray(low)
    sizes = np.abs(np.concatenate(own))
    least = np.fmin.reduce(np.where(sizes > 0, sizes, np.nan), axis=0)
    return root_between(excess, low, high, unit=np.clip(np.nan_to_num(least, nan=1), 1e-100, 1e100))


def with_free_fits(parts: Sequence[WeightedFits], areas: Array, limits: Array) -> Array:
    """`limits`, widened to hold those of the candidates that estimate the value, where others fix it.

    A modest effect is often given little weight, and the weight at no effect would then pull the far limit
    in, past the truth.
    """
    are_fixed = [part.linked.on_link_scale.std_error == 0 for part in parts]
    if not any(own.any() for own in are_fixed):
        return limits
    free = [
        WeightedFits(part.linked, part.weights * ~own) for part, own in zip(parts, are_fixed, strict=True)
    ]
    low, high = tail_area_limits(free, areas)
    return np.array([np.fmin(limits[0], low), np.fmax(limits[1], high)])


def root_between(rising: Callable[[Array], Array], low: Array, high: Array, unit: Array) -> Array:
    """By the Illinois method, for all rows at once. An end is the answer where the function jumps there.

    It searches in asinh(value / unit), where a bracket of many magnitudes is short. SciPy's `find_root`
    takes no such ends, and its overhead would be paid for each of the hundreds of groups of a `by`.
    """
    a, b = (np.arcsinh(np.clip(end / unit, -LARGEST, LARGEST)) for end in (low, high))
    at_a = rising(low)
    at_b = rising(np.where(np.isinf(high), unit * np.sinh(b), high))
    root = np.where(at_a >= -TOLERANCE, low, high)
    searching = (at_a < -TOLERANCE) & (at_b > TOLERANCE) & (a < b)
    narrow = TOLERANCE * np.minimum(b - a, 1)
    last_side = np.zeros(a.shape)
    for _ in range(MOST_STEPS):
        if not searching.any():
            break
        trial = (a * at_b - b * at_a) / (at_b - at_a)
        values = unit * np.sinh(trial)
        found = rising(values)
        root = np.where(searching, values, root)
        side = np.sign(found)
        shrink = np.where(side == last_side, 0.5, 1)
        a, at_a = np.where(side < 0, trial, a), np.where(side < 0, found, shrink * at_a)
        b, at_b = np.where(side > 0, trial, b), np.where(side > 0, found, shrink * at_b)
        last_side = side
        searching &= (np.abs(found) > TOLERANCE) & (b - a > narrow)
    return root
