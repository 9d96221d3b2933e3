"""The value of a predictor at which the typical response reaches a target, such as a median lethal dose.

Its limits are where the curve's own limits reach the target (Fieller 1954). Unlike the delta method's, they
follow a skewed dose, and are open on a side that the data do not bound.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmflow.arrays import Array, Index, Mask
from glmflow.inference.means.asked import Asked
from glmflow.inference.means.grid import Cells, count_of
from glmflow.inference.means.variables import Variable
from glmflow.inference.prediction.tail_areas import root_between
from glmflow.model.estimands import Estimand
from glmflow.model.expectation import Estimate, Linked
from glmflow.model.gaps import Gap, gap_where
from glmflow.model.marginal import typical_values

POINTS_INSIDE = 65
REACH = 2.0 ** np.arange(-4, 7)  # how far outside the data to look, in their ranges
TOWARDS_ZERO = 2.0 ** -np.arange(1, 24)  # of the least positive value, for a curve in its logarithm
STEP = 1e-4  # of a central difference, in the variable's range or its own size
REACHED = 1e-4  # of the standard error: a search that ends further from the target has met a jump
TRACED = np.linspace(-6, 6, 25)  # standard errors about a solution, where a draw's own is looked for


class Solutions(NamedTuple):
    """One for each target and cell, with the cells changing fastest. The table has a column for each."""

    estimate: Array
    std_error: Array
    conf_low: Array
    conf_high: Array
    crossings: Index  # within the data's range. The estimate is the lowest, or with none the nearest outside.
    gaps: Index


def step_at(variable: Variable, values: Array) -> Array:
    """A short step, which stays on the positive side of zero if the data do."""
    low, high = variable.ends
    span = (high - low) or 1.0
    return STEP * (
        np.where(values > 0, np.minimum(values, span), span) if low >= 0 else np.full(len(values), span)
    )


class DoseCurves:
    """The typical response in each of some cells, along one variable."""

    def __init__(self, asked: Asked, cells: Cells, variable: Variable, confidence: float) -> None:
        self.asked = asked
        self.cells = cells
        self.variable = variable
        self.confidence = confidence
        self.count = count_of(cells)

    def cells_at(self, cell: Index, x: Array) -> Cells:
        """A solution that was not found stands at the mean, since an undefined cell is slow to single out."""
        x = np.where(np.isnan(x), self.variable.mean, x)
        return {**{name: column[cell] for name, column in self.cells.items()}, self.variable.name: x}

    def _values(self, cell: Index, x: Array) -> tuple[Estimate, Index]:
        return self.asked.values(self.asked.designs(self.cells_at(cell, x)), typical_values, self.confidence)

    def at(self, cell: Index, x: Array) -> Estimate:
        return Estimate(*np.where(np.isnan(x), np.nan, self._values(cell, x)[0]))

    @np.errstate(all="ignore")
    def solve(self, equals: Array) -> Solutions:
        points = self._points()
        cell = np.tile(np.arange(self.count), len(equals))
        target = np.repeat(equals, self.count)
        scans = [self.at(np.full(len(points), own), points) for own in range(self.count)]
        scan = Estimate(*np.stack(scans, axis=1)[:, cell])

        left, crossings = self._first_crossing(points, scan.estimate - target[:, None])
        ends = np.where(left < 0, np.nan, [points[left], points[left + 1]])
        x = _root(lambda x: self.at(cell, x).estimate - target, *ends)
        there, gaps = self._values(cell, x)
        # A curve that has no value anywhere keeps the reason that it has at the variable's mean.
        gaps = gap_where(~np.isnan(x) | np.isnan(scan.estimate).all(axis=1), gaps)
        x = np.where(np.abs(there.estimate - target) <= REACHED * there.std_error, x, np.nan)
        step = step_at(self.variable, x)
        slope = (self.at(cell, x + step).estimate - self.at(cell, x - step).estimate) / (2 * step)

        excluded = _excess(scan, target[:, None])
        limits = [
            _root(
                lambda x: _excess(self.at(cell, x), target),
                *_bracket(points[::side], excluded[:, ::side], x, side),
            )
            for side in (-1, 1)
        ]
        lacks = np.select([np.isnan(x), np.isnan(limits).any(axis=0)], [Gap.UNREACHED, Gap.OPEN_LIMIT])
        std_error = there.std_error / np.abs(slope)
        return Solutions(x, std_error, limits[0], limits[1], crossings, np.where(gaps, gaps, lacks))

    def _points(self) -> Array:
        low, high = self.variable.ends
        span = high - low
        points = [np.linspace(low, high, POINTS_INSIDE), high + span * REACH, low - span * REACH]
        if low >= 0 and high > 0:
            least = self.variable.numbers[self.variable.numbers > 0].min()
            points += [np.geomspace(least, high, POINTS_INSIDE), least * TOWARDS_ZERO]
        found = np.unique(np.concatenate(points))
        is_one = np.r_[False, np.diff(found) <= 1e-12 * np.abs(found[1:])]
        found = found[~is_one]
        if low >= 0 and np.isnan(self.at(np.arange(self.count), np.full(self.count, -span)).estimate).all():
            return np.asarray(found[found >= 0] if low == 0 else found[found > 0])
        return np.asarray(found)

    def _first_crossing(self, points: Array, excess: Array) -> tuple[Index, Index]:
        """For each row, the point before it, or -1; and the number of crossings inside the data."""
        low, high = self.variable.ends
        is_known = np.isfinite(excess)
        crosses: Mask = (np.diff(excess > 0, axis=1)) & is_known[:, 1:] & is_known[:, :-1]
        middles = (points[1:] + points[:-1]) / 2
        distance = np.maximum(np.maximum(low - middles, middles - high), 0)
        nearest = np.where(crosses, distance, np.inf).argmin(axis=1)
        return np.where(crosses.any(axis=1), nearest, -1), (crosses & (distance == 0)).sum(axis=1)


def _excess(curve: Estimate, target: Array) -> Array:
    """Positive where the limits exclude the target."""
    return np.maximum(curve.conf_low - target, target - curve.conf_high)


def _bracket(points: Array, excess: Array, x: Array, side: int) -> tuple[Array, Array]:
    """About the nearest place beyond each `x` where the limits leave the target. `points` lead that way."""
    is_out = (side * (points - x[:, None]) > 0) & (excess > 0)
    first = is_out.argmax(axis=1)
    before = points[np.maximum(first - 1, 0)]
    is_between = (side * (before - x) > 0) & (excess[np.arange(len(x)), np.maximum(first - 1, 0)] <= 0)
    ends = np.where(is_out.any(axis=1), [np.where(is_between, before, x), points[first]], np.nan)
    return ends.min(axis=0), ends.max(axis=0)


def _root(function: Callable[[Array], Array], low: Array, high: Array) -> Array:
    """Of each row, between ends where it has opposite signs. It is NaN where they are."""
    rise = function(high) - function(low)
    width = high - low
    share = root_between(
        lambda share: function(low + share * width) / rise, 0 * width, 0 * width + 1, unit=np.ones(len(low))
    )
    return np.asarray(low + share * width)


@dataclass(frozen=True, eq=False)
class Crossings(Estimand):
    """Solutions as functions of the coefficients, so that they can be compared.

    `curve` is the link scale at `points`, (solutions, TRACED), whose middle ones are the solutions.
    """

    curve: Estimand
    points: Array
    targets: Array
    slopes: Array  # of the curve in `points`, at the solutions
    unsolved: Index  # the `Gap` of each solution that was not found

    @classmethod
    def of(cls, curves: DoseCurves, solutions: Solutions, equals: Array, is_logged: bool) -> "Crossings":
        """For one model. If `is_logged`, of the solutions' logarithms."""
        x = solutions.estimate
        centre, spread = (np.log(x), solutions.std_error / x) if is_logged else (x, solutions.std_error)
        cell = np.arange(len(x)) % curves.count

        @np.errstate(over="ignore")  # a solution may have no useful limit
        def along(steps: Array) -> Linked:
            points = (centre[:, None] + spread[:, None] * steps).ravel()
            cells = curves.cells_at(np.repeat(cell, len(steps)), np.exp(points) if is_logged else points)
            return curves.asked.each(curves.asked.designs(cells), typical_values)[0]

        near = along(np.array([-STEP, STEP]))
        rise = np.diff(near.estimand.at(near.uncertainty.x).reshape(-1, 2))[:, 0]
        targets = near.forward(np.repeat(equals, curves.count))
        points = centre[:, None] + spread[:, None] * TRACED
        return cls(
            along(TRACED).estimand,
            points,
            targets,
            rise / (2 * STEP * spread),
            gap_where(np.isnan(x), solutions.gaps),
        )

    def at(self, x: Array) -> Array:
        """By interpolation about the crossing nearest the solution, as a curve may turn and cross again."""
        values = self.curve.at(x).reshape(*x.shape[:-1], *self.points.shape)
        excess = (values - self.targets[:, None]) * np.sign(self.slopes)[:, None]
        excess = np.where(np.isnan(excess), np.copysign(np.inf, TRACED), excess)  # past the curve's domain
        rises = (excess[..., :-1] < 0) & (excess[..., 1:] >= 0)
        nearest = np.where(rises, np.abs(TRACED[:-1] + TRACED[1:]), np.inf).argmin(axis=-1, keepdims=True)
        at_an_end = np.clip((excess < 0).sum(axis=-1, keepdims=True), 1, len(TRACED) - 1)
        after = np.where(rises.any(axis=-1, keepdims=True), nearest + 1, at_an_end)
        below, above = (np.take_along_axis(excess, at, axis=-1)[..., 0] for at in (after - 1, after))
        place = after[..., 0] - np.nan_to_num(above / (above - below))
        return np.asarray(self.points[:, 0] + place * (self.points[:, 1] - self.points[:, 0]))

    def jacobian(self, x: Array) -> Array:
        middle = self.curve.jacobian(x)[..., len(TRACED) // 2 :: len(TRACED), :]
        return np.asarray(-middle / self.slopes[:, None])

    def estimable(self) -> Mask:
        return np.asarray(np.isfinite(self.slopes))

    def gaps(self, x: Array) -> Index:
        return self.unsolved
