"""An expression of one column as a curve: its value, its exact slope, and its inverse."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import cast

import numpy as np
from numpy.typing import NDArray

from glmflow.arrays import Array, Mask
from glmflow.language.derivatives import ARITHMETIC, OPERATIONS, Jet, chained, of_one_number
from glmflow.language.evaluator import Evaluator
from glmflow.language.functions.arithmetic import ONE, SMOOTH, ZERO
from glmflow.language.functions.table import match_arguments
from glmflow.language.interpreter import row_names
from glmflow.language.syntax import Call, Expression, Name, parts_of

Point = tuple[Array, Array]  # a value and its slope
Curve = Callable[[Array], Point]
JetAt = Callable[[Array], Jet]

TABLE_SIZE = 257
TABLE_REACH = 4  # times the range of the data's heights, on each side: as far as integrals mostly go
NEWTON_STEPS = 4
LARGEST = np.finfo(float).max


class NotSmoothError(Exception):
    """The expression holds a function, named in the message, that has no slope to follow."""


def curve_of(expression: Expression, column: Name, evaluator: Evaluator) -> Curve:
    """With what was learnt from the rows fitted held fixed."""
    jet_at = _jet_of(expression, column, evaluator)

    def curve(y: Array) -> Point:
        jet = jet_at(y)
        return jet.value, np.atleast_1d(jet.first.get(0, 0.0))

    return curve


def _jet_of(expression: Expression, column: Name, evaluator: Evaluator) -> JetAt:
    if column not in row_names(expression):
        return _constant(evaluator.numbers(expression)[0])
    if not isinstance(expression, Call):
        return lambda y: Jet(y, {0: np.ones(1)}, {})

    def inner(part: Expression) -> JetAt:
        return _jet_of(part, column, evaluator)

    function = expression.function
    named = match_arguments(expression).named
    if function in ("(", "I", "as.numeric"):
        return inner(parts_of(expression)[0])
    if function in ARITHMETIC:
        parts = [inner(part) for part in expression.arguments]
        return reduce(partial(_applied, function), [inner(ZERO), *parts] if len(parts) == 1 else parts)
    if function == "squeeze":
        low, high = inner(named.get("low", ZERO)), inner(named.get("high", ONE))
        share = _applied("/", _applied("-", inner(named["y"]), low), _applied("-", high, low))
        n = len(evaluator.frame)
        return _applied("+", _applied("*", share, _constant((n - 1) / n)), _constant(0.5 / n))
    if function not in ("log", "scale", *SMOOTH):
        raise NotSmoothError(function)
    x = inner(named["x"])
    if function == "scale":
        centre, spread = map(_constant, cast(tuple[float, float], evaluator.learnt(expression)))
        return _applied("/", _applied("-", x, centre), spread)
    if "base" in named:
        return _applied("/", _applied("log", x), _applied("log", inner(named["base"])))
    return _applied(function, x)


def _constant(number: float) -> JetAt:
    return lambda _: Jet(np.full(1, number), {}, {})


def _applied(name: str, *operands: JetAt) -> JetAt:
    operation = OPERATIONS.get(name) or of_one_number(name)  # `abs` has a slope, though no curvature

    def jet_at(y: Array) -> Jet:
        jets = [operand(y) for operand in operands]
        return chained(operation(*(jet.value for jet in jets)), jets, order=1)

    return jet_at


def flip_negatives(bits: NDArray[np.int64]) -> NDArray[np.int64]:
    """Between a float's bits and an integer that sorts as the float does. It is its own inverse."""
    return bits ^ ((bits >> 63) & np.iinfo(np.int64).max)


