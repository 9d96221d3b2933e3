"""Stepwise selection, as `MASS::stepAIC` (Venables & Ripley 2002, Modern Applied Statistics with S, 6.8)."""

from collections.abc import Callable

import numpy as np

from glmflow.arrays import Array, Mask
from glmflow.candidates.lattice import Rules
from glmflow.engine.fits import Ending
from glmflow.search.duality import DualBound, has_dual_bound
from glmflow.search.space import SubsetSpace, holding, upper_bounds
from glmflow.spec.subset_keys import Direction

LEAST_GAIN = 1e-7  # a step must lower the criterion by more than rounding could
FIRST_FITS = 4  # of the moves with the lowest bounds, where nothing tells which is best


def start_of(rules: Rules, direction: Direction) -> Mask:
    return rules.fixed.copy() if direction == "forward" else np.ones(len(rules.fixed), bool)


class Stepwise:
    """Takes the one step that lowers the criterion most, until none does.

    Most moves need no fit: a model that was tried before holds them, or duality bounds them.
    """

    def __init__(self, space: SubsetSpace, direction: Direction) -> None:
        self.space = space
        self.direction = direction
        block = space.block
        self._has_bounds = block.likelihood.unimodal and not block.is_penalised
        self._tried = np.zeros((0, len(space.scope.terms)), bool)
        self._upper_bounds = np.zeros(0)
        self._start: Array | None = None
        self._dual = None
        if 3 * space.problem.size < len(space.problem.y) and has_dual_bound(space):
            is_whole = (space.whole.masks[0] | ~space.columns).all()
            self._dual = DualBound(space, space.whole.coefficients[0]) if is_whole else None

    def path(self, done: Callable[[], None] = lambda: None) -> tuple[Mask, float]:
        """(steps, terms), from the start, and the criterion at the end."""
        path = [start_of(self.space.rules, self.direction)]
        value = float(self._values(np.array(path))[0])
        while step := self._next(path, value):
            path.append(step[0])
            value = step[1]
            done()
        return np.array(path), value

    def _next(self, path: list[Mask], value: float) -> tuple[Mask, float] | None:
        here = path[-1]
        moves = here ^ np.eye(len(here), dtype=bool)
        may_move = {"both": here | ~here, "backward": here, "forward": ~here}[self.direction]
        is_new = ~(moves[:, None] == np.array(path)).all(axis=2).any(axis=1)
        chosen = may_move & is_new & self.space.rules.allows(moves)
        moves, is_drop = moves[chosen], here[chosen]
        sizes = self.space.masks(np.vstack([here, moves])).sum(axis=1)
        is_idle = sizes[1:] == sizes[0]
        # A term that has no column of its own goes first, unless the rows are what is lacking.
        if (is_idle & is_drop).any() and sizes[0] < len(self.space.problem.y):
            return moves[is_idle & is_drop][-1], value
        moves = moves[~is_idle]
        values = self._values_that_matter(moves, sizes[1:][~is_idle], value)
        if not values.min(initial=np.inf) < value - LEAST_GAIN:
            return None
        return moves[np.argmin(values)], float(values.min())

    def _values_that_matter(self, moves: Mask, df: Array, value: float) -> Array:
        """Their criteria, but infinite for some that cannot be the least, or below `value`."""
        if not (self._has_bounds and len(moves)):
            return self._values(moves)
        criterion, slack, dual = self.space.criterion, self.space.slack, self._dual
        is_inside = ~holding(moves, ~self._tried.T)
        bounds = np.where(is_inside, self._upper_bounds, np.inf).min(axis=1)
        least = criterion.values(bounds + slack, df)
        first = np.argsort(least, kind="stable")[: FIRST_FITS if np.isfinite(bounds).all() else None]
        if dual is not None:
            b, q = dual.quadratic.restricted(moves)
            first = np.argmin(criterion.values(dual.quadratic.loglik(q), df), keepdims=True)
        values = np.full(len(moves), np.inf)
        values[first] = self._values(moves[first])
        to_beat = min(value, values.min())
        rest = np.setdiff1d(np.flatnonzero(least <= to_beat), first)
        if dual is not None:
            bounds = np.nan_to_num(dual.logliks(b[rest]), nan=np.inf)
            self._note(moves[rest], bounds)
            rest = rest[criterion.values(bounds + slack, df[rest]) <= to_beat]
        values[rest] = self._values(moves[rest])
        return values

    def _values(self, present: Mask) -> Array:
        fits = self.space.fit(present, start=self._start)
        self._note(present, upper_bounds(fits))
        values = self.space.criterion.of(fits)
        if self._dual is not None and len(present):  # with one maximum, a warm start only saves time
            best = np.argmin(values)
            self._start = fits.coefficients[best] if fits.endings[best] == Ending.CONVERGED else None
        return values

    def _note(self, present: Mask, bounds: Array) -> None:
        self._tried = np.vstack([self._tried, present])
        self._upper_bounds = np.r_[self._upper_bounds, bounds]