@dataclass(frozen=True, eq=False)
class Branch:
    """The stretch of a curve that holds the data, from `grid[0]` to `grid[-1]`, and runs on one way."""

    curve: Curve
    grid: Array
    direction: float

    def at(self, y: Array) -> Point:
        """The curve turned so that it rises."""
        with np.errstate(all="ignore"):
            value, slope = self.curve(y)
        return value * self.direction, np.broadcast_to(slope * self.direction, y.shape)

    @cached_property
    def growth(self) -> float | None:
        """The k, if there is one, for which y is linear in exp(k curve): 1 for log(y + c), 0 for a line."""
        y = np.linspace(self.grid[0], self.grid[-1], 5)
        with np.errstate(all="ignore"):
            per_unit = self.direction / self.at(y)[1]
            rises = np.diff(per_unit)
            noise = 1e-9 * np.abs(per_unit).max()
            if not np.ptp(rises) <= noise < np.inf:
                return None
        return float(rises.sum() / (y[-1] - y[0])) if abs(rises.sum()) > noise else 0.0

    @property
    def has_pole(self) -> bool:
        """Whether the curve levels off as y runs away, as 1 / y does, so that its inverse turns infinite."""
        ends, _, heights = self._table
        far = np.sign(ends[np.isinf(ends)])
        return bool(
            (np.abs(self.at(1e300 * far)[0] - self.at(1e100 * far)[0]) < 1e-6 * np.ptp(heights)).any()
        )

    @property
    def grows_exponentially(self) -> bool:
        """Whether y outruns every power of the curve, as it does a logarithm."""
        ends, _, heights = self._table
        far = np.sign(ends[np.isinf(ends)])
        return bool((np.abs(self.at(1e100 * far)[0]) < 1e6 * np.abs(heights).max()).any())

    @cached_property
    def _table(self) -> tuple[Array, Array, Array]:
        """The two ends of the whole stretch; then a grid that runs on past the data, and its heights."""
        lowest, highest = self.at(self.grid[[0, -1]])[0]
        beyond = (highest - lowest) * np.linspace(0, TABLE_REACH, TABLE_SIZE)[1:]
        found = self._bisect(np.r_[-np.inf, np.inf, lowest - beyond, highest + beyond], lowest, highest)
        grid = np.unique(np.r_[self.grid, found[2:]])
        heights = self.at(grid)[0]
        is_finite = np.isfinite(grid) & np.isfinite(heights)
        return found[:2], grid[is_finite], heights[is_finite]

    def solve(self, values: Array) -> Array:
        """Where the curve takes these values; for one that it never takes, the nearer end of the stretch."""
        targets = values.ravel() * self.direction
        ends, grid, heights = self._table
        y = np.interp(targets, heights, grid)
        with np.errstate(all="ignore"):
            for _ in range(NEWTON_STEPS):
                height, slope = self.at(y)
                step = (height - targets) / slope
                y = y - step
            settled = (np.abs(step) <= 1e-11 * np.abs(y)) & np.isfinite(slope) & np.isfinite(y)
            settled &= (y >= grid[0]) & (y <= grid[-1])
        floor, ceiling = self.at(ends)[0]
        for end, is_past in zip(ends, (targets <= floor, targets >= ceiling), strict=True):
            y[is_past] = end
            settled |= is_past
        if (rest := ~settled & ~np.isnan(targets)).any():
            y[rest] = self._bisect(targets[rest], *self.at(self.grid[[0, -1]])[0])
        return y.reshape(values.shape)

    def _bisect(self, targets: Array, lowest: float, highest: float) -> Array:
        """Halve the range of all floats, which takes 64 steps and needs no bracket."""

        def beyond(y: Array, height: Array, slope: Array) -> Mask:
            sound = ~(slope < 0) & ~np.isnan(height)
            left, right = y < self.grid[0], y > self.grid[-1]
            return np.where(left, ~(sound & (height <= lowest)), right & ~(sound & (height >= highest)))

        def floats(order: NDArray[np.int64]) -> Array:
            return flip_negatives(order).view(np.float64)

        low, high = (flip_negatives(np.full(len(targets), end).view(np.int64)) for end in (-LARGEST, LARGEST))
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            y = floats(middle)
            height, slope = self.at(y)
            too_high = np.where(beyond(y, height, slope), y > self.grid[-1], height >= targets)
            low, high = np.where(too_high, low, middle), np.where(too_high, middle, high)
        y = floats(high)
        y = np.where(beyond(y, *self.at(y)), floats(low), y)
        # The curve's own arithmetic overflows or underflows before the floats end.
        return np.where(np.abs(y) > 1e300, np.copysign(np.inf, y), np.where(np.abs(y) < 1e-150, 0.0, y))


def monotone_branch(curve: Curve, y: Array) -> Branch | None:
    """The curve's branch, unless it turns, jumps or lies flat between the least and the greatest y."""
    ordered = np.sort(y)
    spaced = np.linspace(ordered[0], ordered[-1], TABLE_SIZE)
    grid = np.unique(np.concatenate([spaced, ordered[:: max(1, len(y) // TABLE_SIZE)]]))
    with np.errstate(all="ignore"):
        heights, slopes = curve(grid)
        slopes = np.concatenate([slopes, curve(y)[1]])
    rising, falling = (slopes > 0).any(), (slopes < 0).any()
    if rising == falling or not np.isfinite(heights).all():
        return None
    direction = 1.0 if rising else -1.0
    rounding = 1e-12 * np.abs(heights).max()
    return Branch(curve, grid, direction) if (np.diff(heights) * direction >= -rounding).all() else None
